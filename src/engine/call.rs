//! A tool call, from its verdict to its result.

use super::context::Settings;
use crate::api::agent::tools::Policy;
use crate::api::session::event::{AutoPermission, Evaluation, Event, Permission, ToolUse};
use crate::permission::auto::Judgement;
use crate::permission::{Resolution, ToolKind, ToolName};
use crate::scenario::ToolOutput;
use crate::wire::id::Id;
use crate::wire::json::RawJson;

/// What the policy made of a call.
#[derive(Debug, Clone)]
pub struct Decision {
    pub kind: ToolKind,
    pub resolution: Resolution,
    /// Only under `auto`.
    pub judgement: Option<Judgement>,
}

impl Decision {
    pub fn is_pending(&self) -> bool {
        self.resolution.policy() == Some(Policy::Auto) && self.judgement.is_none()
    }

    /// `None` for a custom tool with no policy.
    pub fn permission(&self) -> Option<Permission> {
        match self.resolution {
            Resolution::Ungoverned => None,
            Resolution::NotEnabled => Some(Permission::Deny),
            Resolution::Governed(Policy::AlwaysAllow, _) => Some(Permission::Allow),
            Resolution::Governed(Policy::AlwaysAsk, _) => Some(Permission::Ask),
            Resolution::Governed(Policy::Auto, _) => {
                Some(self.judgement.as_ref().map_or(Permission::Ask, |judgement| judgement.verdict.permission))
            }
        }
    }

    pub fn reason_code(&self) -> Option<&str> {
        self.judgement.as_ref()?.verdict.reason_code()
    }

    pub fn reason(&self) -> &str {
        match (&self.judgement, self.resolution) {
            (Some(judgement), _) => &judgement.why,
            (_, Resolution::NotEnabled) => "the tool is not enabled in the session",
            (_, Resolution::Ungoverned) => "a custom tool with no policy is the client's to run",
            (_, Resolution::Governed(Policy::AlwaysAllow, _)) => "the policy runs every call",
            (_, Resolution::Governed(..)) => "the policy asks about every call",
        }
    }

    pub(super) fn event<'a>(&'a self, tool: ToolName<'a>, input: &'a RawJson, settings: &Settings) -> Event<'a> {
        let evaluation = self.resolution.policy().filter(|_| !settings.legacy_events).map(|policy| {
            let evaluated_permission = self.judgement.as_ref().map(|Judgement { verdict, .. }| AutoPermission {
                permission: verdict.permission,
                reason_code: verdict
                    .reason_code()
                    .map(|code| if settings.future_values { "future_reason" } else { code }),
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
            evaluated_permission: self.permission(),
            evaluation,
        };
        match self.kind {
            ToolKind::Builtin => Event::ToolUse(body),
            ToolKind::Mcp => Event::McpToolUse(body),
            ToolKind::Custom => Event::CustomToolUse(body),
        }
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
