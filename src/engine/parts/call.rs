//! A tool call, from its decision to its result.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::answer::Answer;
use super::index::ThreadIndex;
use crate::api::session::client_event::{ClientEvent, ConfirmationResult};
use crate::api::session::content::Content;
use crate::api::session::event::Permission;
use crate::api::session::event_type::EventType;
use crate::model::{Expectation, ScriptedCall, ToolOutput};
use crate::permission::{Decision, ToolName};
use crate::wire::id::Id;
use crate::wire::json::RawJson;
use crate::wire::time::Timestamp;

pub const INTERRUPTED: &str = "Tool execution was interrupted before completion. Please retry.";

/// An answer that only the client can give.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub enum AnswerKind {
    #[serde(rename = "user.tool_confirmation")]
    Confirmation,
    #[serde(rename = "user.custom_tool_result")]
    CustomResult,
    #[serde(rename = "user.tool_result")]
    WorkerResult,
}

impl AnswerKind {
    pub const ALL: [Self; 3] = [Self::Confirmation, Self::CustomResult, Self::WorkerResult];

    pub fn event_type(self) -> EventType {
        match self {
            Self::Confirmation => EventType::UserToolConfirmation,
            Self::CustomResult => EventType::UserCustomToolResult,
            Self::WorkerResult => EventType::UserToolResult,
        }
    }
}

/// Who runs the tool.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Executor {
    Server,
    /// For a custom tool.
    Client,
    /// For a sandbox tool in a self-hosted environment.
    Worker,
}

impl Executor {
    /// The answer that brings the result. The server needs none.
    pub fn result_kind(self) -> Option<AnswerKind> {
        match self {
            Self::Server => None,
            Self::Client => Some(AnswerKind::CustomResult),
            Self::Worker => Some(AnswerKind::WorkerResult),
        }
    }
}

#[derive(Debug, PartialEq)]
enum CallState {
    Awaiting(AnswerKind),
    /// It will run on the server when its turn comes.
    Permitted,
    /// It will get this error text when its turn comes.
    Denied(String),
    Closed(CloseReason),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum CloseReason {
    Ran,
    Denied,
    Interrupted,
}

/// How far a call has got, as the control API shows it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallProgress {
    Waiting,
    Pending,
    Ran,
    Denied,
    Interrupted,
}

#[derive(Debug)]
pub struct Call {
    pub id: Id,
    pub thread: ThreadIndex,
    pub tool: String,
    pub input: RawJson,
    pub decision: Decision,
    pub executor: Executor,
    /// No later than its event.
    pub made_at: Timestamp,
    pub expectation: Option<Arc<Expectation>>,
    /// Set once an answer is accepted.
    pub answer: Option<Arc<Answer>>,
    /// Of the session's calls, when this one last changed.
    pub revision: u64,
    /// What the client still owes. It changes when an answer is accepted, and `state` when it takes effect.
    owed: Option<AnswerKind>,
    state: CallState,
    is_held: bool,
    /// The scripted result until the call is closed, and then the real one until its task has taken it.
    output: ToolOutput,
}

impl Call {
    pub fn new(
        id: Id,
        thread: ThreadIndex,
        scripted: &ScriptedCall,
        decision: Decision,
        executor: Executor,
        made_at: Timestamp,
    ) -> Self {
        let state = match decision.permission() {
            None | Some(Permission::Allow) => state_once_allowed(executor),
            Some(Permission::Ask) => CallState::Awaiting(AnswerKind::Confirmation),
            Some(Permission::Deny) => {
                CallState::Denied(format!("Permission to use {} has been denied.", ToolName::parse(&scripted.tool)))
            }
        };
        let owed = if let CallState::Awaiting(kind) = state { Some(kind) } else { None };
        let (tool, input) = (scripted.tool.clone(), scripted.input.clone());
        Self {
            id,
            thread,
            tool,
            input,
            decision,
            executor,
            made_at,
            expectation: scripted.expect.clone(),
            answer: None,
            revision: 0,
            owed,
            state,
            is_held: scripted.hold,
            output: scripted.output(),
        }
    }

