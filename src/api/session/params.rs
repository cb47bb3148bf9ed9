//! The bodies that create and update a session.

use schemars::JsonSchema;
use serde::Deserialize;

use super::client_event::InitialEvent;
use super::mount::MountParams;
use super::usage::Budget;
use crate::api::agent::model::{ModelParam, Switch};
use crate::api::agent::tools::{McpServer, ToolParams};
use crate::api::agent::{ConfigChanges, Skill};
use crate::api::record::{Metadata, MetadataPatch};
use crate::wire::shapes::{Patch, Shorthand, tagged};

#[derive(Deserialize, JsonSchema)]
pub struct SessionCreate {
    pub agent: Shorthand<String, AgentChoice>,
    pub environment_id: String,
    pub async_tools: Option<Switch>,
    pub budget: Option<Budget>,
    #[serde(default)]
    pub initial_events: Vec<InitialEvent>,
    #[serde(default)]
    pub metadata: Metadata,
    #[serde(default)]
    pub resources: Vec<MountParams>,
    pub title: Option<String>,
    #[serde(default)]
    pub vault_ids: Vec<String>,
}

tagged!(
    pub enum AgentChoice {
        Agent { id: String, version: Option<i64> },
        AgentWithOverrides(Box<Overrides>),
    }
);

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Overrides {
    id: String,
    version: Option<i64>,
    #[serde(default)]
    mcp_servers: Patch<Vec<McpServer>>,
    #[serde(default)]
    model: Patch<ModelParam>,
    #[serde(default)]
    skills: Patch<Vec<Skill>>,
    #[serde(default)]
    system: Patch<String>,
    #[serde(default)]
    tools: Patch<Vec<ToolParams>>,
}

impl AgentChoice {
    pub fn into_parts(self) -> (String, Option<i64>, Option<ConfigChanges>) {
        match self {
            Self::Agent { id, version } => (id, version, None),
            Self::AgentWithOverrides(overrides) => {
                let Overrides { id, version, mcp_servers, model, skills, system, tools } = *overrides;
                (id, version, Some(ConfigChanges { mcp_servers, model, skills, system, tools, ..Default::default() }))
            }
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SessionUpdate {
    pub agent: Option<ToolsUpdate>,
    pub budget: Patch<Budget>,
    pub metadata: Option<MetadataPatch>,
    pub title: Patch<String>,
    pub vault_ids: Option<Vec<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolsUpdate {
    pub mcp_servers: Patch<Vec<McpServer>>,
    pub tools: Patch<Vec<ToolParams>>,
}
