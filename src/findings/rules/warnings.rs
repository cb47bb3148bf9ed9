//! The findings for what is amiss with a test or with the mock, and for work that is stopped too soon.

use crate::api::session::Status;
use crate::engine::{CredentialState, EngineWarning, Executor, Session};
use crate::findings::finding::Finding;
use crate::findings::rule::FindingRule;
use crate::wire::text::counted;

pub fn finding_of(warning: EngineWarning, session: &Session) -> Finding {
    let about = |event, rule, message: String| Finding::new(rule, message).about(session, event);
    match warning {
        EngineWarning::Unmatched { event, closest } => {
            about(Some(event), FindingRule::UnmatchedMessage, format!("No scenario matched the message. {closest}."))
        }
        EngineWarning::Unplayable { event, cause } => {
            about(Some(event), FindingRule::UnplayableScenario, format!("The turn could not be played: {cause}."))
        }
        EngineWarning::NoInputFits { event, tools } => {
            let message = format!(
                "The improvised turn does not call {}: the mock found no input that fits the schema.",
                tools.join(", ")
            );
            about(Some(event), FindingRule::ToolNotImprovised, message)
        }
        EngineWarning::InvalidInput { call, problem } => {
            about(Some(call), FindingRule::InvalidToolInput, format!("A scripted call breaks the schema of {problem}."))
        }
        EngineWarning::RefusedByHost { event } => {
            let message = "The turn was ended, because it does not fit in the mock's memory; see --max-state-mb.";
            about(Some(event), FindingRule::NotEmulated, message.into())
        }
        EngineWarning::IgnoredKey(what) => {
            about(None, FindingRule::IgnoredScenarioKey, format!("In the scenario, {what}."))
        }
        EngineWarning::UnknownTool { call, why } => {
            about(Some(call), FindingRule::UnknownTool, format!("{why} So the call was denied before any policy."))
        }
        EngineWarning::NoCredential { server, state } => {
            let problem = match state {
                CredentialState::Expired => "its credential has expired, and has no refresh token",
                _ => "none of the session's vaults has a credential with its URL",
            };
            about(
                None,
                FindingRule::McpCredentialMissing,
                format!("The MCP server {server:?} was called, but {problem}."),
            )
        }
        EngineWarning::ServiceMayRefuse(warning) => about(None, FindingRule::ServiceMayRefuse, warning.into()),
    }
}

/// For a session whose work item has just been stopped.
pub fn finding_of_stopped_work(session: &Session) -> Option<Finding> {
    if session.status() == Status::Terminated {
        return None;
    }
    let mut open =
        session.unanswered().map(|unanswered| unanswered.call).filter(|call| call.executor == Executor::Worker);
    let first = open.next()?;
    let calls = counted(1 + open.count(), "open call");
    let message = format!("The work item was stopped with {calls} for its worker, starting with {}.", first.tool);
    Some(Finding::new(FindingRule::WorkStoppedWithOpenCalls, message).about(session, Some(first.id)))
}
