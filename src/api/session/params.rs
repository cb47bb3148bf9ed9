//! The bodies that create and update a session.

use schemars::JsonSchema;
use serde::Deserialize;

use super::client_event::{ClientEvent, InitialEvent, check_events};
use super::mount::MountParams;
use super::usage::Budget;
use crate::api::agent::model::{ModelParam, Switch};
use crate::api::agent::tools::{McpServer, ToolParams};
use crate::api::agent::{ConfigChanges, Skill};
use crate::api::record::{Metadata, MetadataPatch};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::shapes::{Patch, Shorthand, tagged};

const MAX_FILE_DOCUMENTS: usize = 100;

#[derive(Deserialize, JsonSchema)]
pub struct SessionCreate {
    pub agent: Shorthand<String, AgentChoice>,
    pub environment_id: String,
    pub async_tools: Option<Switch>,
    pub budget: Option<Budget>,
    #[serde(default)]
    pub(in crate::api) initial_events: Vec<InitialEvent>,
    #[serde(default)]
    pub metadata: Metadata,
    #[serde(default)]
    pub resources: Vec<MountParams>,
    pub title: Option<String>,
    #[serde(default)]
    pub vault_ids: Vec<String>,
    #[serde(skip)]
    pub deployment_id: Option<Id>,
}

impl SessionCreate {
    /// Checks them as far as that needs no session.
    pub fn take_initial_events(&mut self) -> ApiResult<Vec<ClientEvent>> {
        let events: Vec<ClientEvent> = self.initial_events.drain(..).map(ClientEvent::from).collect();
        if !events.is_empty() {
            check_initial_events(&events)?;
        }
        Ok(events)
    }
}

pub fn check_initial_events(events: &[ClientEvent]) -> ApiResult<()> {
    check::count("initial_events", events.len(), 1, 50)?;
    check_events("initial_events", events)?;
    if events.iter().filter(|event| matches!(event, ClientEvent::DefineOutcome(_))).count() > 1 {
        return Err(ApiError::field("initial_events", "may hold at most one user.define_outcome"));
    }
    let documents: usize = events.iter().map(ClientEvent::file_documents).sum();
    ensure(documents <= MAX_FILE_DOCUMENTS, || {
        ApiError::field("initial_events", format_args!("may hold at most {MAX_FILE_DOCUMENTS} documents from files"))
    })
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
