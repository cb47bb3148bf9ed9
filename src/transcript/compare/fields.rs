//! Compares the keys and values of a recorded event with those of the engine's.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::newer::Newer;
use super::result::{Comparison, DifferenceKind};
use crate::transcript::event::Recorded;
use crate::wire::json::Object;
use crate::wire::redact::json_excerpt;
use crate::wire::secrets::is_named_like_a_secret;

const PERMISSION_KEYS: [&str; 4] = ["evaluated_permission", "evaluation", "result", "deny_message"];

/// The engine's id for each recorded one. Each must stand for one thing on both sides.
#[derive(Default)]
pub struct Ids {
    played: HashMap<String, String>,
    taken: HashSet<String>,
}

impl Ids {
    /// An id that has not been seen stays as it is.
    pub fn played<'a>(&'a self, recorded: &'a str) -> &'a str {
        self.played.get(recorded).map_or(recorded, String::as_str)
    }

    fn pair(&mut self, recorded: &str, played: &str) -> bool {
        if let Some(known) = self.played.get(recorded) {
            return known == played;
        }
        let is_new = !recorded.is_empty() && !played.is_empty() && self.taken.insert(played.into());
        if is_new {
            self.played.insert(recorded.into(), played.into());
        }
        is_new
    }
}

/// How much of a value counts.
#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    Whole,
    /// It must name the same thing.
    Id,
    /// Counts differ, and their keys must not.
    KeysOnly,
    Nothing,
}

pub struct FieldComparer<'a> {
    pub recorded: &'a Recorded,
    pub ids: &'a mut Ids,
    pub newer: &'a Newer,
    pub result: &'a mut Comparison,
}

impl FieldComparer<'_> {
    pub fn compare(&mut self, played: &Value) {
        self.compare_values(&mut Vec::new(), &self.recorded.json, played, Strictness::Whole);
    }

    fn compare_values<'v>(
        &mut self,
        path: &mut Vec<&'v str>,
        recorded: &'v Value,
        played: &'v Value,
        strictness: Strictness,
    ) {
        let is_same = match (recorded, played) {
            _ if strictness == Strictness::Nothing => true,
            (Value::Object(recorded), Value::Object(played)) => {
                return self.compare_objects(path, recorded, played, strictness);
            }
            _ if strictness == Strictness::KeysOnly => true,
            (Value::Array(recorded), Value::Array(played)) if recorded.len() == played.len() => {
                for (recorded, played) in recorded.iter().zip(played) {
                    self.compare_values(path, recorded, played, strictness);
                }
                true
            }
            (Value::String(recorded), Value::String(played)) if strictness == Strictness::Id => {
                self.ids.pair(recorded, played) || recorded == played
            }
            _ => recorded == played,
        };
        if is_same {
            return;
        }
        let problem = match strictness {
            Strictness::Id if recorded.is_string() => "names something else in the mock".into(),
            _ => format!("is {} in the transcript and {} in the mock", shown(path, recorded), shown(path, played)),
        };
        self.add(path, DifferenceKind::Value, &problem);
    }

    fn compare_objects<'v>(
        &mut self,
        path: &mut Vec<&'v str>,
        recorded: &'v Object,
        played: &'v Object,
        outer: Strictness,
    ) {
        for (key, value) in recorded {
            let strictness = strictness_of(path, key, outer);
            path.push(key);
            match played.get(key) {
                Some(other) => self.compare_values(path, value, other, strictness),
                None => self.add(path, DifferenceKind::Key, "is only in the transcript"),
            }
            path.pop();
        }
        for key in played.keys().filter(|key| !recorded.contains_key(*key)) {
            if !self.newer.has_key(key) && key != "processed_at" {
                path.push(key);
                self.add(path, DifferenceKind::Key, "is only in the mock");
                path.pop();
            }
        }
    }

    fn add(&mut self, path: &[&str], kind: DifferenceKind, problem: &str) {
        let has_other_results = ["span.", "workflow_run."].iter().any(|start| self.recorded.kind().starts_with(start));
        let is_permission = path.first().is_some_and(|key| PERMISSION_KEYS.contains(key)) && !has_other_results;
        let kind = if is_permission { DifferenceKind::Permission } else { kind };
        self.result.add(self.recorded, kind, format_args!("{}: `{}` {problem}", self.recorded.kind(), path.join(".")));
    }
}

fn strictness_of(path: &[&str], key: &str, outer: Strictness) -> Strictness {
    match (path, key) {
        ([], "processed_at" | "agent") => Strictness::Nothing,
        ([], "usage" | "model_usage") => Strictness::KeysOnly,
        ([] | ["phases"], "id") | (["stop_reason"], "event_ids") => Strictness::Id,
        ([], key) if key.ends_with("_id") => Strictness::Id,
        _ => outer,
    }
}

fn shown(path: &[&str], value: &Value) -> String {
    if path.last().is_some_and(|key| is_named_like_a_secret(key)) {
        return "a secret".into();
    }
    json_excerpt(value.clone(), 120)
}
