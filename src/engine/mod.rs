//! The session state machine. It has no I/O, locks, clock or randomness: the same inputs give the
//! same events.
//!
//! The caller hands in inputs ([`Session::accept`], [`Session::handle_verdict`], and so on), calls
//! [`Session::advance`] to play them, and then carries out the [`Effect`]s left in the [`Context`].

mod accept;
mod call;
mod context;
mod delegation;
mod inbox;
mod interrupt;
mod lifecycle;
mod log;
mod outcome;
mod request;
mod settle;
mod status;
mod thread;
mod view;

use std::collections::{HashMap, VecDeque};

pub use self::accept::{Breach, Receipt, Refusal};
pub use self::call::{Call, Need};
pub use self::context::{Context, Effect, Settings, Setup, Ticket};
use self::inbox::Queued;
pub use self::log::{Entry, Log, Mark};
use self::outcome::Outcome;
use self::status::Stopwatch;
use self::thread::Thread;
pub use self::view::DecisionView;
use crate::api::record::Record;
use crate::api::session::event::StopReason;
use crate::api::session::usage::Totals;
use crate::api::session::{OutcomeEvaluation, SessionSpec, Status};
use crate::wire::id::{self, Id, IdSource};
use crate::wire::time::Timestamp;

/// The index of the primary thread, whose log is the session's.
pub const PRIMARY: usize = 0;

pub struct Session {
    pub record: Record<SessionSpec>,
    self_hosted: bool,
    status: Status,
    /// A thread has stopped since the session last said that it was idle.
    owes_idle: bool,
    idle_since: Option<Timestamp>,
    threads: Vec<Thread>,
    calls: Vec<Call>,
    call_index: HashMap<Id, usize>,
    /// Events that were accepted and are not consumed yet.
    inbox: VecDeque<Queued>,
    accepted_count: i64,
    intent: Vec<String>,
    turn: u32,
    outcomes: Vec<OutcomeEvaluation>,
    open_outcome: Option<Outcome>,
    totals: Totals,
    active: Stopwatch,
    ids: IdSource,
    last_time: Timestamp,
    /// An estimate of the memory that events and calls take.
    weight: usize,
}

impl Session {
    pub fn new(record: Record<SessionSpec>, self_hosted: bool, mut ids: IdSource) -> Self {
        let primary = Thread::new(
            ids.next(const { id::Prefix::new("sthr") }),
            record.body.agent.primary.clone(),
            record.created_at,
        );
        Self {
            self_hosted,
            status: Status::Idle,
            owes_idle: false,
            idle_since: None,
            threads: vec![primary],
            calls: Vec::new(),
            call_index: HashMap::new(),
            inbox: VecDeque::new(),
            accepted_count: 0,
            intent: Vec::new(),
            turn: 0,
            outcomes: Vec::new(),
            open_outcome: None,
            totals: Totals::default(),
            active: Stopwatch::default(),
            ids,
            last_time: record.created_at,
            weight: 0,
            record,
        }
    }

    /// Plays until everything waits: for the client, a release, a verdict or a time.
    pub fn advance(&mut self, cx: &mut Context) {
        while self.status != Status::Terminated {
            let mut moved = self.consume_interrupt(cx) || self.consume_answers(cx);
            // One move for each thread in turn, so that subagents work side by side.
            for thread in 0..self.threads.len() {
                moved |= self.status != Status::Terminated && self.move_thread(thread, cx);
            }
            if !moved {
                self.announce_idle(cx);
                break;
            }
        }
    }

    /// Says whether the thread could do anything.
    fn move_thread(&mut self, thread: usize, cx: &mut Context) -> bool {
        if self.threads[thread].request.is_some() {
            return self.finish_request(thread, cx);
        }
        if self.settle(thread, cx) {
            return true;
        }
        if self.is_held_up(thread) {
            self.wait(thread, cx);
            return false;
        }
        if thread == PRIMARY {
            self.consume_prompts(cx);
        }
        match self.threads[thread].scripts.iter().position(|script| script.wait.is_none()) {
            Some(script) if self.threads[thread].scripts[script].is_over() => {
                self.end_script(thread, script, cx);
                true
            }
            Some(script) => self.start_request(thread, script, cx),
            None => {
                self.wait(thread, cx);
                false
            }
        }
    }

    fn end_script(&mut self, thread: usize, script: usize, cx: &mut Context) {
        let revision = if self.threads[thread].scripts[script].is_graded { self.grade(cx) } else { None };
        if let Some(steps) = revision {
            return self.threads[thread].scripts[script].replace_steps(steps);
        }
        self.threads[thread].scripts.remove(script);
        if thread != PRIMARY {
            self.send_reply(thread, cx);
            self.pause(thread, StopReason::EndTurn, cx);
        }
    }
}

#[cfg(test)]
mod tests;
