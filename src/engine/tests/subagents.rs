//! Subagent threads.

use insta::assert_snapshot;
use serde_json::json;

use super::harness::{Harness, Plan};
use crate::engine::lifecycle;

const ASKING: &str = "{agent: Helper, message: Check, steps: [{calls: [{tool: bash}]}, {say: 'Saw {{result}}'}]}";

fn delegating(delegations: &[&str]) -> Harness {
    let scenario = format!("steps: [{{delegate: [{}]}}, {{say: '{{{{result}}}}'}}]", delegations.join(", "));
    Plan::new("always_allow", &scenario).start()
}

#[test]
fn a_subagent_asks_under_its_own_policy_on_the_primarys_log() {
    assert_snapshot!(delegating(&[ASKING]).say("go").say("hello?").allow(1).transcript());
}

#[test]
fn an_interrupt_reaches_one_thread_or_all() {
    let mut harness = delegating(&[ASKING, ASKING]);
    let first = harness.say("go").forget_transcript().thread(1);
    assert_snapshot!(
        harness.send([json!({"type": "user.interrupt", "session_thread_id": first})]).interrupt().transcript()
    );
}

#[test]
fn a_terminal_error_in_a_subagent_ends_only_its_thread() {
    let mut harness = delegating(&["{agent: Helper, message: Check, steps: [{error: {retry: terminal}}]}"]);
    assert_snapshot!(harness.say("go").transcript());
}

#[test]
fn archiving_a_paused_subagent_closes_its_call_and_lets_the_primary_go_on() {
    let mut harness = delegating(&[ASKING]);
    let id = harness.say("go").forget_transcript().thread(1);
    harness.request("archive thread1", |session, cx| {
        lifecycle::archive_thread(session, session.find_thread(id.as_str())?, cx)
    });
    assert_snapshot!(harness.transcript());
}

#[test]
fn an_agent_outside_the_roster_ends_the_turn_and_starts_no_thread() {
    assert_snapshot!(delegating(&[ASKING, "{agent: Stranger, message: Hi}"]).say("go").transcript());
}

#[test]
fn the_primary_can_speak_right_after_delegating_and_follow_up_on_a_thread() {
    let scenario = "steps:
      - delegate: [{agent: Helper, thread: a, message: One, steps: [{say: Begun, report: true}, {say: First}]}]
      - {waits_for: [], say: I have asked}
      - {say: '{{result}}', delegate: [{agent: Helper, thread: a, message: Two, steps: [{say: Second}]}]}";
    assert_snapshot!(Plan::new("always_allow", scenario).start().say("go").transcript());
}

#[test]
fn a_subagent_that_exhausts_its_retries_terminates() {
    let mut harness = delegating(&["{agent: Helper, message: Check, steps: [{error: {retry: exhausted}}]}"]);
    assert_snapshot!(harness.say("go").transcript());
}

#[test]
fn a_message_wakes_a_primary_that_waits_for_a_reply() {
    let scenario =
        "{match: {message: go}, steps: [{delegate: [{agent: Helper, message: Check, steps: [{hold: true}]}]}]}";
    let mut harness = Plan::new("always_allow", scenario).start();
    assert_snapshot!(harness.say("go").forget_transcript().say("Any news?").release().transcript());
}
