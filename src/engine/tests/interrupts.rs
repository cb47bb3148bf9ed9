//! Interrupts.

use insta::assert_snapshot;
use serde_json::json;

use super::harness::{Plan, message, outcome};
use crate::api::session::OutcomeResult;
use crate::engine::AnswerKind;
use crate::permission::Fallback;
use crate::permission::auto::Verdict;

#[test]
fn an_interrupt_closes_waiting_calls_and_a_late_answer_changes_nothing() {
    let mut harness = Plan::new("always_ask", "").start();
    harness.say("@call bash\n@call lookup\n@call missing").forget_transcript();
    assert_snapshot!(harness.interrupt().allow(1).give_result(2, AnswerKind::CustomResult).transcript());
}

#[test]
fn an_interrupt_ends_an_open_request_and_the_message_after_it_starts_a_new_turn() {
    let mut harness =
        Plan::new("always_allow", "[{match: {turn: 1}, steps: [{hold: true, say: Never}]}, {steps: [{say: Next}]}]")
            .start();
    assert_snapshot!(harness.say("work").send([json!({"type": "user.interrupt"}), message("next")]).transcript());
}

#[test]
fn an_interrupt_of_an_idle_session_is_only_stored() {
    assert_snapshot!(Plan::new("always_allow", "").start().interrupt().transcript());
}

#[test]
fn a_delayed_interrupt_closes_its_calls_to_answers_at_once() {
    let mut harness = Plan { settings: "interrupt_delay_ms: 100".into(), ..Plan::new("always_ask", "") }.start();
    assert_snapshot!(harness.say("@call bash").forget_transcript().interrupt().allow(1).wait(100).transcript());
}

#[test]
fn a_verdict_that_comes_after_an_interrupt_decides_nothing_in_the_next_turn() {
    let mut harness = Plan { fallback: Fallback::Evaluator, ..Plan::new("auto", "") }.start();
    harness.say("@call read").interrupt().say("@call bash").forget_transcript();
    assert_snapshot!(harness.judge(Verdict::allow()).judge(Verdict::ask()).transcript());
}

#[test]
fn an_interrupt_ends_the_running_outcome_and_makes_room_for_another() {
    let mut harness = Plan::new("always_allow", "steps: [{hold: true}]").start();
    harness.send([outcome(None)]).send([json!({"type": "user.interrupt"}), outcome(None)]);
    let results: Vec<_> = harness.session.outcomes.evaluations().iter().map(|outcome| outcome.result).collect();
    assert_eq!(results, [OutcomeResult::Interrupted, OutcomeResult::Running]);
}
