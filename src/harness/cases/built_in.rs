//! The built-in cases, and the agents and environments that they use.

use std::path::Path;
use std::sync::LazyLock;

use super::document::{Case, CaseSource};
use crate::project::{FixtureKind, Fixtures, SourceFile, load_sources};
use crate::wire::diagnostic::Diagnostic;
use crate::wire::pattern::Compiler;

const AGENT: &str = "Contract Agent";
const ENVIRONMENT: &str = "Contract";

pub fn names() -> impl Iterator<Item = &'static str> {
    CASES.iter().map(|(name, _)| *name)
}

/// `None` if there is none of this name.
pub fn built_in(name: &str) -> Result<Option<Case>, Diagnostic> {
    let Some((_, text)) = CASES.iter().find(|(known, _)| *known == name) else { return Ok(None) };
    let source = SourceFile::parse(Path::new(name), text)?;
    let mut case =
        Case::parse(&source.value, name, &mut Compiler::for_a_file()).map_err(|error| source.locate(&error))?;
    case.agent.get_or_insert_with(|| AGENT.into());
    case.environment.get_or_insert_with(|| ENVIRONMENT.into());
    Ok(Some(Case { source: CaseSource::BuiltIn, ..case }))
}

/// The last agent and the last environment are the default ones.
pub static BUILT_IN: LazyLock<Fixtures> = LazyLock::new(|| built_in_fixtures().expect("a test loads these files"));

pub(super) fn built_in_fixtures() -> Result<Fixtures, String> {
    let mut sources = Vec::new();
    for (kind, files) in [(FixtureKind::Agent, AGENTS), (FixtureKind::Environment, ENVIRONMENTS)] {
        for (name, text) in files {
            sources.push((kind, SourceFile::parse(Path::new(name), text).map_err(|error| error.to_string())?));
        }
    }
    load_sources(sources)
}

macro_rules! embed {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("built_in/", $name, ".yaml")))),*] };
}

const AGENTS: &[(&str, &str)] = embed![
    "setting/helper",
    "setting/planner",
    "setting/unattended",
    "setting/lookalike",
    "setting/cautious",
    "setting/lead",
];
const ENVIRONMENTS: &[(&str, &str)] = embed!["setting/contract-workers", "setting/contract",];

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
    "mcp_server_error",
    "subagent_ask",
    "workflow_ask",
    "asks_in_two_threads",
    "retries_exhausted",
    "budget_reached",
    "refusal",
    "terminated",
    "unknown_stop_reason",
    "overloaded_answer",
    "answer_outage",
    "late_start",
    "stale_idle",
    "slow_answer",
    "ordered_answers",
    "late_subagent_call",
    "late_outputs",
    "slow_reconnect",
    "allowed_before_custom",
    "outcome_revision",
    "second_turn",
    "second_turn_starts_late",
    "second_turn_after_a_cut",
    "stall_before_pause",
    "stall_before_ending",
    "slow_model",
    "restart_during_pause",
    "restart_after_an_answer",
    "interrupt_during_pause",
    "slow_interrupt",
    "turn_after_interrupt",
    "worker_allowed_call",
    "worker_waits_for_approval",
    "worker_denied_call",
    "worker_result_overloaded",
    "webhook_pause",
    "repeated_webhooks",
    "late_webhooks",
    "reversed_webhooks",
];
