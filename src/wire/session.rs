//! Sessions and their threads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agent::{ConfigChanges, SessionAgent, Skill, ThreadAgent};
use super::id::{self, Id};
use super::input::InitialInput;
use super::model::{ModelParam, Switch};
use super::mount::{Mount, MountParams};
use super::record::{Metadata, MetadataPatch, Record, Resource};
use super::shapes::{Patch, Shorthand, tagged};
use super::time::Timestamp;
use super::tools::{McpServer, ToolParams};
use super::usage::{Budget, Usage};

#[derive(Deserialize, JsonSchema)]
pub struct SessionCreate {
    pub agent: Shorthand<String, AgentChoice>,
    pub environment_id: String,
    pub async_tools: Option<Switch>,
    pub budget: Option<Budget>,
    #[serde(default)]
    pub initial_events: Vec<InitialInput>,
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

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Idle,
    Running,
    Rescheduling,
    Terminated,
}

/// What a client sets on a session.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct SessionSpec {
    pub agent: SessionAgent,
    pub async_tools: Switch,
    pub budget: Option<Budget>,
    pub environment_id: Id,
    pub resources: Vec<Mount>,
    pub title: Option<String>,
    pub vault_ids: Vec<Id>,
}

impl Resource for SessionSpec {
    const TYPE: &'static str = "session";
    const PREFIX: &'static str = id::SESSION;
    const NOUN: &'static str = "Session";
}

#[derive(Serialize, JsonSchema)]
pub struct SessionView<'a> {
    #[serde(flatten)]
    pub record: &'a Record<SessionSpec>,
    pub outcome_evaluations: &'a [OutcomeEvaluation],
    pub stats: Stats,
    pub status: Status,
    pub usage: Usage,
}

#[derive(Serialize, JsonSchema)]
pub struct Stats {
    pub active_seconds: f64,
    pub duration_seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup_seconds: Option<f64>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct OutcomeEvaluation {
    pub completed_at: Option<Timestamp>,
    pub description: String,
    pub explanation: Option<String>,
    pub iteration: u32,
    pub outcome_id: Id,
    pub result: &'static str,
    #[serde(rename = "type")]
    pub kind: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct ThreadView<'a> {
    pub agent: &'a ThreadAgent,
    pub archived_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub id: Id,
    pub parent_thread_id: Option<Id>,
    pub session_id: Id,
    pub stats: Option<Stats>,
    pub status: Status,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub updated_at: Timestamp,
    pub usage: Option<Usage>,
    pub workflow_run_id: Option<Id>,
}

impl Resource for ThreadView<'_> {
    const TYPE: &'static str = "session_thread";
    const PREFIX: &'static str = id::THREAD;
    const NOUN: &'static str = "Thread";
}
