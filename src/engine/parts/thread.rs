//! A thread: one agent at work, with a log of its own.

use std::collections::VecDeque;
use std::time::Duration;

use super::activity::Activity;
use super::index::CallIndex;
use super::log::Log;
use super::model_request::ModelRequest;
use super::task::{Awaited, Task};
use crate::api::agent::ThreadAgent;
use crate::api::session::Status;
use crate::api::session::content::Content;
use crate::api::session::event::{StopReason, ThreadLabel};
use crate::api::session::usage::Totals;
use crate::wire::id::Id;
use crate::wire::json::Object;
use crate::wire::time::Timestamp;

#[derive(Debug)]
pub struct Thread {
    pub id: Id,
    pub kind: ThreadKind,
    pub agent: ThreadAgent,
    pub created_at: Timestamp,
    pub archived_at: Option<Timestamp>,
    pub log: Log,
    pub totals: Totals,
    /// One for each message that is not fully answered, oldest first.
    pub tasks: VecDeque<Task>,
    pub request: Option<Box<ModelRequest>>,
    /// What scenarios call a subagent's thread.
    pub name: String,
    /// What a subagent has sent and the primary has not received, oldest first.
    pub outbox: VecDeque<SubagentMessage>,
    /// A new subagent makes no request before this, so that a client can open its stream.
    pub start_grace_until: Option<Timestamp>,
    /// Copies of its calls that the primary's log has yet to get.
    pub late_calls: Vec<(Id, Object)>,
    pub has_been_idle: bool,
    /// The last turn in which it connected to its MCP servers.
    pub connected_in_turn: Option<u32>,
    activity: Activity,
    /// Set while the thread is idle after some work.
    stop_reason: Option<StopReason>,
    /// Something came in while it was idle, so it must give its stop reason again.
    owes_idle_event: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ThreadKind {
    Primary,
    /// The primary has delegated to it.
    Subagent,
    /// It works for the workflow run with this id.
    InRun(Id),
    /// One consultation.
    Advisor {
        is_late: bool,
    },
}

/// What reaches the primary from a subagent, or a run from one of its threads.
#[derive(Debug)]
pub enum SubagentMessage {
    Reply(Content),
    /// Its work ended badly. That shows as no event.
    Failure,
}

impl Thread {
    pub fn new(id: Id, kind: ThreadKind, agent: ThreadAgent, now: Timestamp) -> Self {
        Self {
            id,
            kind,
            agent,
            created_at: now,
            archived_at: None,
            log: Log::default(),
            totals: Totals::default(),
            tasks: VecDeque::new(),
            request: None,
            name: String::new(),
            outbox: VecDeque::new(),
            start_grace_until: None,
            late_calls: Vec::new(),
            has_been_idle: false,
            connected_in_turn: None,
            activity: Activity::idle(now),
            stop_reason: None,
            owes_idle_event: false,
        }
    }

    pub fn set_status(&mut self, status: Status, now: Timestamp) {
        self.activity.set(status, now);
        self.stop_reason = None;
        self.owes_idle_event = false;
    }

    pub fn set_idle(&mut self, reason: StopReason, now: Timestamp) {
        self.set_status(Status::Idle, now);
        self.stop_reason = Some(reason);
        self.has_been_idle = true;
    }

    pub fn owe_idle_event(&mut self) {
        self.owes_idle_event = true;
    }

    /// Whether its last idle event gave this reason, and nothing has come in since.
    pub fn has_announced(&self, reason: &StopReason) -> bool {
        self.stop_reason.as_ref() == Some(reason) && !self.owes_idle_event
    }

    pub fn status(&self) -> Status {
        self.activity.status()
    }

    pub fn stop_reason(&self) -> Option<&StopReason> {
        self.stop_reason.as_ref()
    }

    /// Running, or about to run again after an error.
    pub fn is_active(&self) -> bool {
        matches!(self.status(), Status::Running | Status::Rescheduling)
    }

    pub fn is_terminated(&self) -> bool {
        self.status() == Status::Terminated
    }

    pub fn run(&self) -> Option<Id> {
        if let ThreadKind::InRun(run) = self.kind { Some(run) } else { None }
    }

    pub fn is_advisor(&self) -> bool {
        matches!(self.kind, ThreadKind::Advisor { .. })
    }

    pub fn updated_at(&self) -> Timestamp {
        self.activity.changed_at()
    }

    pub fn running_time(&self, now: Timestamp) -> Duration {
        self.activity.running_time(now)
    }

    pub fn label(&self) -> ThreadLabel {
        ThreadLabel { agent_name: self.agent.config.name.clone(), session_thread_id: self.id }
    }

    /// What each of its tasks waits for, if anything.
    pub fn awaited(&self) -> impl Iterator<Item = &Awaited> {
        self.tasks.iter().filter_map(|task| task.awaited.as_ref())
    }

    /// The calls of the steps that are not over, in the order made. Some may be closed.
    pub fn current_calls(&self) -> impl Iterator<Item = CallIndex> {
        let mut calls: Vec<CallIndex> = self.awaited().flat_map(|awaited| awaited.calls.iter().copied()).collect();
        calls.sort_unstable();
        calls.into_iter()
    }
}
