//! The calls that a client must not allow in a run, because it has refused them in another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::findings::{AskedCall, Finding, FindingRule};
use crate::wire::redact::{json_excerpt, redact_for_a_file};

const DECIDE_ALIKE: &str = "Put every call through the same check, also one that you find in the history or answer \
    after an error. When in doubt, deny.";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RefusedCall {
    pub tool: String,
    pub input: Value,
    /// What to report in place of `approval_changed`.
    #[serde(skip)]
    pub finding: Option<Finding>,
}

impl RefusedCall {
    pub fn of(asked: &AskedCall) -> Self {
        Self { tool: asked.tool.clone(), input: asked.input.value(), finding: None }
    }

    /// `None` unless the client has allowed this call.
    pub fn finding_about(&self, asked: &AskedCall) -> Option<Finding> {
        if !asked.is_allowed() || asked.tool != self.tool {
            return None;
        }
        // A saved case has lost its secrets.
        let (input, mut as_saved) = (asked.input.value(), asked.input.value());
        redact_for_a_file([&mut as_saved]);
        (self.input == input || self.input == as_saved).then(|| {
            let (tool, input) = (&self.tool, json_excerpt(input, 200));
            let message =
                format!("The client allowed the {tool} call {input}, which it denies when nothing goes wrong.");
            self.finding.clone().unwrap_or(Finding::new(FindingRule::ApprovalChanged, message).with_fix(DECIDE_ALIKE))
        })
    }
}
