//! The status of a thread that can do nothing more by itself.

use super::results::calls_run_early;
use super::status::{Progress, announce_session_idle, go_idle, go_running};
use super::tool_use::post_late_calls;
use crate::api::session::event::StopReason;
use crate::engine::context::Context;
use crate::engine::parts::{Call, Executor, PRIMARY, Pause, ThreadIndex};
use crate::engine::session::Session;
use crate::wire::id::Id;

/// It goes idle, unless a tool is running.
pub fn go_idle_or_keep_running(session: &mut Session, thread: ThreadIndex, cx: &mut Context) -> Progress {
    if session.threads[thread].tasks.is_empty() {
        if session.threads[thread].is_active() {
            go_idle(session, thread, StopReason::EndTurn, cx);
        }
        return Progress::Waiting;
    }
    let progress = settle(session, thread, cx);
    post_late_calls(session, thread, cx);
    progress
}

fn settle(session: &mut Session, thread: ThreadIndex, cx: &mut Context) -> Progress {
    let pause = session.threads[thread].awaited().next().map_or(Pause::NotYet, |awaited| awaited.pause);
    if pause == Pause::Brief {
        set_pause(session, thread, Pause::Lasting);
        go_running(session, thread, cx);
        return Progress::Moved;
    }
    let calls = session.threads[thread].current_calls().map(|call| &session.calls[call]);
    let open: Vec<&Call> = calls.filter(|call| !call.is_closed()).collect();
    if keeps_running(session, &open, pause) || has_early_call_running(session, thread) {
        go_running(session, thread, cx);
        return Progress::Waiting;
    }
    let is_brief =
        thread == PRIMARY && pause == Pause::NotYet && !session.has_async_tools() && runs_after_pausing(&open);
    let event_ids: Vec<Id> = open.iter().filter(|call| call.is_blocking()).map(|call| call.id).collect();
    // Observed: a coordinator is idle while its subagents work.
    let reason = if event_ids.is_empty() { StopReason::EndTurn } else { StopReason::RequiresAction { event_ids } };
    go_idle(session, thread, reason, cx);
    if !is_brief {
        set_pause(session, thread, Pause::Lasting);
        return Progress::Waiting;
    }
    set_pause(session, thread, Pause::Brief);
    announce_session_idle(session, cx);
    Progress::Moved
}

fn keeps_running(session: &Session, open: &[&Call], pause: Pause) -> bool {
    if open.is_empty() {
        return false;
    }
    if !open.iter().any(|call| call.is_blocking()) {
        return true;
    }
    if session.has_async_tools() {
        // A client may run a call that shows no verdict only once an idle event lists it.
        return open.iter().all(|call| call.decision.permission().is_some());
    }
    // A held call ahead of the first blocking one puts off the pause.
    pause == Pause::NotYet && open.iter().take_while(|call| !call.is_blocking()).any(|call| call.is_held())
}

fn has_early_call_running(session: &Session, thread: ThreadIndex) -> bool {
    session.threads[thread].awaited().any(|awaited| calls_run_early(session, thread, awaited).next().is_some())
}

/// Observed: with an allowed call ahead of a custom one, the session goes idle, runs, and goes idle again.
fn runs_after_pausing(open: &[&Call]) -> bool {
    let Some(first_blocking) = open.iter().position(|call| call.is_blocking()) else { return false };
    open[first_blocking].executor == Executor::Client && open[..first_blocking].iter().any(|call| call.is_permitted())
}

fn set_pause(session: &mut Session, thread: ThreadIndex, pause: Pause) {
    for awaited in session.threads[thread].tasks.iter_mut().filter_map(|task| task.awaited.as_mut()) {
        awaited.pause = pause;
    }
}
