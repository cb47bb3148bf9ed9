//! Random sessions and random clients. A failure is shrunk, and printed with its transcript.

pub mod client;
mod invariants;
pub mod strategies;

use std::cell::RefCell;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use self::client::{finish_correctly, make_move};
use self::invariants::{Seen, check_logs};
use super::harness::{Harness, Plan};

/// `PROPTEST_CASES` asks for more.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, check: impl Fn(S::Value)) {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |text| text.parse().unwrap());
    let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&strategy, |value| {
        check(value);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
}

#[test]
fn no_call_runs_without_permission_and_a_correct_client_always_reaches_the_end() {
    check_sessions(strategies::plan());
}

#[test]
fn nor_with_workflow_runs_and_advisors() {
    check_sessions(strategies::plan_with_runs());
}

fn check_sessions(plans: impl Strategy<Value = Plan>) {
    let seen = RefCell::new(Seen::default());
    for_all(300, (plans, strategies::moves()), |(plan, moves)| {
        let seen = &mut seen.borrow_mut();
        let mut harness = plan.start();
        for next in &moves {
            let before = format!("{:?}", harness.session);
            if !make_move(&mut harness, next) {
                let is_unchanged = format!("{:?}", harness.session) == before;
                assert!(is_unchanged, "a refusal changed the session:\n{}", harness.transcript());
                seen.refusals += 1;
            }
        }
        check_budget_then_lift_it(&mut harness, seen);
        finish_correctly(&mut harness);
        check_logs(&harness, seen);
    });
    let seen = seen.into_inner();
    let counts = [seen.calls_run, seen.refusals, seen.subagents, seen.delayed_requests];
    assert!(counts.iter().all(|count| *count > 200) && seen.budget_stops > 20, "the test is too tame: {seen:?}");
}

fn check_budget_then_lift_it(harness: &mut Harness, seen: &mut Seen) {
    if harness.session.record.body.budget.is_some() {
        finish_correctly(harness);
        invariants::check_budget(harness, seen);
        harness.update(json!({"budget": null}));
    }
}
