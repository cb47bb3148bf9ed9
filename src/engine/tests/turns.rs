//! Steps, delays, errors, budgets and outcomes.

use insta::assert_snapshot;
use serde_json::json;

use super::harness::{Plan, budget, message, outcome};
use crate::engine::AnswerKind;
use crate::model::{Model, ModelResponse, Prompt, Step};

fn plan(scenario: &str) -> Plan {
    Plan::new("always_allow", scenario)
}

#[test]
fn a_message_that_no_scenario_matches_is_quoted_or_explained() {
    let mut harness = plan("{name: deploy, match: {message: ship it}, steps: [{say: Shipped}]}").start();
    assert_snapshot!(harness.say("ship that").say("@call bash [1]").transcript());
}

#[test]
fn a_step_can_think_emit_and_write_files() {
    let step = "{think: true, say: 'About {{message}}', emit: {type: agent.novel}, files: [{name: a.csv, content: x}]}";
    assert_snapshot!(plan(&format!("steps: [{step}]")).start().say("sales").transcript());
}

#[test]
fn a_message_that_comes_while_the_session_runs_joins_the_turn() {
    let mut harness = plan("{match: {message: work}, steps: [{hold: true, calls: [{tool: bash}]}]}").start();
    assert_snapshot!(harness.say("work").say("also this").release().transcript());
}

#[test]
fn a_held_call_keeps_the_session_running_and_puts_off_the_pause() {
    let scenario = "steps: [{calls: [{tool: read, auto: allow, hold: true}, {tool: bash, auto: ask}]}]";
    assert_snapshot!(Plan::new("auto", scenario).start().say("go").release().transcript());
}

#[test]
fn steps_and_answers_take_effect_when_their_delays_are_over() {
    let settings = "{step_delay_ms: 540000, unblock_delay_ms: 100}".into();
    let mut harness = Plan { settings, ..Plan::new("always_ask", "") }.start();
    harness.say("@call bash").wait(539_999).wait(1).allow(1).allow(1).wait(99).wait(1);
    assert_snapshot!(harness.transcript());
}

#[test]
fn a_system_message_must_trail_a_message() {
    let system = json!({"type": "system.message", "content": [{"type": "text", "text": "Be brief"}]});
    assert_snapshot!(plan("").start().send([system.clone()]).send([message("hi"), system]).transcript());
}

#[test]
fn a_retrying_error_reschedules_and_the_step_goes_on() {
    let scenario = "steps: [{error: {type: mcp_connection_failed_error, retry: retrying}, say: Again}]";
    assert_snapshot!(plan(scenario).start().say("go").transcript());
}

#[test]
fn an_exhausted_error_ends_the_turn() {
    assert_snapshot!(plan("steps: [{error: {retry: exhausted}}]").start().say("go").transcript());
}

#[test]
fn a_terminal_error_ends_and_archives_the_session() {
    let mut harness = plan("steps: [{error: {retry: terminal}}]").start();
    assert_snapshot!(harness.say("go").say("again").transcript());
    assert!(harness.session.record.is_archived());
}

#[test]
fn a_refusal_ends_the_turn_with_its_own_reason() {
    assert_snapshot!(plan("steps: [{say: I cannot, stop: refusal}]").start().say("go").transcript());
}

#[test]
fn a_turn_that_outgrows_the_memory_limit_ends_with_an_error() {
    let mut harness = plan("").start();
    harness.host.refusal = Some("the turn does not fit in the mock's memory; see --max-state-mb");
    assert_snapshot!(harness.say("go").transcript());
}

#[test]
fn a_budget_stops_the_turn_until_it_is_raised() {
    let scenario = "steps: [{usage: {input_tokens: 200000}, calls: [{tool: bash}]}, {say: Done}]";
    let mut harness = Plan { budget_cents: Some(100), ..plan(scenario) }.start();
    harness
        .say("go")
        .say("more")
        .interrupt()
        .update(json!({"budget": budget(100)}))
        .update(json!({"budget": budget(200)}));
    assert_snapshot!(harness.transcript());
}

const GRADED: &str =
    "{steps: [{say: Draft}], grades: [{result: needs_revision, explanation: No totals, steps: [{say: Revised}]}]}";

#[test]
fn an_outcome_is_revised_until_it_is_satisfied() {
    assert_snapshot!(plan(GRADED).start().send([outcome(None), outcome(None)]).send([outcome(None)]).transcript());
}

#[test]
fn an_outcome_stops_at_its_last_iteration() {
    assert_snapshot!(plan(GRADED).start().send([outcome(Some(1))]).transcript());
}

#[test]
fn after_the_last_iteration_the_agent_can_still_call_a_tool_and_pause() {
    let scenario =
        "{steps: [{say: Draft}], grades: [{result: max_iterations_reached, steps: [{calls: [{tool: bash}]}]}]}";
    assert_snapshot!(Plan::new("always_ask", scenario).start().send([outcome(None)]).allow(1).transcript());
}

#[test]
fn an_interrupt_ends_an_outcome_with_an_end_span_before_or_during_grading() {
    let scenario = "[{match: {turn: 1}, steps: [{hold: true}]}, {steps: [{say: Draft}], grades: [{result: satisfied, hold: true}]}]";
    assert_snapshot!(
        plan(scenario).start().send([outcome(None)]).interrupt().send([outcome(None)]).interrupt().transcript()
    );
}

#[test]
fn an_allowed_call_between_two_custom_ones_waits_only_for_the_first() {
    let mut harness = plan("steps: [{calls: [{tool: lookup}, {tool: read}, {tool: lookup}]}]").start();
    assert_snapshot!(harness.say("go").forget_transcript().give_result(1, AnswerKind::CustomResult).transcript());
}

#[test]
fn a_model_is_handed_the_agents_tools_and_the_seed() {
    struct CountingModel;
    impl Model for CountingModel {
        fn respond(&self, prompt: &Prompt) -> ModelResponse {
            let tools = prompt.agent.primary.config.tools.len();
            ModelResponse { steps: Step::saying(format!("{tools} tools, seed {}", prompt.seed)), ..Default::default() }
        }
    }
    let mut harness = plan("").start();
    harness.model = Some(&CountingModel);
    assert!(harness.say("go").transcript().contains("4 tools, seed 7"));
}
