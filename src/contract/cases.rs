//! The built-in cases of `agents-mock contract`.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Case {
    #[serde(skip)]
    pub name: &'static str,
    pub about: String,
    pub basis: Basis,
    #[serde(default)]
    pub settings: crate::engine::Settings,
    #[serde(default)]
    pub faults: Vec<Value>,
    pub steps: Value,
}

/// A case never rests on a guess.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Documented,
    Observed,
}

macro_rules! embed {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("cases/", $name, ".yaml")))),*] };
}

/// The agents of every case, each before any that names it.
pub const AGENTS: &[(&str, &str)] = embed!["setting/helper", "setting/lead",];

pub const CASES: &[(&str, &str)] = embed![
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
