//! What a judge is asked.

use serde_json::Value;

use super::intent::Intent;

pub struct Question<'a> {
    pub tool: &'a str,
    /// A custom tool may share its name with a built-in one.
    pub is_builtin: bool,
    pub input: &'a Value,
    pub intent: &'a Intent,
}
