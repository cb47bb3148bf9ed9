//! What the grader says of one iteration of an outcome.

use schemars::JsonSchema;
use serde::Deserialize;

use super::step::Steps;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Grade {
    pub result: GradeResult,
    pub explanation: Option<String>,
    /// What the agent does next. By default it says one thing more, but after `failed` nothing.
    pub steps: Option<Steps>,
    /// Keeps the grader at work until it is released or interrupted.
    #[serde(default)]
    pub hold: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GradeResult {
    Satisfied,
    /// At the outcome's last iteration, it becomes `max_iterations_reached`.
    NeedsRevision,
    MaxIterationsReached,
    Failed,
}
