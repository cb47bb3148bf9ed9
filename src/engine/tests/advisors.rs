//! Advisors and compaction.

use insta::assert_snapshot;
use serde_json::json;

use super::harness::{Harness, Plan};

fn consulting(advisor: &str) -> Harness {
    Plan::new("always_allow", &format!("steps: [{{advisor: {advisor}}}, {{say: 'Heard: {{{{result}}}}'}}]")).start()
}

#[test]
fn a_consultation_is_a_thread_that_terminates_while_the_primary_runs_on() {
    assert_snapshot!(consulting("Use a queue").say("go").transcript());
}

#[test]
fn late_advice_comes_after_its_thread_has_terminated() {
    let history = consulting("{advice: Wait, late: true}").say("go").history();
    let terminated = history.iter().position(|event| event["type"] == "session.thread_status_terminated").unwrap();
    assert_eq!(history[terminated + 1]["content"][0]["text"], "Wait");
}

#[test]
fn a_consultation_that_fails_or_is_interrupted_does_not_end_the_turn() {
    let mut interrupted = consulting("{hold: true}");
    let advisor = interrupted.say("go").thread(1);
    interrupted.send([json!({"type": "user.interrupt", "session_thread_id": advisor})]);
    for history in [interrupted.history(), consulting("{fails: true}").say("go").history()] {
        let count = |kind: &str| history.iter().filter(|event| event["type"] == kind).count();
        assert_eq!((count("agent.message"), count("session.thread_status_terminated")), (1, 1));
        assert_eq!((count("agent.thread_message_received"), count("session.error")), (0, 0));
        assert_eq!(history.last().unwrap()["stop_reason"]["type"], "end_turn");
    }
}

#[test]
fn compaction_shows_between_requests_and_on_its_own_thread_only() {
    let scenario = "steps:
      - delegate: [{agent: Helper, message: Check, steps: [{compact: true, say: Fine}]}]
      - {compact: true, error: {type: compaction_limit_reached_error, retry: exhausted, no_request: true}}";
    assert_snapshot!(Plan::new("always_allow", scenario).start().say("go").transcript());
}
