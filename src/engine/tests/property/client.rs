//! A random client, and a correct one that brings its session to an end.

use serde_json::{Value, json};

use super::strategies;
use super::strategies::{Move, RandomEvent};
use crate::api::session::Status;
use crate::engine::tests::harness::{Harness, message, outcome};
use crate::engine::{AnswerKind, Author, Session, view};
use crate::permission::auto::Verdict;

/// Says whether the engine took it.
pub fn make_move(harness: &mut Harness, next: &Move) -> bool {
    match next {
        Move::Send(events) => {
            let events = events.iter().map(|event| to_json(harness, event)).collect();
            return harness.try_send(events, Author::Worker).is_ok();
        }
        Move::Wait(ms) => harness.wait(*ms),
        Move::Release => harness.release(),
        Move::Judge(verdict) => harness.judge(verdict.clone()),
    };
    true
}

/// An answer with no call to go to becomes a message.
fn to_json(harness: &Harness, event: &RandomEvent) -> Value {
    let owed = owed_answers(harness);
    let calls = view::decisions(&harness.session).count();
    match *event {
        RandomEvent::Outcome => outcome(None),
        RandomEvent::InterruptAll => json!({"type": "user.interrupt"}),
        RandomEvent::Interrupt(thread) => {
            let thread = harness.thread(thread.index(harness.session.thread_indexes().len()));
            json!({"type": "user.interrupt", "session_thread_id": thread})
        }
        RandomEvent::OwedAnswer { call, denies } if !owed.is_empty() => {
            let (call, kind) = *call.get(&owed);
            let mut answer = harness.answer(call, kind);
            if denies && kind == AnswerKind::Confirmation {
                answer["result"] = "deny".into();
            }
            answer
        }
        RandomEvent::AnyAnswer { call, kind } if calls > 0 => harness.answer(1 + call.index(calls), kind),
        RandomEvent::Message | RandomEvent::OwedAnswer { .. } | RandomEvent::AnyAnswer { .. } => message("go"),
    }
}

/// Each with its call's number.
fn owed_answers(harness: &Harness) -> Vec<(usize, AnswerKind)> {
    let calls = view::decisions(&harness.session).zip(1..);
    calls.filter_map(|(call, number)| Some((number, call.waiting_for?))).collect()
}

/// The engine is woken only when it has asked to be, so a timer that it forgot to set shows as a hang.
pub fn finish_correctly(harness: &mut Harness) {
    for _ in 0..2000 {
        if harness.session.status() == Status::Terminated {
            return;
        }
        if harness.has_timers() {
            harness.wait(strategies::DELAY_MS);
        } else if harness.has_evaluations() {
            harness.judge(Verdict::ask());
        } else if let Some(&(call, kind)) = owed_answers(harness).first() {
            let accepted = harness.try_send(vec![harness.answer(call, kind)], Author::Worker);
            assert!(accepted.is_ok(), "an owed answer was refused:\n{}", harness.transcript());
        } else if is_at_rest(&harness.session) {
            return;
        } else {
            harness.release();
        }
    }
    panic!("the session hangs:\n{}", harness.transcript());
}

/// After a stale idle, a subagent works on while the session says that it is idle.
fn is_at_rest(session: &Session) -> bool {
    session.status() == Status::Idle && !session.thread_indexes().any(|thread| session.is_thread_active(thread))
}
