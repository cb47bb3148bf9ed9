//! Lets a queued interrupt take effect.

use super::grading::interrupt_outcome;
use super::status::{Progress, announce_session_idle, go_idle};
use super::stop::{cancel_work, terminate_subagent};
use crate::api::session::event::StopReason;
use crate::engine::context::Context;
use crate::engine::parts::{PRIMARY, Queued, Recipient, ThreadIndex};
use crate::engine::session::Session;

/// Observed: open requests and calls are closed, then comes the interrupt, then the idle events.
pub fn consume_interrupt(session: &mut Session, cx: &mut Context) -> Progress {
    let Some(interrupt) = take_ready_interrupt(session, cx) else { return Progress::Waiting };
    let is_busy = |thread: &ThreadIndex| {
        let thread = &session.threads[*thread];
        // Documented: an interrupt that names a thread which waits at the budget does nothing.
        let is_spared =
            interrupt.recipient != Recipient::AllThreads && thread.stop_reason() == Some(&StopReason::BudgetReached);
        !is_spared && (thread.is_active() || !thread.tasks.is_empty())
    };
    let reached = session.threads.indexes().rev().filter(|thread| session.is_reached_by(interrupt.recipient, *thread));
    let busy: Vec<ThreadIndex> = reached.filter(is_busy).collect();
    for thread in &busy {
        cancel_work(session, *thread, cx);
    }
    let waits_for_a_run = interrupt.recipient.interrupts(PRIMARY) && !session.runs.is_empty();
    if busy.contains(&PRIMARY) || waits_for_a_run {
        interrupt_outcome(session, cx);
    }
    // The calls of a run stay open, and the next idle event says so.
    session.owes_idle_event |= interrupt.recipient == Recipient::AllThreads && !session.runs.is_empty();
    let logged_in = if let Recipient::Thread(thread) = interrupt.recipient { thread } else { PRIMARY };
    session.append_queued(logged_in, interrupt, cx.now);
    for thread in busy {
        session.threads[thread].owe_idle_event();
        go_idle(session, thread, StopReason::EndTurn, cx);
        if session.threads[thread].is_advisor() {
            terminate_subagent(session, thread, cx);
        }
    }
    if session.threads[PRIMARY].tasks.is_empty() {
        announce_session_idle(session, cx);
    }
    Progress::Moved
}

/// An interrupt overtakes queued messages, but not the one that starts the turn it is meant for.
fn take_ready_interrupt(session: &mut Session, cx: &Context) -> Option<Queued> {
    let is_between_turns = session.threads[PRIMARY].tasks.is_empty() && !session.is_over_budget();
    let turn_starter = match session.inbox.first_sequence(|queued| queued.event.is_prompt()) {
        Some(sequence) if is_between_turns => sequence,
        _ => i64::MAX,
    };
    session
        .inbox
        .take_first(|queued| queued.recipient.is_interrupt() && queued.due <= cx.now && queued.sequence < turn_starter)
}
