//! Sessions and their threads, as the API shows them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::mount::{MemoryMount, Mount};
use super::usage::{Budget, Usage};
use crate::api::agent::model::Switch;
use crate::api::agent::multiagent::Member;
use crate::api::agent::{SessionAgent, ThreadAgent};
use crate::api::record::{Record, Resource};
use crate::wire::id::{Id, Prefix};
use crate::wire::time::Timestamp;

pub const OUTCOME_PREFIX: Prefix = Prefix::new("outc");

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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
    /// Observed: other sessions have no such key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deployment_id: Option<Id>,
    pub environment_id: Id,
    pub resources: Vec<Mount>,
    pub title: Option<String>,
    pub vault_ids: Vec<Id>,
}

impl SessionSpec {
    /// With nothing else set.
    pub fn new(agent: SessionAgent, environment_id: Id) -> Self {
        Self {
            agent,
            async_tools: Switch::Disabled,
            budget: None,
            deployment_id: None,
            environment_id,
            resources: Vec::new(),
            title: None,
            vault_ids: Vec::new(),
        }
    }

    pub fn memory_mounts(&self) -> impl Iterator<Item = &MemoryMount> {
        self.resources.iter().filter_map(Mount::as_memory)
    }
}

impl Resource for SessionSpec {
    const TYPE: &'static str = "session";
    const PREFIX: Prefix = Prefix::new("sesn");
    const NOUN: &'static str = "Session";
    const REPEATS_ID_WHEN_DELETED: bool = false;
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
    pub result: OutcomeResult,
    #[serde(rename = "type")]
    kind: &'static str,
}

impl OutcomeEvaluation {
    pub fn pending(outcome_id: Id, description: String) -> Self {
        let (result, kind) = (OutcomeResult::Pending, "outcome_evaluation");
        Self { completed_at: None, description, explanation: None, iteration: 0, outcome_id, result, kind }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutcomeResult {
    Pending,
    Running,
    Evaluating,
    NeedsRevision,
    Satisfied,
    MaxIterationsReached,
    Failed,
    Interrupted,
}

#[derive(Serialize, JsonSchema)]
pub struct ThreadView<'a> {
    pub agent: Member<&'a ThreadAgent>,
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
    const PREFIX: Prefix = Prefix::new("sthr");
    const NOUN: &'static str = "Thread";
}
