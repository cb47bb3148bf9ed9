//! The transcripts here are the engine's own, or written by hand in the order that recordings show.

mod differences;
mod formats;
mod round_trip;

use std::path::Path;

use serde_json::Value;

use super::{Comparison, Transcript, compare};
use crate::engine::AnswerKind;
use crate::engine::tests::Plan;
use crate::wire::text::decode_text;

/// Two turns, with an allowed call, a denied one and a custom one.
fn sample() -> Vec<Value> {
    let scenario = "{match: {turn: 1}, steps: [{calls: [{tool: bash}, {tool: hub/list}]}, {calls: [{tool: lookup}]}]}";
    let mut harness = Plan::new("always_ask", scenario).start();
    harness.say("Café").allow(1).deny(2, Some("no")).give_result(3, AnswerKind::CustomResult).say("thanks").history()
}

/// Also if the transcript is refused.
fn differs(events: &[Value]) -> bool {
    !compared(&json_lines(events)).is_ok_and(|comparison| comparison.differences.is_empty())
}

fn json_lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn read(text: &str) -> Result<Transcript, String> {
    Transcript::parse(Path::new("s.jsonl"), &decode_text(text.as_bytes()).unwrap()).map_err(|error| error.to_string())
}

fn compared(text: &str) -> Result<Comparison, String> {
    compare(&read(text)?, None).map_err(|error| error.to_string())
}
