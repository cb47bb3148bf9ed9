//! Changes of status, with their events and webhooks.

use crate::api::session::Status;
use crate::api::session::event::{Event, StopReason};
use crate::api::webhook::SessionChange;
use crate::engine::context::Context;
use crate::engine::parts::{PRIMARY, Role, Thread, ThreadIndex};
use crate::engine::session::Session;

/// Whether a part of the main loop could do anything.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub enum Progress {
    Moved,
    Waiting,
}

/// Sets the thread running, and with it the session.
pub fn go_running(session: &mut Session, thread: ThreadIndex, cx: &mut Context) {
    if session.threads[thread].status() == Status::Running {
        return;
    }
    if session.status() != Status::Running {
        session.set_status(Status::Running, cx.now);
        session.write(PRIMARY, &Event::Running, cx.now);
        cx.notify(SessionChange::RunStarted);
    }
    session.threads[thread].set_status(Status::Running, cx.now);
    write_thread_status(session, thread, &Event::ThreadRunning(session.threads[thread].label()), cx);
}

pub fn go_rescheduling(session: &mut Session, thread: ThreadIndex, cx: &mut Context) {
    session.threads[thread].set_status(Status::Rescheduling, cx.now);
    write_thread_status(session, thread, &Event::ThreadRescheduled(session.threads[thread].label()), cx);
    if session.threads.iter().any(|thread| thread.status() == Status::Running) {
        return;
    }
    session.set_status(Status::Rescheduling, cx.now);
    session.write(PRIMARY, &Event::Rescheduled, cx.now);
    cx.notify(SessionChange::Rescheduled);
}

/// Sets the thread idle. The session follows in [`announce_session_idle`].
pub fn go_idle(session: &mut Session, thread: ThreadIndex, reason: StopReason, cx: &mut Context) {
    if session.threads[thread].has_announced(&reason) {
        return;
    }
    session.threads[thread].set_idle(reason.clone(), cx.now);
    // Observed: when a session's only thread has exhausted its retries, the session's idle event comes alone.
    let is_left_out = reason == StopReason::RetriesExhausted && session.threads.indexes().len() == 1;
    if !is_left_out {
        let event = Event::ThreadIdle { thread: session.threads[thread].label(), stop: reason.into() };
        write_thread_status(session, thread, &event, cx);
    }
    session.owes_idle_event = true;
    if thread != PRIMARY {
        // Observed: the session's usage follows each idle of a subagent.
        write_usage(session, cx);
        cx.notify(SessionChange::ThreadIdled(session.threads[thread].id));
    }
}

/// The session is idle once all its threads are.
pub fn announce_session_idle(session: &mut Session, cx: &mut Context) {
    if !session.owes_idle_event || session.threads.iter().any(Thread::is_active) {
        return;
    }
    write_session_idle(session, session_stop_reason(session), cx);
}

pub fn write_session_idle(session: &mut Session, reason: StopReason, cx: &mut Context) {
    session.owes_idle_event = false;
    session.set_status(Status::Idle, cx.now);
    cx.notify(SessionChange::Idled);
    if reason == StopReason::BudgetReached && !session.has_announced_budget {
        session.has_announced_budget = true;
        cx.notify(SessionChange::BudgetReached);
    }
    write_usage(session, cx);
    let role = if matches!(reason, StopReason::RequiresAction { .. }) { Role::Pause } else { Role::Ending };
    session.write_as(role, PRIMARY, &Event::Idle(reason.into()), cx.now);
}

fn write_usage(session: &mut Session, cx: &Context) {
    let usage = session.totals.usage(session.running_time(cx.now));
    let budget = session.record.body.budget.clone();
    session.write(PRIMARY, &Event::Usage { usage, budget: budget.as_ref() }, cx.now);
}

fn session_stop_reason(session: &Session) -> StopReason {
    let event_ids = session.blocking_ids();
    if !event_ids.is_empty() {
        return StopReason::RequiresAction { event_ids };
    }
    if session.is_over_budget() {
        return StopReason::BudgetReached;
    }
    match session.threads[PRIMARY].stop_reason() {
        Some(reason @ (StopReason::Scripted { .. } | StopReason::RetriesExhausted)) => reason.clone(),
        _ => StopReason::EndTurn,
    }
}

pub fn write_thread_status(session: &mut Session, thread: ThreadIndex, event: &Event, cx: &Context) {
    let id = session.new_event_id();
    if thread != PRIMARY {
        session.write_with_id(id, Role::Plain, PRIMARY, event, cx.now);
    }
    session.write_with_id(id, Role::Plain, thread, event, cx.now);
}
