//! What becomes of a call to an MCP server for which the session has no valid credential.

use crate::api::session::event::{Event, Retry, RetryStatus, SessionError};
use crate::engine::context::{Context, CredentialState, EngineWarning};
use crate::engine::parts::CallIndex;
use crate::engine::session::Session;
use crate::model::ToolOutput;
use crate::permission::ToolName;
use crate::wire::json::Object;

/// For a call that is about to run. A server may need no credential, so it fails only under `mcp_credentials`.
pub fn check_credential(session: &mut Session, index: CallIndex, cx: &mut Context) {
    let (call, vaults) = (&session.calls[index], &session.record.body.vault_ids);
    let Some(name) = ToolName::parse(&call.tool).server else { return };
    let thread = call.thread;
    let servers = &session.threads[thread].agent.config.mcp_servers;
    let Some(server) = servers.iter().find(|server| server.name() == name) else { return };
    let state = cx.host.mcp_credential(vaults, server.url());
    if state == CredentialState::Valid {
        return;
    }
    if !vaults.is_empty() {
        cx.warn(EngineWarning::NoCredential { server: name.into(), state });
    }
    if !cx.setup.settings.mcp_credentials {
        return;
    }
    let message = format!("Authentication to the MCP server {name:?} failed.");
    let error = SessionError {
        more: Object::from_iter([("mcp_server_name".into(), name.into())]),
        kind: "mcp_authentication_failed_error",
        message: &message,
        retry_status: RetryStatus { kind: Retry::Exhausted },
    };
    session.write(thread, &Event::Error { error }, cx.now);
    *session.calls[index].output_mut() = ToolOutput::error(message);
}
