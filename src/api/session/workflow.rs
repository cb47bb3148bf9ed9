//! What the events of a workflow run hold.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::id::{Id, Prefix};

pub const RUN_PREFIX: Prefix = Prefix::new("wrun");
pub const PHASE_PREFIX: Prefix = Prefix::new("wrph");

#[derive(Serialize, JsonSchema)]
pub struct DeclaredPhase<'a> {
    pub id: Id,
    pub name: &'a str,
    pub description: Option<&'a str>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WorkflowError {
    #[serde(rename = "type", default = "program_error")]
    kind: String,
    #[serde(default = "workflow_failed")]
    message: String,
}

fn program_error() -> String {
    "program_error".into()
}

fn workflow_failed() -> String {
    "The workflow failed.".into()
}

impl WorkflowError {
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into() }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum WorkflowResult {
    Completed,
    Stopped,
    Error { error: WorkflowError },
}

impl WorkflowResult {
    pub fn error(kind: &str, message: impl Into<String>) -> Self {
        Self::Error { error: WorkflowError::new(kind, message) }
    }
}
