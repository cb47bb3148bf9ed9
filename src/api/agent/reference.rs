//! One version of an agent, by its id.

use schemars::JsonSchema;
use serde::Serialize;

use crate::wire::id::Id;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct AgentReference {
    pub id: Id,
    #[serde(rename = "type")]
    kind: &'static str,
    pub version: i64,
}

impl AgentReference {
    pub fn new(id: Id, version: i64) -> Self {
        Self { id, kind: "agent", version }
    }
}
