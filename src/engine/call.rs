//! A tool call, from its verdict to its result.

use super::context::Settings;
use crate::api::session::event::{AutoPermission, Evaluation, Event, ToolUse};
use crate::permission::{Decision, ToolKind, ToolName};
use crate::scenario::ToolOutput;
use crate::wire::id::Id;
use crate::wire::json::RawJson;

pub(super) fn tool_use<'a>(
    decision: &'a Decision,
    tool: ToolName<'a>,
    input: &'a RawJson,
    settings: &Settings,
) -> Event<'a> {
    let evaluation = decision.resolution.policy().filter(|_| !settings.legacy_events).map(|policy| {
        let evaluated_permission = decision.verdict().map(|verdict| AutoPermission {
            permission: verdict.permission,
            reason_code: verdict.reason_code().map(|code| if settings.future_values { "future_reason" } else { code }),
        });
        // A client reads a reason code only under `auto`, so that type stays where there is one.
        let has_reason = evaluated_permission.as_ref().is_some_and(|auto| auto.reason_code.is_some());
        Evaluation {
            policy: if settings.future_values && !has_reason { "future_policy" } else { policy.name() },
            evaluated_permission,
        }
    });
    let body = ToolUse {
        name: tool.name,
        input,
        mcp_server_name: tool.server,
        evaluated_permission: decision.permission(),
        evaluation,
    };
    match decision.kind {
        ToolKind::Builtin => Event::ToolUse(body),
        ToolKind::Mcp => Event::McpToolUse(body),
        ToolKind::Custom => Event::CustomToolUse(body),
    }
}

/// An answer that only the client can give.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, schemars::JsonSchema)]
pub enum Need {
    #[serde(rename = "user.tool_confirmation")]
    Confirmation,
    #[serde(rename = "user.custom_tool_result")]
    CustomResult,
    #[serde(rename = "user.tool_result")]
    WorkerResult,
}

impl Need {
    pub fn event_type(self) -> &'static str {
        match self {
            Self::Confirmation => "user.tool_confirmation",
            Self::CustomResult => "user.custom_tool_result",
            Self::WorkerResult => "user.tool_result",
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum State {
    Awaiting(Need),
    /// It will run on the server when its turn comes.
    Cleared,
    /// It will get this error text when its turn comes.
    Refused(String),
    Closed(Ending),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Ran,
    Refused,
    Interrupted,
}

#[derive(Debug)]
pub struct Call {
    pub id: Id,
    pub tool: String,
    pub decision: Decision,
    /// What the client still owes. Unlike `state`, this counts answers that are accepted and not yet consumed.
    pub owed: Option<Need>,
    pub(super) thread: usize,
    /// The result that the client sends, or `None` if the server runs the tool.
    pub(super) runner: Option<Need>,
    pub(super) state: State,
    pub(super) is_held: bool,
    /// The scripted result until the call is closed, and then the real one until the script has read it.
    pub(super) output: ToolOutput,
    pub(super) event: RawJson,
}

impl Call {
    /// The state of a call that may run.
    pub(super) fn permitted(runner: Option<Need>) -> State {
        runner.map_or(State::Cleared, State::Awaiting)
    }

    pub(super) fn is_blocking(&self) -> bool {
        matches!(self.state, State::Awaiting(_))
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self.state, State::Closed(_))
    }

    /// Whether the policy or a confirmation has denied it.
    pub fn is_refused(&self) -> bool {
        matches!(self.state, State::Refused(_) | State::Closed(Ending::Refused))
    }
}
