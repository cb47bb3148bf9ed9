//! Random sessions and random clients. A failure is shrunk, and printed with its transcript.

mod invariants;
mod strategies;

use std::cell::RefCell;

use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use self::invariants::{Seen, check_logs};
use self::strategies::{Move, RandomEvent};
use super::harness::{Harness, message, outcome};
use crate::api::session::Status;
use crate::engine::{AnswerKind, KeyKind, view};
use crate::permission::auto::Verdict;

const CASES: u32 = 300;

#[test]
fn no_call_runs_without_permission_and_a_correct_client_always_reaches_the_end() {
    let config = Config { cases: CASES, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let seen = RefCell::new(Seen::default());
    let result = TestRunner::new(config).run(&(strategies::plan(), strategies::moves()), |(plan, moves)| {
        let seen = &mut seen.borrow_mut();
        let mut harness = plan.start();
        for next in moves {
            make_move(&mut harness, next, seen);
        }
        check_budget_then_lift_it(&mut harness, seen);
        finish_correctly(&mut harness);
        check_logs(&harness, seen);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
    let seen = seen.into_inner();
    let counts = [seen.calls_run, seen.refusals, seen.subagents, seen.delayed_requests];
    assert!(counts.iter().all(|count| *count > 200) && seen.budget_stops > 20, "the test is too tame: {seen:?}");
}

fn make_move(harness: &mut Harness, next: Move, seen: &mut Seen) {
    match next {
        Move::Send(events) => {
            let events = events.iter().map(|event| to_json(harness, event)).collect();
            let before = format!("{:?}", harness.session);
            if harness.try_send(events, KeyKind::Environment).is_err() {
                assert!(
                    format!("{:?}", harness.session) == before,
                    "a refusal changed the session:\n{}",
                    harness.transcript()
                );
                seen.refusals += 1;
            }
        }
        Move::Wait(ms) => {
            harness.wait(ms);
        }
        Move::Release => {
            harness.release();
        }
        Move::Judge(verdict) => {
            harness.judge(verdict);
        }
    }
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

fn check_budget_then_lift_it(harness: &mut Harness, seen: &mut Seen) {
    if harness.session.record.body.budget.is_some() {
        finish_correctly(harness);
        invariants::check_budget(harness, seen);
        harness.update(json!({"budget": null}));
    }
}

/// The engine is woken only when it has asked to be, so a timer that it forgot to set shows as a hang.
fn finish_correctly(harness: &mut Harness) {
    for _ in 0..2000 {
        if harness.session.status() == Status::Terminated {
            return;
        }
        if harness.has_timers() {
            harness.wait(strategies::DELAY_MS);
        } else if harness.has_evaluations() {
            harness.judge(Verdict::ask());
        } else if let Some(&(call, kind)) = owed_answers(harness).first() {
            let accepted = harness.try_send(vec![harness.answer(call, kind)], KeyKind::Environment);
            assert!(accepted.is_ok(), "an owed answer was refused:\n{}", harness.transcript());
        } else if harness.session.status() == Status::Idle {
            return;
        } else {
            harness.release();
        }
    }
    panic!("the session hangs:\n{}", harness.transcript());
}
