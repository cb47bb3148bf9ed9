//! Agents as the API shows them, and the copies that sessions and threads keep.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::config::{AgentConfig, ExecutionIdentity, Skill};
use super::model::Model;
use super::multiagent::{ADVISOR_NAME, Multiagent};
use super::reference::AgentReference;
use super::tools::{McpServer, Tool, misconfigured};
use crate::api::record::{Metadata, Record, Resource};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};
use crate::wire::time::Timestamp;

#[derive(Debug, Clone, PartialEq)]
pub struct Agent {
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

// The fields are in the service's order, which spares a create the sorting. That is worth over a tenth of its time.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AgentRecord")]
pub struct AgentView<'a> {
    archived_at: Option<Timestamp>,
    created_at: Timestamp,
    description: Option<&'a str>,
    execution_identity: &'a ExecutionIdentity,
    id: Id,
    mcp_servers: &'a [McpServer],
    metadata: &'a Metadata,
    model: &'a Model,
    multiagent: Option<&'a Multiagent<AgentReference>>,
    name: &'a str,
    skills: &'a [Skill],
    system: Option<&'a str>,
    tools: &'a [Tool],
    #[serde(rename = "type")]
    kind: &'static str,
    updated_at: Timestamp,
    version: i64,
}

impl Record<Agent> {
    pub fn view(&self) -> AgentView<'_> {
        let Agent { config, multiagent, version } = &self.body;
        let AgentConfig { description, execution_identity, mcp_servers, model, name, skills, system, tools } =
            &**config;
        AgentView {
            archived_at: self.archived_at,
            created_at: self.created_at,
            description: description.as_deref(),
            execution_identity,
            id: self.id,
            mcp_servers,
            metadata: &self.metadata,
            model,
            multiagent: multiagent.as_deref(),
            name,
            skills,
            system: system.as_deref(),
            tools,
            kind: Agent::TYPE,
            updated_at: self.updated_at,
            version: *version,
        }
    }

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

    /// It has no tools.
    pub fn advisor(model_id: &str) -> Self {
        let mut config = AgentConfig::default();
        config.model.id = model_id.into();
        Self::inline(ADVISOR_NAME, &config)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct SessionAgent {
    #[serde(flatten)]
    pub primary: ThreadAgent,
    pub multiagent: Option<Box<Multiagent<ThreadAgent>>>,
}

impl SessionAgent {
    /// Gives each member of the roster its configuration. `find` is asked for all but the agent itself.
    pub fn new(
        primary: ThreadAgent,
        roster: Option<&Multiagent<AgentReference>>,
        find: impl Fn(AgentReference) -> ApiResult<Arc<AgentConfig>>,
    ) -> ApiResult<Self> {
        let Some(roster) = roster else { return Ok(Self { primary, multiagent: None }) };
        let multiagent = roster.try_map(|member| {
            if Some(member.id) == primary.id {
                return Ok(primary.clone());
            }
            Ok(ThreadAgent::saved(*member, find(*member)?))
        })?;
        Ok(Self { primary, multiagent: Some(Box::new(multiagent)) })
    }

    /// The saved agents that it can start, which may include itself.
    pub fn members(&self) -> Vec<&ThreadAgent> {
        self.multiagent.as_ref().map_or_else(Vec::new, |roster| roster.members())
    }
}
