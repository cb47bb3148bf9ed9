//! A thread of a session, and the scripts that it plays.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::log::Log;
use super::request::Request;
use super::status::Stopwatch;
use crate::api::agent::ThreadAgent;
use crate::api::session::Status;
use crate::api::session::event::{StopReason, ThreadLabel};
use crate::api::session::usage::Totals;
use crate::scenario::{Step, Steps};
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

pub(super) struct Thread {
    pub id: Id,
    pub agent: ThreadAgent,
    pub log: Log,
    pub status: Status,
    /// Why it last went idle.
    pub stop_reason: Option<StopReason>,
    /// An answer came in, so the thread must say again what it still waits for.
    pub owes_idle: bool,
    /// One for each message that is not fully answered, oldest first.
    pub scripts: VecDeque<Script>,
    pub request: Option<Box<Request>>,
    /// What the thread said last, which is a subagent's reply.
    pub last_said: Option<String>,
    pub totals: Totals,
    pub active: Stopwatch,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub archived_at: Option<Timestamp>,
}

impl Thread {
    pub fn new(id: Id, agent: ThreadAgent, now: Timestamp) -> Self {
        Self {
            id,
            agent,
            log: Log::default(),
            status: Status::Idle,
            stop_reason: None,
            owes_idle: false,
            scripts: VecDeque::new(),
            request: None,
            last_said: None,
            totals: Totals::default(),
            active: Stopwatch::default(),
            created_at: now,
            updated_at: now,
            archived_at: None,
        }
    }

    pub fn label(&self) -> ThreadLabel {
        ThreadLabel { agent_name: self.agent.config.name.clone(), session_thread_id: self.id }
    }

    pub fn waits(&self) -> impl Iterator<Item = &Wait> {
        self.scripts.iter().filter_map(|script| script.wait.as_ref())
    }

    /// The calls of the steps that are not over, in the order made.
    pub fn calls(&self) -> impl Iterator<Item = usize> {
        self.waits().flat_map(|wait| wait.calls.clone())
    }
}

/// The progress through the answer to one message.
pub(super) struct Script {
    steps: Steps,
    next: usize,
    /// The next step has failed once already, and this is its retry.
    pub is_retry: bool,
    /// The model has results to hear, so it has the last word even if the steps have run out.
    pub owes_reply: bool,
    pub message: Arc<str>,
    pub result: String,
    pub wait: Option<Wait>,
    /// The grader looks at the work once the steps are over.
    pub is_graded: bool,
}

impl Script {
    pub fn new(steps: Steps, message: Arc<str>) -> Self {
        Self {
            steps,
            next: 0,
            is_retry: false,
            owes_reply: true,
            message,
            result: String::new(),
            wait: None,
            is_graded: false,
        }
    }

    pub fn is_over(&self) -> bool {
        self.next >= self.steps.len() && !self.owes_reply
    }

    pub fn replace_steps(&mut self, steps: Steps) {
        (self.steps, self.next, self.owes_reply) = (steps, 0, true);
    }

    /// The step that is due, as a list and an index, so that it can be kept while the session changes.
    pub fn due_step(&mut self) -> (Steps, usize) {
        if self.next >= self.steps.len() {
            self.replace_steps(Step::saying("Done."));
        }
        (self.steps.clone(), self.next)
    }

    pub fn pass_step(&mut self, owes_reply: bool) {
        (self.next, self.is_retry, self.owes_reply) = (self.next + 1, false, owes_reply);
    }
}

/// What a step has started and must hear back from.
pub(super) struct Wait {
    pub calls: Range<usize>,
    pub subagents: Range<usize>,
    pub on_denied: Option<Steps>,
    /// The calls ahead of the first blocking one have settled. The rest wait for every answer.
    pub has_paused: bool,
}
