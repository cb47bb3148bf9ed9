//! Whatever the engine plays, it can play again from its own transcript.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use proptest::strategy::Strategy;
use serde_json::{Value, json};

use super::{compared, json_lines, read};
use crate::api::session::Status;
use crate::engine::Author;
use crate::engine::tests::property::client::{finish_correctly, make_move};
use crate::engine::tests::property::strategies::{Move, RandomEvent};
use crate::engine::tests::property::{for_all, strategies};
use crate::engine::tests::{Harness, Plan};
use crate::permission::Fallback;
use crate::transcript::Import;

const MUST_BE_REACHED: [&str; 5] =
    ["session.thread_created", "span.outcome_evaluation_end", "has been rejected", "was interrupted", "session.error"];

/// With threads, outcomes, denials, interrupts, errors, holds, delays and races.
fn sessions() -> impl Strategy<Value = (Plan, Vec<Move>)> {
    let plans = strategies::plan().prop_map(|plan| Plan { has_async_tools: false, budget_cents: None, ..plan });
    (plans, strategies::moves())
}

#[test]
fn compare_finds_no_difference_in_a_session_that_the_engine_played() {
    let reached = Reached::default();
    for_all(150, sessions(), |(plan, moves)| {
        let harness = play(plan, &moves);
        reached.note(&harness);
        assert_no_difference(&harness);
    });
    reached.assert_all();
}

#[test]
fn nor_in_one_with_a_workflow_run_or_an_advisor() {
    for_all(150, (strategies::plan_with_runs(), strategies::moves()), |(plan, moves)| {
        // An inferred agent is inline, so it has the primary's policies.
        let plan = Plan { has_async_tools: false, budget_cents: None, helper_policy: plan.policy, ..plan };
        assert_no_difference(&play(plan, &moves));
    });
}

/// The docs state this limit: where work overlaps, a log does not show which part spent the budget, or which message a
/// request is for.
#[test]
fn nor_in_one_with_async_tools_or_a_budget_whose_work_does_not_overlap() {
    for_all(150, (strategies::plan(), strategies::moves()), |(plan, mut moves)| {
        let plan = edit_steps(without_delays(plan), |step| {
            step["delegate"] = Value::Null;
            step["hold"] = false.into();
        });
        let plan = Plan { has_async_tools: plan.budget_cents.is_none(), ..plan };
        keep_events(&mut moves, |event| !matches!(event, RandomEvent::InterruptAll | RandomEvent::Interrupt(_)));
        let mut harness = play(plan, &moves);
        if harness.session.record.body.budget.is_some() {
            finish_correctly(harness.update(json!({"budget": null})));
        }
        assert_no_difference(&harness);
    });
}

/// Here the engine runs freely, as in a server. A log does not say how long anything took, so nothing takes time, and
/// the client interrupts whatever is held.
#[test]
fn imported_scenarios_and_the_same_client_give_the_same_events() {
    let reached = Reached::default();
    for_all(150, sessions(), |(plan, mut moves)| {
        let plan = edit_steps(without_delays(plan), let_subagents_tools_finish);
        keep_events(&mut moves, |event| !matches!(event, RandomEvent::AnyAnswer { .. }));
        let mut first = plan.clone().start();
        for next in [Move::Send(vec![RandomEvent::Message])].iter().chain(&moves) {
            make_move(&mut first, next);
            while first.session.status() == Status::Running {
                first.interrupt();
            }
        }
        if is_unplayable(&first) {
            return;
        }
        reached.note(&first);

        let scenario = Import::of(read(&export(&first)).unwrap(), None).unwrap().scenarios();
        let mut second = Plan { scenario: scenario.clone(), ..plan }.start();
        for events in &first.accepted_sends {
            let ids = pair_ids(&first.history(), &second.history());
            second.try_send(events.iter().map(|event| with_ids(event, &ids)).collect(), Author::Worker).ok();
        }
        let is_same = comparable(&first.history()) == comparable(&second.history());
        assert!(is_same, "{}\n\nbecame\n{scenario}\nand then\n{}", first.transcript(), second.transcript());
    });
    reached.assert_all();
}

