//! One consultation of the agent's advisor.

use schemars::JsonSchema;
use serde::Deserialize;

use super::words::Words;
use crate::api::session::usage::Tokens;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Consultation {
    /// A string arrives as one `redacted` block if the advisor's model hides its advice. A list arrives as it is.
    pub advice: Option<Words>,
    /// The advice arrives only after the advisor's thread has terminated.
    pub late: bool,
    /// The advisor's request fails, and the turn goes on without advice.
    pub fails: bool,
    /// Keeps the advisor's request open until it is released or interrupted.
    pub hold: bool,
    pub usage: Option<Tokens>,
}
