//! Lets queued confirmations and results take effect.

use super::stale_idle::StaleIdle;
use super::status::Progress;
use crate::engine::context::Context;
use crate::engine::parts::{Calls, Queued, Recipient, ThreadIndex, Threads};
use crate::engine::session::Session;

pub fn consume_answers(session: &mut Session, cx: &mut Context) -> Progress {
    let Some(first) = take_ready(session, cx) else { return Progress::Waiting };
    let stale_idle = StaleIdle::begin(session, &first, cx);
    apply(session, first, cx);
    while let Some(answer) = take_ready(session, cx) {
        apply(session, answer, cx);
    }
    if let Some(stale_idle) = stale_idle {
        stale_idle.write(session, cx);
    }
    Progress::Moved
}

fn take_ready(session: &mut Session, cx: &Context) -> Option<Queued> {
    session.inbox.take_first(|queued| is_ready(queued, &session.calls, &session.threads, cx))
}

/// Consumes every answer for the thread, whether it is due or not.
pub fn flush_answers(session: &mut Session, thread: ThreadIndex, cx: &Context) {
    let is_for_thread = |queued: &Queued, calls: &Calls| matches!(queued.recipient, Recipient::Call(call) if calls[call].thread == thread);
    while let Some(answer) = session.inbox.take_first(|queued| is_for_thread(queued, &session.calls)) {
        apply(session, answer, cx);
    }
}

fn is_ready(queued: &Queued, calls: &Calls, threads: &Threads, cx: &Context) -> bool {
    let Recipient::Call(index) = queued.recipient else { return false };
    if queued.due > cx.now {
        return false;
    }
    // A result must not overtake its confirmation, whatever the delays were when each was sent.
    let call = &calls[index];
    if call.awaited().is_none_or(|kind| kind.event_type() != queued.event.event_type()) {
        return false;
    }
    if !cx.setup.settings.ordered_answers {
        return true;
    }
    let mut earlier = threads[call.thread].current_calls().take_while(|other| *other != index);
    !earlier.any(|other| calls[other].is_blocking())
}

fn apply(session: &mut Session, answer: Queued, cx: &Context) {
    let Recipient::Call(index) = answer.recipient else { return };
    let call = &mut session.calls[index];
    call.apply_answer(&answer.event);
    let thread = call.thread;
    // Documented: after a partial answer, the idle comes again.
    session.threads[thread].owe_idle_event();
    session.append_queued(thread, answer, cx.now);
}
