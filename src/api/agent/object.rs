//! Agents as the API shows them, and the copies that sessions and threads keep.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::config::AgentConfig;
use super::multiagent::Multiagent;
use super::reference::AgentReference;
use super::tools::misconfigured;
use crate::api::record::{Record, Resource};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Agent {
    #[serde(flatten)]
    pub config: Arc<AgentConfig>,
    pub multiagent: Option<Box<Multiagent<AgentReference>>>,
    pub version: i64,
}

impl Resource for Agent {
    const TYPE: &'static str = "agent";
    const PREFIX: Prefix = Prefix::new("agent");
    const NOUN: &'static str = "Agent";

    fn not_found(_: &str) -> ApiError {
        ApiError::new(404, "Agent not found.")
    }

    fn malformed(_: &str) -> ApiError {
        ApiError::invalid("Invalid agent ID.").hint("an agent id is agent_01 and 22 base58 characters")
    }
}

impl Record<Agent> {
    pub fn reference(&self) -> AgentReference {
        AgentReference::new(self.id, self.body.version)
    }

    pub fn as_subagent(&self) -> ApiResult<AgentReference> {
        let id = self.id;
        ensure(self.archived_at.is_none(), || misconfigured(format_args!("subagent {id} is archived")))?;
        ensure(self.body.multiagent.is_none(), || {
            misconfigured(format_args!("subagent {id} has its own subagents; maximum depth is 1"))
        })?;
        Ok(self.reference())
    }
}

/// The agent that one thread runs.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ThreadAgent {
    #[serde(flatten)]
    pub config: Arc<AgentConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Id>,
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
}

impl ThreadAgent {
    pub fn saved(reference: AgentReference, config: Arc<AgentConfig>) -> Self {
        Self { config, id: Some(reference.id), kind: Agent::TYPE, version: Some(reference.version) }
    }

    /// An agent that its parent defines on the spot. A guess: it has the parent's model and tools.
    pub fn inline(name: &str, parent: &AgentConfig) -> Self {
        let config = AgentConfig { name: name.into(), description: None, system: None, ..parent.clone() };
        Self { config: Arc::new(config), id: None, kind: "inline", version: None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct SessionAgent {
    #[serde(flatten)]
    pub primary: ThreadAgent,
    pub multiagent: Option<Box<Multiagent<ThreadAgent>>>,
}
