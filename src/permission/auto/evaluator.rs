//! The user's own judge, as Rust tests plug it in.

use serde::Serialize;
use serde_json::Value;

use super::verdict::Verdict;

/// A judge of your own for the `auto` policy. Closures implement it.
///
/// It runs on a thread of its own and may block. A panic, or five seconds of silence, is `ask`.
pub trait Evaluator: Send + Sync + 'static {
    /// The verdict, or `None` to leave the call to the built-in rules.
    fn evaluate(&self, call: &ToolCall) -> Option<Verdict>;
}

impl<F: Fn(&ToolCall) -> Option<Verdict> + Send + Sync + 'static> Evaluator for F {
    fn evaluate(&self, call: &ToolCall) -> Option<Verdict> {
        self(call)
    }
}

/// A call that an [`Evaluator`] is asked about.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ToolCall {
    pub session_id: String,
    /// A built-in or custom tool's name, or `SERVER/TOOL` for MCP.
    pub tool: String,
    pub input: Value,
    /// The text of the client's messages and outcomes, oldest first. Nothing else is its intent.
    pub intent: Vec<String>,
    /// The events of the calling thread so far.
    pub events: Vec<Value>,
}
