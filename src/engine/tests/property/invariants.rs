//! What must hold of any session. It is judged by the events alone, as a client would.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::strategies::RAN;
use crate::api::session::Status;
use crate::engine::tests::harness::Harness;
use crate::engine::{Entry, PRIMARY, Role, view};

/// Millionths of a dollar.
const INPUT_TOKEN_PRICE: u64 = 5;
const OUTPUT_TOKEN_PRICE: u64 = 25;
const CENT: u64 = 10_000;

/// What the random sessions have done, to show that the test reaches it.
#[derive(Debug, Default)]
pub struct Seen {
    pub calls_run: usize,
    pub refusals: usize,
    pub subagents: usize,
    pub delayed_requests: usize,
    pub budget_stops: usize,
}

/// For a session that has come to its end.
pub fn check_logs(harness: &Harness, seen: &mut Seen) {
    let session = &harness.session;
    let require = |holds: bool, claim: &str| assert!(holds, "{claim}:\n{}", harness.transcript());
    for thread in session.thread_indexes() {
        let entries = session.log(thread).entries();
        require(entries.windows(2).all(|pair| pair[0].at < pair[1].at), "times must rise along a log");
        let events = entries.iter().map(|entry| entry.json.value());
        // The primary's log also has copies of what subagents do.
        let own = events.filter(|event| thread != PRIMARY || event["session_thread_id"].is_null());
        check_calls(own, &require, seen);
        check_request_times(entries, harness.setup.settings.step_delay_ms, &require, seen);
    }
    seen.subagents += session.thread_indexes().len() - 1;
    let last_status =
        session.log(PRIMARY).entries().iter().rfind(|entry| entry.event_type.name().starts_with("session.status_"));
    require(last_status.is_none_or(|entry| entry.role == Role::Ending), "the client must be told of the end");
    let count =
        |kind: &str| session.log(PRIMARY).entries().iter().filter(|entry| entry.event_type.name() == kind).count();
    require(count("workflow_run.created") == count("workflow_run.status_ended"), "each run must end");
    require(count("workflow_run.phase_started") == count("workflow_run.phase_ended"), "each phase must end");
    let is_terminated = session.status() == Status::Terminated;
    require(is_terminated || view::queued(session).next().is_none(), "every accepted event must take effect");
}

fn check_calls(events: impl Iterator<Item = Value>, require: &impl Fn(bool, &str), seen: &mut Seen) {
    let mut permitted = HashSet::new();
    let mut results: HashMap<String, usize> = HashMap::new();
    for event in events {
        let text = |field: &str| event[field].as_str().map(String::from);
        let kind = text("type").unwrap();
        if kind.ends_with("tool_use") {
            results.insert(text("id").unwrap(), 0);
            if text("evaluated_permission").is_none_or(|permission| permission == "allow") {
                permitted.insert(text("id").unwrap());
            }
        } else if kind == "user.tool_confirmation" && event["result"] == "allow" {
            permitted.insert(text("tool_use_id").unwrap());
        } else if kind.ends_with("tool_result") {
            let call = text("tool_use_id").or(text("mcp_tool_use_id")).or(text("custom_tool_use_id")).unwrap();
            if event["content"][0]["text"] == RAN {
                require(permitted.contains(&call), "no call may run without permission");
                seen.calls_run += 1;
            }
            *results.get_mut(&call).unwrap() += 1;
        }
    }
    require(results.values().all(|count| *count == 1), "each call must have one result");
}

fn check_request_times(entries: &[Entry], delay_ms: u64, require: &impl Fn(bool, &str), seen: &mut Seen) {
    let spans: Vec<&Entry> =
        entries.iter().filter(|entry| entry.event_type.name().starts_with("span.model_request")).collect();
    for pair in spans.chunks(2) {
        let kinds: Vec<&str> = pair.iter().map(|entry| entry.event_type.name()).collect();
        require(
            kinds == ["span.model_request_start", "span.model_request_end"],
            "each request must end before the next",
        );
        // A request that was cancelled or that failed has used nothing.
        if delay_ms > 0 && cost(pair[1]) > 0 {
            // Events that are written together are microseconds apart, so the start can be a little late.
            require(pair[1].at >= pair[0].at.plus_ms(delay_ms - 10), "a request must take its delay");
            seen.delayed_requests += 1;
        }
    }
}

/// For a session whose budget has not changed.
pub fn check_budget(harness: &Harness, seen: &mut Seen) {
    let session = &harness.session;
    let budget = serde_json::json!(session.record.body.budget);
    let cents: u64 = budget["max_list_cost"]["amount"].as_str().unwrap().parse().unwrap();
    let mut entries: Vec<&Entry> = session.thread_indexes().flat_map(|thread| session.log(thread).entries()).collect();
    entries.sort_by_key(|entry| entry.at);
    let mut spent = 0;
    for entry in entries {
        let is_spent = spent >= cents * CENT;
        let starts_request = entry.event_type.name() == "span.model_request_start";
        assert!(!(is_spent && starts_request), "no request may start past the budget:\n{}", harness.transcript());
        if entry.json.value()["stop_reason"]["type"] == "budget_reached" {
            assert!(is_spent, "the budget may stop a session only once it is spent:\n{}", harness.transcript());
            seen.budget_stops += 1;
        }
        spent += cost(entry);
    }
}

fn cost(entry: &Entry) -> u64 {
    let event = entry.json.value();
    let tokens = |kind: &str| event["model_usage"][kind].as_u64().unwrap_or(0);
    tokens("input_tokens") * INPUT_TOKEN_PRICE + tokens("output_tokens") * OUTPUT_TOKEN_PRICE
}
