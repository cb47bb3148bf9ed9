//! Agents, and the copies of them that sessions and threads keep.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::check;
use super::error::{ApiError, ApiResult, ensure};
use super::id::{self, Id};
use super::model::{Model, ModelParam};
use super::multiagent::{Multiagent, MultiagentParams};
use super::record::{Metadata, MetadataPatch, Record, Resource};
use super::shapes::{Patch, tagged};
use super::tools::{McpServer, Tool, ToolParams, check_servers, misconfigured, resolve_tools};

tagged!(
    #[derive(Serialize)]
    pub enum ExecutionIdentity {
        ServiceAccount,
        AwsRole { role_arn: String },
    }
);

tagged!(
    #[derive(Serialize)]
    pub enum Skill {
        Anthropic { skill_id: String, version: Option<String> },
        Custom { skill_id: String, version: Option<String> },
    }
);

#[derive(Deserialize, JsonSchema)]
pub struct AgentCreate {
    model: ModelParam,
    name: String,
    description: Option<String>,
    execution_identity: Option<ExecutionIdentity>,
    #[serde(default)]
    mcp_servers: Vec<McpServer>,
    #[serde(default)]
    metadata: Metadata,
    multiagent: Option<MultiagentParams>,
    #[serde(default)]
    skills: Vec<Skill>,
    system: Option<String>,
    #[serde(default)]
    tools: Vec<ToolParams>,
}

impl AgentCreate {
    pub fn into_parts(self) -> ApiResult<(AgentConfig, Option<MultiagentParams>, Metadata)> {
        let changes = ConfigChanges {
            description: self.description.into(),
            execution_identity: self.execution_identity.into(),
            mcp_servers: Patch::Set(self.mcp_servers),
            model: Patch::Set(self.model),
            name: Patch::Set(self.name),
            skills: Patch::Set(self.skills),
            system: self.system.into(),
            tools: Patch::Set(self.tools),
        };
        Ok((AgentConfig::default().changed(changes)?, self.multiagent, self.metadata))
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentUpdate {
    description: Patch<String>,
    execution_identity: Patch<ExecutionIdentity>,
    mcp_servers: Patch<Vec<McpServer>>,
    pub metadata: Option<MetadataPatch>,
    model: Patch<ModelParam>,
    multiagent: Patch<MultiagentParams>,
    name: Patch<String>,
    skills: Patch<Vec<Skill>>,
    system: Patch<String>,
    tools: Patch<Vec<ToolParams>>,
    pub version: Option<i64>,
}

impl AgentUpdate {
    pub fn into_parts(self) -> (ConfigChanges, Patch<MultiagentParams>, Option<MetadataPatch>) {
        let Self { description, execution_identity, mcp_servers, model, name, skills, system, tools, .. } = self;
        let changes =
            ConfigChanges { description, execution_identity, mcp_servers, model, name, skills, system, tools };
        (changes, self.multiagent, self.metadata)
    }
}

/// What a create, an update, a session's overrides or a session's update does to a configuration.
#[derive(Default)]
pub struct ConfigChanges {
    pub description: Patch<String>,
    pub execution_identity: Patch<ExecutionIdentity>,
    pub mcp_servers: Patch<Vec<McpServer>>,
    pub model: Patch<ModelParam>,
    pub name: Patch<String>,
    pub skills: Patch<Vec<Skill>>,
    pub system: Patch<String>,
    pub tools: Patch<Vec<ToolParams>>,
}

/// The part of an agent that sessions and threads copy.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct AgentConfig {
    description: Option<String>,
    execution_identity: ExecutionIdentity,
    pub mcp_servers: Vec<McpServer>,
    pub model: Model,
    pub name: String,
    pub skills: Vec<Skill>,
    system: Option<String>,
    pub tools: Vec<Tool>,
}

impl Default for AgentConfig {
    fn default() -> Self {
        Self {
            description: None,
            execution_identity: ExecutionIdentity::ServiceAccount,
            mcp_servers: Vec::new(),
            model: Model::default(),
            name: String::new(),
            skills: Vec::new(),
            system: None,
            tools: Vec::new(),
        }
    }
}

impl AgentConfig {
    pub fn changed(mut self, changes: ConfigChanges) -> ApiResult<Self> {
        match changes.model {
            Patch::Keep => {}
            Patch::Clear => return Err(ApiError::field("model", "cannot be cleared").code("agent_model_required")),
            Patch::Set(model) => self.model = self.model.replaced(model)?,
        }
        if let Some(name) = changes.name.replacement() {
            check::length("name", &name, 1, 256)?;
            self.name = name;
        }
        for (field, patch, text, max) in [
            ("description", changes.description, &mut self.description, 2048),
            ("system", changes.system, &mut self.system, 100_000),
        ] {
            if let Some(new) = patch.replacement() {
                check::length(field, &new, 0, max)?;
                *text = Some(new).filter(|new| !new.is_empty());
            }
        }
        match changes.execution_identity {
            Patch::Keep => {}
            Patch::Clear => self.execution_identity = ExecutionIdentity::ServiceAccount,
            Patch::Set(identity) => self.execution_identity = identity,
        }
        if let ExecutionIdentity::AwsRole { role_arn } = &self.execution_identity {
            check::length("execution_identity.role_arn", role_arn, 1, 2048)?;
        }
        if let Some(skills) = changes.skills.replacement() {
            self.skills = resolve_skills(skills)?;
        }
        if let Some(tools) = changes.tools.replacement() {
            self.tools = resolve_tools(tools)?;
        }
        if let Some(servers) = changes.mcp_servers.replacement() {
            self.mcp_servers = servers;
        }
        check_servers(&self.mcp_servers, &self.tools)?;
        Ok(self)
    }

    /// As [`Self::changed`], for one session.
    pub fn overridden(&self, changes: ConfigChanges) -> ApiResult<Self> {
        let changed = self.clone().changed(changes).map_err(|error| error.under("agent"))?;
        let cleared_tools = changed.tools.is_empty() && !self.tools.is_empty();
        ensure(!cleared_tools || changed.skills.is_empty(), || {
            ApiError::field("agent.tools", "cannot be cleared while the agent has skills")
        })?;
        Ok(changed)
    }
}

fn resolve_skills(mut skills: Vec<Skill>) -> ApiResult<Vec<Skill>> {
    for (index, skill) in skills.iter_mut().enumerate() {
        let (Skill::Anthropic { skill_id, version } | Skill::Custom { skill_id, version }) = skill;
        check::present(format_args!("skills.{index}.skill_id"), skill_id.is_empty())?;
        version.get_or_insert_with(|| "latest".into());
    }
    Ok(skills)
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Agent {
    #[serde(flatten)]
    pub config: Arc<AgentConfig>,
    pub multiagent: Option<Box<Multiagent<AgentReference>>>,
    pub version: i64,
}

impl Resource for Agent {
    const TYPE: &'static str = "agent";
    const PREFIX: &'static str = id::AGENT;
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

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct AgentReference {
    pub id: Id,
    #[serde(rename = "type")]
    kind: &'static str,
    pub version: i64,
}

impl AgentReference {
    pub fn new(id: Id, version: i64) -> Self {
        Self { id, kind: Agent::TYPE, version }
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
