//! A session as text that a reviewer can read: one line for each move and each event, with names in place of ids.

use std::collections::HashMap;
use std::fmt;

use serde_json::Value;

use crate::engine::{PRIMARY, Session, ThreadIndex, Violation};
use crate::wire::error::ApiError;

/// What says nothing about the order of a turn. One test compares whole events.
const HIDDEN_FIELDS: [&str; 14] = [
    "type",
    "id",
    "processed_at",
    "agent_name",
    "model_request_start_id",
    "model_usage",
    "usage",
    "outcome_id",
    "outcome_evaluation_start_id",
    "workflow_run_phase_id",
    "phase_started_id",
    "phases",
    "rubric",
    "agent",
];

#[derive(Default)]
pub struct Transcript {
    lines: Vec<String>,
    /// How much of each log is in the lines.
    read: HashMap<ThreadIndex, usize>,
    /// Each id with its name.
    names: Vec<(String, String)>,
}

impl Transcript {
    pub fn clear(&mut self) {
        self.lines.clear();
    }

    pub fn add_move(&mut self, text: &str) {
        self.lines.push(format!("> {text}"));
    }

    pub fn add_send(&mut self, events: &[Value]) {
        self.add_move(&events.iter().map(describe_event).collect::<Vec<_>>().join(" + "));
    }

    pub fn add_note(&mut self, text: &str) {
        self.lines.push(format!("  ({text})"));
    }

    pub fn add_dropped(&mut self, violations: &[Violation]) {
        for violation in violations {
            self.add_note(&format!("dropped: {violation:?}"));
        }
    }

    pub fn add_refusal(&mut self, error: &ApiError, violation: Option<&Violation>) {
        self.lines.push(format!("  refused with {}: {error}", error.status));
        if let Some(violation) = violation {
            self.add_note(&format!("{violation:?}"));
        }
    }

    /// In the order of their times. An event in a subagent's log starts with that thread's name.
    pub fn add_new_events(&mut self, session: &Session) {
        let mut new = Vec::new();
        for (number, thread) in session.thread_indexes().enumerate() {
            let entries = session.log(thread).entries();
            let start = self.read.insert(thread, entries.len()).unwrap_or(0);
            let log = if thread == PRIMARY { String::new() } else { format!("[thread{number}] ") };
            new.extend(entries[start..].iter().map(|entry| (entry, log.clone())));
        }
        new.sort_by_key(|(entry, _)| entry.at);
        for (entry, log) in new {
            let call = if session.call(entry.id).is_some() { format!("{}: ", entry.id) } else { String::new() };
            self.lines.push(format!("  {log}{call}{}", describe_event(&entry.json.value())));
        }
        self.name_ids(session);
    }

    fn name_ids(&mut self, session: &Session) {
        self.names = vec![(session.record.id.to_string(), "session".into())];
        for (number, thread) in session.threads.iter().enumerate() {
            let name = if number == 0 { "primary".into() } else { format!("thread{number}") };
            self.names.push((thread.id.to_string(), name));
        }
        let created =
            session.log(PRIMARY).entries().iter().filter(|entry| entry.event_type.name() == "workflow_run.created");
        for (entry, number) in created.zip(1..) {
            self.names.push((entry.json.value()["workflow_run_id"].as_str().unwrap().into(), format!("run{number}")));
        }
        for (index, call) in session.calls.iter().enumerate() {
            self.names.push((call.id.to_string(), format!("call{}", index + 1)));
        }
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.lines.join("\n");
        for (id, name) in &self.names {
            text = text.replace(id, name);
        }
        f.write_str(&text)
    }
}

fn describe_event(event: &Value) -> String {
    let mut words = vec![event["type"].as_str().unwrap_or_default().to_owned()];
    for (key, value) in event.as_object().into_iter().flatten() {
        let is_usual = value.is_null() || value == false || value.as_object().is_some_and(|fields| fields.is_empty());
        if !is_usual && !HIDDEN_FIELDS.contains(&key.as_str()) {
            words.push(format!("{key}={}", describe_value(value)));
        }
    }
    words.join(" ")
}

/// A text block is its text, and any other object with a type is `type(fields)`.
fn describe_value(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(describe_value).collect::<Vec<_>>().join(","),
        Value::Object(_) if value["type"] == "text" => value["text"].to_string(),
        Value::Object(_) if value["type"].is_string() => match describe_event(value).split_once(' ') {
            Some((kind, fields)) => format!("{kind}({fields})"),
            None => describe_event(value),
        },
        other => other.to_string(),
    }
}
