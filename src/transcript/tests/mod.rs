//! The transcripts here are the engine's own, or written by hand in the order that recordings show.

mod round_trip;

use std::path::Path;

use serde_json::Value;

use super::{Comparison, Transcript, compare};

fn json_lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn read(text: &str) -> Result<Transcript, String> {
    Transcript::parse(Path::new("s.jsonl"), text).map_err(|error| error.to_string())
}

fn compared(text: &str) -> Result<Comparison, String> {
    compare(&read(text)?, None).map_err(|error| error.to_string())
}
