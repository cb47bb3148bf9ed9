//! What a workspace gives back. Names such as rules and verdicts are text, since more get added.

use serde::Deserialize;
use serde_json::Value;

/// What the client got wrong so far.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// No finding fails the test.
    pub ok: bool,
    /// Errors first.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Such as `unanswered_call`.
    pub rule: String,
    /// `mistake`, `omission`, `not_checked` or `advice`.
    pub kind: String,
    /// `error` or `warning`.
    pub severity: String,
    pub session_id: Option<String>,
    pub event_id: Option<String>,
    pub message: String,
    pub fix: String,
    /// The mock's guess about the service, if the finding rests on one.
    pub guess: Option<String>,
}

/// One call: what was decided, why, and what was answered.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// The id to answer with.
    pub event_id: String,
    pub session_thread_id: String,
    pub tool: String,
    /// `builtin`, `mcp` or `custom`.
    pub kind: String,
    pub input: Value,
    /// `always_allow`, `always_ask` or `auto`.
    pub policy: Option<String>,
    /// Where the policy came from, or why there is none.
    pub source: String,
    /// `allow`, `ask` or `deny`.
    pub verdict: Option<String>,
    pub reason_code: Option<String>,
    pub reason: String,
    /// `waiting`, `pending`, `ran`, `denied` or `interrupted`.
    pub state: String,
    /// The type of the event that the client owes.
    pub waiting_for: Option<String>,
    pub answer: Option<Answer>,
}

/// A call can take a confirmation and then a result.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Answer {
    /// `allow` or `deny`.
    pub confirmation: Option<String>,
    pub deny_message: Option<String>,
    /// `client`, `worker` or `inspector`.
    pub confirmed_by: Option<String>,
    /// The result's text blocks, one a line.
    pub result: Option<String>,
    pub is_error: Option<bool>,
    pub result_by: Option<String>,
}

/// A session at a pause or an ending.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Stop {
    pub session_id: String,
    /// As the API gives it. Null if it has been deleted.
    pub session: Value,
    /// That of the idle event that ended the turn, or else null.
    pub stop_reason: Value,
    /// Those that wait for an answer.
    pub calls: Vec<Decision>,
    pub(super) at: String,
}
