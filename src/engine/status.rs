//! Status changes and their events, for threads and for the session.

use std::time::Duration;

use super::{Context, Mark, PRIMARY, Session};
use crate::api::session::Status;
use crate::api::session::event::{Event, StopReason, ThreadLabel};
use crate::wire::json::object_of;
use crate::wire::time::Timestamp;

#[derive(Default)]
pub(super) struct Stopwatch {
    total: Duration,
    since: Option<Timestamp>,
}

impl Stopwatch {
    fn set(&mut self, running: bool, now: Timestamp) {
        *self = Self { total: self.elapsed(now), since: running.then_some(now) };
    }

    pub fn elapsed(&self, now: Timestamp) -> Duration {
        self.total + self.since.map_or(Duration::ZERO, |since| now.since(since))
    }
}

impl Session {
    pub(super) fn is_running(&self, thread: usize) -> bool {
        matches!(self.threads[thread].status, Status::Running | Status::Rescheduling)
    }

    pub(super) fn is_over_budget(&self) -> bool {
        self.record.body.budget.as_ref().is_some_and(|budget| self.totals.exhausts(budget))
    }

    pub(super) fn set_status(&mut self, status: Status, cx: &Context) {
        self.status = status;
        self.record.updated_at = cx.now.max(self.last_time);
        self.active.set(status == Status::Running, cx.now);
    }

    pub(super) fn set_thread_status(&mut self, thread: usize, status: Status, cx: &Context) {
        let thread = &mut self.threads[thread];
        (thread.status, thread.updated_at, thread.owes_idle, thread.stop_reason) = (status, cx.now, false, None);
        thread.active.set(status == Status::Running, cx.now);
    }

    /// Writes an event about a thread, to its own log and the primary's.
    pub(super) fn announce(&mut self, thread: usize, event: impl FnOnce(ThreadLabel) -> Event<'static>, cx: &Context) {
        let subject = &self.threads[thread];
        let fields = object_of(&event(subject.label()));
        let id = self.event_id();
        self.write_shared(thread, id, fields, cx);
    }

    pub(super) fn run(&mut self, thread: usize, cx: &mut Context) {
        if self.status != Status::Running {
            self.set_status(Status::Running, cx);
            self.write(PRIMARY, &Event::Running, cx);
            cx.notify("session.status_run_started", None);
        }
        if self.threads[thread].status != Status::Running {
            self.set_thread_status(thread, Status::Running, cx);
            self.announce(thread, Event::ThreadRunning, cx);
        }
    }

    pub(super) fn reschedule(&mut self, thread: usize, cx: &mut Context) {
        self.set_thread_status(thread, Status::Rescheduling, cx);
        self.announce(thread, Event::ThreadRescheduled, cx);
        if !self.threads.iter().any(|thread| thread.status == Status::Running) {
            self.set_status(Status::Rescheduling, cx);
            self.write(PRIMARY, &Event::Rescheduled, cx);
            cx.notify("session.status_rescheduled", None);
        }
    }

    /// Does nothing if the thread has given this reason already and nothing has come in since.
    pub(super) fn pause(&mut self, thread: usize, reason: StopReason, cx: &mut Context) {
        if self.threads[thread].stop_reason.as_ref() == Some(&reason) && !self.threads[thread].owes_idle {
            return;
        }
        self.set_thread_status(thread, Status::Idle, cx);
        self.threads[thread].stop_reason = Some(reason.clone());
        self.announce(thread, |thread| Event::ThreadIdle { thread, stop: reason.into() }, cx);
        self.owes_idle = true;
        if thread != PRIMARY {
            cx.notify("session.thread_idled", Some(self.threads[thread].id));
        }
    }

    /// The session is idle once all its threads are.
    pub(super) fn announce_idle(&mut self, cx: &mut Context) {
        if !self.owes_idle || (0..self.threads.len()).any(|thread| self.is_running(thread)) {
            return;
        }
        let event_ids = self.blocking_ids();
        let (reason, mark) = match &self.threads[PRIMARY].stop_reason {
            _ if !event_ids.is_empty() => (StopReason::RequiresAction { event_ids }, Mark::Pause),
            _ if self.is_over_budget() => (StopReason::BudgetReached, Mark::Ending),
            Some(reason @ (StopReason::Refusal | StopReason::RetriesExhausted)) => (reason.clone(), Mark::Ending),
            _ => (StopReason::EndTurn, Mark::Ending),
        };
        if self.status != Status::Idle {
            self.idle_since = Some(cx.now);
        }
        self.owes_idle = false;
        self.set_status(Status::Idle, cx);
        cx.notify("session.status_idled", None);
        if reason == StopReason::BudgetReached {
            cx.notify("session.budget_reached", None);
        }
        let budget = self.record.body.budget.clone();
        self.write(
            PRIMARY,
            &Event::Usage { usage: self.totals.usage(self.active.elapsed(cx.now)), budget: budget.as_ref() },
            cx,
        );
        self.write_marked(PRIMARY, &Event::Idle(reason.into()), mark, cx);
    }
}