fn play(plan: Plan, moves: &[Move]) -> Harness {
    let mut harness = plan.start();
    harness.say("go");
    for next in moves {
        make_move(&mut harness, next);
    }
    finish_correctly(&mut harness);
    harness
}

fn export(harness: &Harness) -> String {
    let session = json!({"type": "session", "async_tools": harness.session.record.body.async_tools});
    format!("{session}\n{}", json_lines(&harness.history()))
}

/// It went past the limit on threads, which the mock ends with an error of its own.
fn is_unplayable(harness: &Harness) -> bool {
    harness.transcript().contains("(unplayable")
}

fn assert_no_difference(harness: &Harness) {
    let comparison = compared(&export(harness)).unwrap();
    assert!(comparison.differences.is_empty() || is_unplayable(harness), "{comparison}\n{}", harness.transcript());
}

fn without_delays(plan: Plan) -> Plan {
    Plan { settings: "{}".into(), fallback: Fallback::BuiltinRules, ..plan }
}

/// The primary's steps.
fn edit_steps(plan: Plan, edit: impl Fn(&mut Value)) -> Plan {
    let mut scenario: Value = serde_json::from_str(&plan.scenario).unwrap();
    items_at(&mut scenario, "/steps").for_each(&edit);
    items_at(&mut scenario, "/grades/0/steps").for_each(&edit);
    Plan { scenario: scenario.to_string(), ..plan }
}

/// The session's log does not show a subagent's allowed calls, so it cannot show one that is held.
fn let_subagents_tools_finish(step: &mut Value) {
    let steps = items_at(step, "/delegate").flat_map(|delegation| items_at(delegation, "/steps"));
    steps.flat_map(|step| items_at(step, "/calls")).for_each(|call| call["hold"] = false.into());
}

fn items_at<'a>(value: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

fn keep_events(moves: &mut Vec<Move>, is_kept: impl Fn(&RandomEvent) -> bool) {
    moves.retain_mut(|next| {
        let Move::Send(events) = next else { return true };
        events.retain(&is_kept);
        !events.is_empty()
    });
}

/// The ids of events and threads, by their places in the two logs.
fn pair_ids(first: &[Value], second: &[Value]) -> HashMap<String, Value> {
    let mut ids = HashMap::new();
    for (first, second) in first.iter().zip(second) {
        for key in ["id", "session_thread_id"] {
            ids.extend(first[key].as_str().map(|id| (id.to_string(), second[key].clone())));
        }
    }
    ids
}

fn with_ids(value: &Value, ids: &HashMap<String, Value>) -> Value {
    match value {
        Value::String(text) => ids.get(text).unwrap_or(value).clone(),
        Value::Array(items) => items.iter().map(|item| with_ids(item, ids)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), with_ids(field, ids))).collect(),
        _ => value.clone(),
    }
}

/// Ids become numbers. Times go, and so do totals, which count what subagents did out of the log's sight.
fn comparable(events: &[Value]) -> Vec<Value> {
    let mut numbers = HashMap::new();
    let mut kept = Vec::new();
    for (number, event) in events.iter().enumerate() {
        for id in ["id", "session_thread_id", "outcome_id"].iter().filter_map(|key| event[key].as_str()) {
            numbers.entry(id.to_string()).or_insert(json!(number));
        }
        let mut event = with_ids(event, &numbers);
        event.as_object_mut().unwrap().retain(|key, _| key != "processed_at" && key != "usage");
        kept.push(event);
    }
    kept
}

/// In how many sessions each of [`MUST_BE_REACHED`] came up.
#[derive(Default)]
struct Reached(RefCell<BTreeMap<&'static str, usize>>);

impl Reached {
    fn note(&self, harness: &Harness) {
        let transcript = harness.transcript();
        for text in MUST_BE_REACHED {
            *self.0.borrow_mut().entry(text).or_default() += usize::from(transcript.contains(text));
        }
    }

    fn assert_all(self) {
        let counts = self.0.into_inner();
        assert!(counts.values().all(|count| *count >= 10), "the test is too tame: {counts:?}");
    }
}
