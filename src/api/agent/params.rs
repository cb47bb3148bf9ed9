//! The bodies that create and update an agent.

use schemars::JsonSchema;
use serde::Deserialize;

use super::config::{AgentConfig, ConfigChanges, ExecutionIdentity, Skill};
use super::model::ModelParam;
use super::multiagent::MultiagentParams;
use super::tools::{McpServer, ToolParams};
use crate::api::record::{Metadata, MetadataPatch};
use crate::wire::error::ApiResult;
use crate::wire::shapes::Patch;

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