    pub fn owed(&self) -> Option<AnswerKind> {
        self.owed
    }

    /// An answer was accepted, after which the client owes this.
    pub fn set_owed(&mut self, owed: Option<AnswerKind>) {
        self.owed = owed;
    }

    /// Lets a confirmation or a result take effect.
    pub fn apply_answer(&mut self, answer: &ClientEvent) {
        self.state = match answer {
            ClientEvent::Confirmation { result: ConfirmationResult::Allow, .. } => state_once_allowed(self.executor),
            ClientEvent::Confirmation { deny_message, .. } => {
                let rejected = format!("Permission to use {} has been rejected.", ToolName::parse(&self.tool));
                CallState::Denied(match deny_message.as_deref() {
                    None | Some("") => rejected,
                    Some(message) => format!("{rejected} Rejection message: {message}"),
                })
            }
            result => {
                self.output.content = Content::Text(result.text().into());
                CallState::Closed(CloseReason::Ran)
            }
        };
    }

    /// Gives a call that [is ready](Self::is_ready) its result.
    pub fn close(&mut self) {
        match &mut self.state {
            CallState::Permitted => self.close_as(CloseReason::Ran),
            CallState::Denied(text) => {
                self.output = ToolOutput::error(std::mem::take(text));
                self.close_as(CloseReason::Denied);
            }
            CallState::Awaiting(_) | CallState::Closed(_) => {}
        }
    }

    /// Closes the call without running it. A denial stays a denial.
    pub fn interrupt(&mut self) {
        match self.state {
            CallState::Permitted | CallState::Awaiting(_) => {
                self.output = ToolOutput::error(INTERRUPTED);
                self.close_as(CloseReason::Interrupted);
            }
            CallState::Denied(_) | CallState::Closed(_) => self.close(),
        }
    }

    fn close_as(&mut self, reason: CloseReason) {
        self.state = CallState::Closed(reason);
        self.owed = None;
    }

    pub fn is_held(&self) -> bool {
        self.is_held && self.is_permitted()
    }

    /// Ends the call's `hold`, if it has reached one.
    pub fn release(&mut self) {
        if self.is_held() {
            self.is_held = false;
        }
    }

    pub fn output(&self) -> &ToolOutput {
        &self.output
    }

    /// What it will get if it runs on the server.
    pub fn output_mut(&mut self) -> &mut ToolOutput {
        &mut self.output
    }

    pub fn take_output_text(&mut self) -> Arc<str> {
        std::mem::take(&mut self.output).content.text()
    }

    /// The answer that has to take effect before the call can go on.
    pub fn awaited(&self) -> Option<AnswerKind> {
        if let CallState::Awaiting(kind) = self.state { Some(kind) } else { None }
    }

    pub fn is_blocking(&self) -> bool {
        self.awaited().is_some()
    }

    /// Whether the server may run it, and has not yet.
    pub fn is_permitted(&self) -> bool {
        self.state == CallState::Permitted
    }

    /// Whether the server could write its result now.
    pub fn is_ready(&self) -> bool {
        match self.state {
            CallState::Permitted => !self.is_held,
            CallState::Denied(_) => true,
            CallState::Awaiting(_) | CallState::Closed(_) => false,
        }
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.state, CallState::Closed(_))
    }

    /// By the policy or by a confirmation.
    pub fn is_denied(&self) -> bool {
        self.progress() == CallProgress::Denied
    }

    pub fn progress(&self) -> CallProgress {
        match self.state {
            CallState::Awaiting(_) if self.owed.is_some() => CallProgress::Waiting,
            CallState::Awaiting(_) | CallState::Permitted => CallProgress::Pending,
            CallState::Denied(_) | CallState::Closed(CloseReason::Denied) => CallProgress::Denied,
            CallState::Closed(CloseReason::Ran) => CallProgress::Ran,
            CallState::Closed(CloseReason::Interrupted) => CallProgress::Interrupted,
        }
    }
}

fn state_once_allowed(executor: Executor) -> CallState {
    match executor.result_kind() {
        Some(kind) => CallState::Awaiting(kind),
        None => CallState::Permitted,
    }
}
