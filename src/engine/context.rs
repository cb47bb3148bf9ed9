//! What the engine is handed, and what it hands back.

use std::sync::Arc;

use super::parts::ThreadIndex;
use super::setup::Setup;
use crate::api::file::NewFile;
use crate::api::webhook::SessionChange;
use crate::permission::ToolKind;
use crate::scenario::Scenario;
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
    /// Says how much more memory the turn may take, as of the moment that it is asked.
    pub room: &'a dyn Fn() -> usize,
    /// `None` for a session that belongs to no workspace.
    pub stores: Option<&'a dyn Stores>,
    pub effects: Vec<Effect>,
}

/// What a tool's result depends on besides the session: its workspace's memory stores and vaults.
pub trait Stores {
    /// `change` takes the content at this path, if there is any, and gives the new one.
    fn change_memory(
        &self,
        store: &str,
        path: &str,
        change: &dyn Fn(Option<&str>) -> ApiResult<String>,
    ) -> ApiResult<()>;
    /// Of the first of these vaults that has a credential for the server.
    fn mcp_credential(&self, vaults: &[Id], url: &str) -> CredentialState;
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
    /// Put this into the report.
    Noticed(Notice),
    /// Store this file as an output of the session.
    Output(NewFile),
    /// Send the webhook for this change.
    Changed(SessionChange),
}

/// Something that is amiss, and is no wrong answer of the client.
#[derive(Debug)]
pub enum Notice {
    /// No scenario matched this message.
    Unmatched { event: Id, closest: String },
    /// A scenario or an `@call` line could not be played.
    Unplayable { event: Id, cause: String },
    /// The turn was ended for lack of memory, with this error event.
    OutOfRoom { event: Id },
    /// A key of the scenario had no effect. It is the key, and why.
    IgnoredKey(String),
    /// This call is to a tool that its agent does not have at all.
    UnknownTool { call: Id, why: String },
    /// The session has vaults, and a call has gone to this MCP server without a valid credential.
    NoCredential { server: String, state: CredentialState },
    /// The mock has accepted what the service may refuse.
    Doubt(&'static str),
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

    pub(super) fn room(&self) -> usize {
        (self.room)()
    }

    pub(super) fn is_out_of_room(&self) -> bool {
        self.room() == 0
    }

    pub(super) fn notice(&mut self, notice: Notice) {
        self.effects.push(Effect::Noticed(notice));
    }

    pub(super) fn notify(&mut self, change: SessionChange) {
        self.effects.push(Effect::Changed(change));
    }
}
