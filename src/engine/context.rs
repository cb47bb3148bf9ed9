//! What the engine is handed, and what it hands back.

use std::sync::Arc;

use super::parts::ThreadIndex;
use super::setup::Setup;
use crate::api::file::NewFile;
use crate::api::webhook::SessionChange;
use crate::model::{Model, Scenario};
use crate::permission::ToolKind;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::json::RawJson;
use crate::wire::time::Timestamp;

pub struct Context<'a> {
    /// Never earlier than in the context before.
    pub now: Timestamp,
    pub setup: &'a Setup,
    /// A stream is open, so a client can learn of a new thread as it starts.
    pub has_stream: bool,
    /// A stream has asked for previews.
    pub wants_previews: bool,
    pub model: &'a dyn Model,
    pub host: &'a mut dyn Host,
    pub effects: Vec<Effect>,
}

/// What the engine asks of whoever runs it. The defaults suit a session that belongs to no workspace.
pub trait Host {
    /// Asked before the turn goes on, with the size of any text that it is about to make. A refusal ends the turn, and
    /// its text goes into the `session.error`.
    fn admit_output(&self, _bytes: usize) -> Result<(), String> {
        Ok(())
    }

    /// Changes a file of a memory store. `change` takes its content, if it has any, and gives the new one.
    fn change_memory(
        &mut self,
        _store: &str,
        _path: &str,
        _change: &dyn Fn(Option<&str>) -> ApiResult<String>,
    ) -> ApiResult<()> {
        Ok(())
    }

    /// Of the first of these vaults that has a credential for the server.
    fn mcp_credential(&self, _vaults: &[Id], _url: &str) -> CredentialState {
        CredentialState::Valid
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CredentialState {
    Valid,
    Expired,
    Missing,
}

#[derive(Debug)]
pub enum Effect {
    /// Call `advance` again at this time.
    WakeAt(Timestamp),
    /// Ask the user's evaluator, and hand the answer to `handle_verdict`.
    Evaluate(EvaluatorRequest),
    /// The call with this id has its decision.
    Decided(Id),
    /// A prompt has taken effect, and starts this scenario or none.
    Prompted(Option<Arc<Scenario>>),
    /// The model has made a turn up, which is this as a scenario.
    Improvised(RawJson),
    /// Put this into the report.
    Warned(EngineWarning),
    /// Store this file as an output of the session.
    Output(NewFile),
    /// Send the webhook for this change.
    Changed(SessionChange),
}

/// Something that is amiss, and is no wrong answer of the client.
#[derive(Debug)]
pub enum EngineWarning {
    /// No scenario matched this message.
    Unmatched { event: Id, closest: String },
    /// A scenario or an `@call` line could not be played.
    Unplayable { event: Id, cause: String },
    /// The turn that was improvised for this message leaves out these custom tools.
    NoInputFits { event: Id, tools: Vec<String> },
    /// The input of this custom call breaks its tool's schema, in this way.
    InvalidInput { call: Id, problem: String },
    /// The host refused the turn's output, and the turn ended with this error event.
    RefusedByHost { event: Id },
    /// A key of the scenario had no effect. It is the key, and why.
    IgnoredKey(String),
    /// This call is to a tool that its agent does not have at all.
    UnknownTool { call: Id, why: String },
    /// The session has vaults, and a call has gone to this MCP server without a valid credential.
    NoCredential { server: String, state: CredentialState },
    /// The mock has accepted what the service may refuse.
    ServiceMayRefuse(&'static str),
}

#[derive(Debug)]
pub struct EvaluatorRequest {
    pub id: EvaluationId,
    pub tool: String,
    pub kind: ToolKind,
    pub input: RawJson,
}

/// Names one call of one model request. A verdict for a request that has ended is dropped.
#[derive(Debug, Clone, Copy)]
pub struct EvaluationId {
    pub thread: ThreadIndex,
    pub(super) request: Id,
    /// The call's place in its step.
    pub(super) position: usize,
}

impl Context<'_> {
    /// Gives the time after a delay, and asks to be woken then.
    pub fn wake_after(&mut self, delay_ms: u64) -> Timestamp {
        let due = self.now.plus_ms(delay_ms);
        if due > self.now {
            self.effects.push(Effect::WakeAt(due));
        }
        due
    }

    pub(super) fn warn(&mut self, warning: EngineWarning) {
        self.effects.push(Effect::Warned(warning));
    }

    pub(super) fn notify(&mut self, change: SessionChange) {
        self.effects.push(Effect::Changed(change));
    }
}
