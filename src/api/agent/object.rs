//! Agents as the API shows them, and the copies that sessions and threads keep.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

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

/// An agent with its keys in the service's order. Sorting them at each request would take an eighth of a create.
pub struct InKeyOrder<'a>(pub &'a Record<Agent>);

impl Serialize for InKeyOrder<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (record, Agent { config, multiagent, version }) = (self.0, &self.0.body);
        let AgentConfig { description, execution_identity, mcp_servers, model, name, skills, system, tools } =
            &**config;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("archived_at", &record.archived_at)?;
        map.serialize_entry("created_at", &record.created_at)?;
        map.serialize_entry("description", description)?;
        map.serialize_entry("execution_identity", execution_identity)?;
        map.serialize_entry("id", &record.id)?;
        map.serialize_entry("mcp_servers", mcp_servers)?;
        map.serialize_entry("metadata", &record.metadata)?;
        map.serialize_entry("model", model)?;
        map.serialize_entry("multiagent", multiagent)?;
        map.serialize_entry("name", name)?;
        map.serialize_entry("skills", skills)?;
        map.serialize_entry("system", system)?;
        map.serialize_entry("tools", tools)?;
        map.serialize_entry("type", Agent::TYPE)?;
        map.serialize_entry("updated_at", &record.updated_at)?;
        map.serialize_entry("version", version)?;
        map.end()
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
