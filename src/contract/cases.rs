//! The built-in cases of `agents-mock contract`.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::project::{FileError, FixtureKind, Fixtures, SourceFile, load_source};
use crate::scenario::{self, Scenario};
use crate::wire::decode::decode;
use crate::wire::error::ApiResult;

#[derive(Deserialize)]
pub struct Case {
    #[serde(skip)]
    pub name: &'static str,
    pub about: String,
    pub basis: Basis,
    #[serde(default)]
    pub settings: Value,
    #[serde(default)]
    pub faults: Vec<Value>,
    steps: Value,
}

impl Case {
    pub fn scenarios(&self) -> ApiResult<Vec<Arc<Scenario>>> {
        scenario::parse(&json!({ "name": self.name, "steps": self.steps }))
    }
}

/// A case never rests on a guess.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Documented,
    Observed,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    CASES.iter().map(|(name, _)| *name)
}

/// The cases with these names, or all if there are none.
pub fn load(names: &[String]) -> Result<Vec<Case>, FileError> {
    let mut cases = Vec::new();
    for &(name, text) in CASES {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            let source = SourceFile::parse(Path::new(name), text)?;
            let case = decode(&source.value).map_err(|error| source.locate(&error))?;
            cases.push(Case { name, ..case });
        }
    }
    Ok(cases)
}

/// The last agent and the last environment are the ones that a client is to use.
pub fn fixtures() -> Result<Fixtures, FileError> {
    let mut fixtures = Fixtures::default();
    for (name, text) in AGENTS {
        load_source(&mut fixtures, FixtureKind::Agent, &SourceFile::parse(Path::new(name), text)?)?;
    }
    let environment = SourceFile::parse(Path::new("contract"), "name: Contract")?;
    load_source(&mut fixtures, FixtureKind::Environment, &environment)?;
    Ok(fixtures)
}

macro_rules! embed {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("cases/", $name, ".yaml")))),*] };
}

/// The agents of every case, each before any that names it.
const AGENTS: &[(&str, &str)] = embed!["setting/helper", "setting/lead",];

const CASES: &[(&str, &str)] = embed![
    "plain_reply",
    "allowed_call",
    "ask_builtin",
    "ask_mcp",
    "parallel_asks",
    "mixed_calls",
    "successive_asks",
    "auto_allow",
    "auto_ask",
    "auto_deny",
    "tool_not_enabled",
    "custom_tool",
    "legacy_events",
    "future_values",
    "unknown_event",
    "stream_cut_before_pause",
    "stream_closed_during_pause",
    "overloaded_send",
    "lost_result_response",
    "short_pages",
    "status_lag",
    "retrying_error",
    "subagent_ask",
    "asks_in_two_threads",
];
