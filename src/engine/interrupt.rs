//! Ways in which a turn ends before its script does.

use super::inbox::Queued;
use super::{Context, Mark, PRIMARY, Session};
use crate::api::session::Status;
use crate::api::session::event::{Event, StopReason};
use crate::api::session::usage::Tokens;

impl Session {
    /// Observed: open requests and calls are closed, then comes the interrupt, then the idle events.
    pub(super) fn consume_interrupt(&mut self, cx: &mut Context) -> bool {
        let Some(interrupt) = self.take_queued(|session, queued| session.is_ready_interrupt(queued, cx)) else {
            return false;
        };
        let reached = interrupt.target.map_or(0..self.threads.len(), |thread| thread..thread + 1);
        let busy: Vec<usize> = reached
            .rev()
            .filter(|thread| self.is_running(*thread) || !self.threads[*thread].scripts.is_empty())
            .collect();
        for thread in &busy {
            self.halt(*thread, cx);
        }
        self.write_shared(interrupt.target.unwrap_or(PRIMARY), interrupt.id, interrupt.fields, cx);
        for thread in &busy {
            self.threads[*thread].owes_idle = true;
            self.pause(*thread, StopReason::EndTurn, cx);
        }
        if self.threads[PRIMARY].scripts.is_empty() {
            self.announce_idle(cx);
        }
        true
    }

    /// An interrupt overtakes queued messages, but not the one that starts the turn it is meant for.
    fn is_ready_interrupt(&self, queued: &Queued, cx: &Context) -> bool {
        let is_about_to_start = || {
            let earlier = self.inbox.iter().take_while(|other| other.serial < queued.serial);
            self.threads[PRIMARY].scripts.is_empty()
                && !self.is_over_budget()
                && earlier.into_iter().any(|other| other.input.is_prompt())
        };
        queued.is_interrupt() && cx.has_come(queued.due) && !is_about_to_start()
    }

    /// Drops all that the thread was doing. Every open call gets a result, and none runs.
    pub(super) fn halt(&mut self, thread: usize, cx: &mut Context) {
        let is_its_answer = |session: &Self, queued: &Queued| {
            queued.answered_call().is_some_and(|call| session.calls[call].thread == thread)
        };
        while let Some(answer) = self.take_queued(is_its_answer) {
            self.apply_answer(answer, cx);
        }
        if let Some(request) = self.threads[thread].request.take() {
            self.end_request(thread, request.start, false, Tokens::default(), cx);
        }
        for call in self.threads[thread].calls().collect::<Vec<_>>() {
            self.calls[call].is_held = true;
            self.close(call, cx);
        }
        self.threads[thread].scripts.clear();
        self.threads[thread].last_said = None;
        if thread == PRIMARY {
            self.interrupt_outcome(cx);
        }
    }

    pub(super) fn cut_turn(&mut self, thread: usize, reason: StopReason, cx: &mut Context) {
        self.halt(thread, cx);
        self.pause(thread, reason, cx);
        if thread == PRIMARY {
            self.announce_idle(cx);
        }
    }

    /// Ends a subagent's thread for good, or with the primary the whole session.
    pub(super) fn terminate(&mut self, thread: usize, cx: &mut Context) {
        self.halt(thread, cx);
        if thread == PRIMARY {
            (1..self.threads.len()).for_each(|subagent| self.halt(subagent, cx));
            self.write_marked(PRIMARY, &Event::Terminated, Mark::Ending, cx);
            // Observed: a session that fails for good is archived.
            return self.shut_down(cx);
        }
        self.owes_idle |= self.status != Status::Idle || self.threads[thread].stop_reason != Some(StopReason::EndTurn);
        self.set_thread_status(thread, Status::Terminated, cx);
        self.announce(thread, Event::ThreadTerminated, cx);
        cx.notify("session.thread_terminated", Some(self.threads[thread].id));
    }
}
