//! Workflow runs.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::harness::{Harness, Plan, outcome};
use crate::api::session::Status;
use crate::engine::{PRIMARY, Role, lifecycle};

const ASKING: &str = "{phases: [{name: Test, agents: [{agent: Tester, steps: [{calls: [{tool: bash}]}]}]}]}";
const DAY_MS: u64 = 86_400_000;

fn plan(workflow: &str) -> Plan {
    Plan::new("always_ask", &format!("steps: [{{workflow: {workflow}}}]"))
}

/// Paused on the call of the run's one agent.
fn paused() -> Harness {
    let mut harness = plan(ASKING).start();
    harness.say("go").forget_transcript();
    harness
}

fn events(harness: &Harness, kind: &str) -> Vec<Value> {
    harness.history().into_iter().filter(|event| event["type"] == kind).collect()
}

#[test]
fn an_inline_agent_asks_under_the_sessions_policy_and_the_primary_then_gets_a_turn() {
    assert_snapshot!(plan(ASKING).start().say("go").allow(1).transcript());
}

#[test]
fn a_predefined_agent_keeps_its_own_policy() {
    let workflow = "{agents: [{agent: Helper, steps: [{calls: [{tool: bash}]}]}]}";
    let mut harness = Plan { helper_policy: "always_allow", ..plan(workflow) }.start();
    assert_eq!(harness.say("go").session.unanswered().count(), 0);
    assert_eq!(events(&harness, "workflow_run.status_ended")[0]["result"]["type"], "completed");
}

#[test]
fn results_pass_from_phase_to_phase_and_then_to_the_primary() {
    let workflow = "{afterwards: [{say: 'Got {{result}}'}], phases: [
        {name: Read, agents: [{agent: A, steps: [{say: one}]}, {agent: B, steps: [{say: two}]}]},
        {name: Never, skipped: true},
        {name: Merge, agents: [{agent: C, message: '{{message}}: {{result}}', steps: [{say: '<{{message}}>'}]}]}]}";
    let mut harness = plan(workflow).start();
    assert_eq!(events(harness.say("go"), "agent.message")[0]["content"][0]["text"], "Got <go: one\ntwo>");
    assert_eq!(events(&harness, "workflow_run.phase_started").len(), 2);
    assert_eq!(events(&harness, "session.status_idle").len(), 1);
}

#[test]
fn an_interrupt_ends_no_run_and_leaves_its_call_open() {
    let mut harness = paused();
    let aimed = json!({"type": "user.interrupt", "session_thread_id": harness.thread(1)});
    assert_snapshot!(harness.send([aimed]).interrupt().transcript());
    assert_eq!(harness.session.unanswered().count(), 1);
}

#[test]
fn a_run_times_out_after_a_day_and_a_late_confirmation_is_accepted() {
    assert_snapshot!(paused().wait(DAY_MS).allow(1).transcript());
}

#[test]
fn the_budget_pauses_a_run_and_raising_it_resumes_it() {
    let scenario = "steps: [{usage: {input_tokens: 100000}, workflow: {agents: [{agent: A}], afterwards: []}}]";
    let mut harness = Plan { budget_cents: Some(1), ..Plan::new("always_ask", scenario) }.start();
    assert_snapshot!(harness.say("go").update(json!({"budget": null})).transcript());
}

#[test]
fn an_open_run_keeps_the_agent_and_its_threads_from_changing_and_an_archive_stops_it() {
    let mut harness = paused();
    let thread = harness.session.subagent(0).unwrap();
    harness.update(json!({"agent": {"tools": []}}));
    harness.request("archive thread1", |session, cx| lifecycle::archive_thread(session, thread, cx));
    assert_snapshot!(harness.request("archive", lifecycle::archive).transcript());
    let roles: Vec<Role> = harness.session.log(PRIMARY).entries().iter().map(|entry| entry.role).collect();
    assert!(roles.ends_with(&[Role::ListOnly, Role::ListOnly, Role::StreamOnly]));
}

#[test]
fn an_outcome_is_graded_only_after_the_run() {
    let mut harness = plan(ASKING).start();
    assert!(events(harness.send([outcome(None)]), "span.outcome_evaluation_start").is_empty());
    assert_eq!(events(harness.allow(1), "span.outcome_evaluation_end")[0]["result"], "satisfied");
}

#[test]
fn an_eleventh_open_run_is_refused() {
    let steps = vec![format!("{{workflow: {ASKING}}}"); 11].join(", ");
    let mut harness = Plan::new("always_ask", &format!("steps: [{steps}]")).start();
    assert_eq!(events(harness.say("go"), "workflow_run.created").len(), 10);
    let refusal = &events(&harness, "workflow_run.error")[0];
    assert_eq!(
        (&refusal["error"]["type"], &refusal["workflow_run_id"]),
        (&json!("max_workflow_runs_error"), &Value::Null)
    );
}

#[test]
fn a_run_has_64_threads_at_once_and_a_thousand_in_all() {
    let with_agents =
        |count, steps| plan(&json!({"agents": vec![json!({"agent": "A", "steps": steps}); count]}).to_string());
    let mut held = with_agents(70, json!([{"hold": true}])).start();
    assert_eq!(events(held.say("go"), "session.thread_created").len(), 64);
    assert_eq!(held.release().release().session.status(), Status::Idle);
    assert_eq!(events(&held, "session.thread_status_terminated").len(), 70);

    let mut too_many = with_agents(1001, json!([])).start();
    assert_eq!(events(too_many.say("go"), "session.thread_created").len(), 1000);
    assert_eq!(events(&too_many, "workflow_run.status_ended")[0]["result"]["error"]["type"], "thread_limit_error");
}
