//! Ways in which work stops before its steps are over.

use super::answers::flush_answers;
use super::results::write_result;
use super::status::{announce_session_idle, go_idle, write_thread_status};
use super::tool_use::post_late_calls;
use crate::api::session::Status;
use crate::api::session::event::{Event, StopReason};
use crate::api::session::usage::Tokens;
use crate::api::webhook::SessionChange;
use crate::engine::context::Context;
use crate::engine::parts::{CallIndex, PRIMARY, SubagentMessage, ThreadIndex};
use crate::engine::session::Session;

/// Drops all that the thread was doing. Every open call gets a result, and none runs.
pub fn cancel_work(session: &mut Session, thread: ThreadIndex, cx: &Context) {
    post_late_calls(session, thread, cx);
    flush_answers(session, thread, cx);
    if let Some(request) = session.threads[thread].request.take() {
        session.write_request_end(thread, request.id, false, Tokens::default(), cx.now);
    }
    let calls = session.threads[thread].current_calls();
    let open: Vec<CallIndex> = calls.filter(|call| !session.calls[*call].is_closed()).collect();
    for call in open {
        session.calls[call].interrupt();
        write_result(session, call, cx);
    }
    session.threads[thread].tasks.clear();
}

/// As [`cancel_work`], for an ending that no interrupt brought about.
pub fn fail_work(session: &mut Session, thread: ThreadIndex, cx: &Context) {
    let had_work = !session.threads[thread].tasks.is_empty();
    cancel_work(session, thread, cx);
    if thread == PRIMARY {
        session.outcomes.interrupt(cx.now);
    } else if had_work {
        session.threads[thread].outbox.push_back(SubagentMessage::Failure);
    }
}

pub fn end_turn_early(session: &mut Session, thread: ThreadIndex, reason: StopReason, cx: &mut Context) {
    let is_exhausted = reason == StopReason::RetriesExhausted;
    fail_work(session, thread, cx);
    go_idle(session, thread, reason, cx);
    if thread == PRIMARY {
        announce_session_idle(session, cx);
    } else if is_exhausted {
        // Documented: a subagent that has exhausted its retries terminates.
        terminate_subagent(session, thread, cx);
    }
}

pub fn terminate_subagent(session: &mut Session, thread: ThreadIndex, cx: &mut Context) {
    fail_work(session, thread, cx);
    let was_finished =
        session.status() == Status::Idle && session.threads[thread].stop_reason() == Some(&StopReason::EndTurn);
    if !was_finished {
        session.owes_idle_event = true;
    }
    session.threads[thread].set_status(Status::Terminated, cx.now);
    write_thread_status(session, thread, &Event::ThreadTerminated(session.threads[thread].label()), cx);
    cx.notify(SessionChange::ThreadTerminated(session.threads[thread].id));
}

/// Terminates and archives the session. It writes no event.
pub fn terminate_session(session: &mut Session, cx: &mut Context) {
    session.record.archive(cx.now);
    terminate_silently(session, cx);
    cx.notify(SessionChange::Terminated);
}

/// Terminates the session with no event and no webhook.
pub fn terminate_silently(session: &mut Session, cx: &Context) {
    session.set_status(Status::Terminated, cx.now);
    for thread in session.threads.indexes() {
        session.threads[thread].set_status(Status::Terminated, cx.now);
    }
}
