//! MCP servers for which the session's vaults hold no valid credential. A server may need none, so one fails only
//! under the setting `mcp_credentials`.

use crate::api::session::event::{Event, Retry, RetryStatus, SessionError};
use crate::engine::context::{Context, CredentialState, EngineWarning};
use crate::engine::parts::{CallIndex, Role, ThreadIndex};
use crate::engine::session::Session;
use crate::model::{ToolOutput, mcp_failure_message};
use crate::permission::ToolName;
use crate::wire::json::Object;

/// Observed: each server's error comes when a turn starts, whether or not the model calls it, and the turn goes on.
pub fn connect_to_servers(session: &mut Session, thread: ThreadIndex, cx: &Context) {
    let is_connected = session.threads[thread].connected_in_turn.replace(session.turn) == Some(session.turn);
    if is_connected || !cx.setup.settings.mcp_credentials {
        return;
    }
    let agent = session.threads[thread].agent.config.clone();
    for server in &agent.mcp_servers {
        let state = cx.host.mcp_credential(&session.record.body.vault_ids, server.url());
        let Some(problem) = problem_of(state) else { continue };
        let error = SessionError {
            more: Object::from_iter([("mcp_server_name".into(), server.name().into())]),
            kind: "mcp_authentication_failed_error",
            message: &mcp_failure_message(server.name(), problem),
            retry_status: RetryStatus { kind: Retry::Exhausted },
        };
        session.write_as(Role::SurvivedError, thread, &Event::Error { error }, cx.now);
    }
}

/// For a call that is about to run.
pub fn check_credential(session: &mut Session, index: CallIndex, cx: &mut Context) {
    let (call, vaults) = (&session.calls[index], &session.record.body.vault_ids);
    let Some(name) = ToolName::parse(&call.tool).server else { return };
    let servers = &session.threads[call.thread].agent.config.mcp_servers;
    let Some(server) = servers.iter().find(|server| server.name() == name) else { return };
    let state = cx.host.mcp_credential(vaults, server.url());
    let Some(problem) = problem_of(state) else { return };
    if !vaults.is_empty() {
        cx.warn(EngineWarning::NoCredential { server: name.into(), state });
    }
    if cx.setup.settings.mcp_credentials {
        *session.calls[index].output_mut() = ToolOutput::error(mcp_failure_message(name, problem));
    }
}

/// The text for a missing credential is observed, and clients match on it.
fn problem_of(state: CredentialState) -> Option<&'static str> {
    match state {
        CredentialState::Valid => None,
        CredentialState::Expired => Some("the access token has expired"),
        CredentialState::Missing => Some(
            "no credential is stored for this server URL — check that the agent's MCP server URL matches the URL in the vault",
        ),
    }
}
