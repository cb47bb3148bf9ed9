//! What an evaluator answers, and the trait through which Rust tests plug in their own.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::session::event::Permission;
use crate::wire::shapes::Shorthand;

/// What an [`Evaluator`](crate::Evaluator) decides.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    pub(crate) permission: Permission,
    reason_code: Option<String>,
}

impl Verdict {
    /// The call runs.
    pub fn allow() -> Self {
        Self::new(Permission::Allow, None)
    }

    /// The session pauses for the client. The reason code is `indeterminate`.
    pub fn ask() -> Self {
        Self::new(Permission::Ask, None)
    }

    /// The call does not run. The reason code is `high_risk`.
    pub fn deny() -> Self {
        Self::new(Permission::Deny, None)
    }

    /// Replaces the reason code. An allowed call shows none.
    #[must_use]
    pub fn with_reason_code(self, reason_code: impl Into<String>) -> Self {
        Self::new(self.permission, Some(reason_code.into()))
    }

    pub(crate) fn new(permission: Permission, reason_code: Option<String>) -> Self {
        Self { permission, reason_code }
    }

    pub(crate) fn hides_its_reason_code(&self) -> bool {
        self.reason_code.is_some() && self.reason_code().is_none()
    }

    pub(crate) fn reason_code(&self) -> Option<&str> {
        let default = match self.permission {
            Permission::Allow => return None,
            Permission::Ask => "indeterminate",
            Permission::Deny => "high_risk",
        };
        Some(self.reason_code.as_deref().unwrap_or(default))
    }
}

/// A verdict that a scenario fixes for one call.
pub(crate) type Pin = Shorthand<Permission, PinnedVerdict>;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub(crate) struct PinnedVerdict {
    verdict: Permission,
    reason_code: Option<String>,
}

impl From<Pin> for Verdict {
    fn from(pin: Pin) -> Self {
        let PinnedVerdict { verdict, reason_code } = pin.expand(|verdict| PinnedVerdict { verdict, reason_code: None });
        Self::new(verdict, reason_code)
    }
}

/// A verdict, with who gave it and why.
#[derive(Debug, Clone)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    pub why: String,
    /// The built-in rules gave it. The service's own judge is not public, and may differ.
    pub is_a_guess: bool,
}

impl Judgement {
    pub fn new(verdict: Verdict, why: impl Into<String>) -> Self {
        Self { verdict, why: why.into(), is_a_guess: false }
    }
}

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
