//! A deployment as it is stored and shown, and the session that it asks for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::run::RunErrorKind;
use super::schedule::{Schedule, ScheduleView};
use crate::api::agent::AgentReference;
use crate::api::agent::model::Switch;
use crate::api::record::{Metadata, Record, Resource};
use crate::api::session::client_event::{ClientEvent, OutcomeDefinition};
use crate::api::session::content::{MessageBlock, TextBlock};
use crate::api::session::mount::MountParams;
use crate::api::session::usage::Budget;
use crate::api::session::{AgentChoice, SessionCreate, check_initial_events};
use crate::wire::check;
use crate::wire::error::ApiResult;
use crate::wire::id::{Id, Prefix};
use crate::wire::shapes::{Shorthand, tagged};
use crate::wire::time::Timestamp;

tagged!(
    /// Unlike a session's initial events, these may hold a system message.
    #[derive(Serialize)]
    pub enum DeploymentEvent {
        #[serde(rename = "user.message")]
        Message { content: Vec<MessageBlock> },
        #[serde(rename = "user.define_outcome")]
        DefineOutcome(OutcomeDefinition),
        #[serde(rename = "system.message")]
        System { content: Vec<TextBlock> },
    }
);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeploymentStatus {
    Active,
    Paused,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PausedReason {
    Manual,
    Error { error: PausingError },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct PausingError {
    #[serde(rename = "type")]
    kind: RunErrorKind,
}

impl From<RunErrorKind> for PausedReason {
    fn from(kind: RunErrorKind) -> Self {
        Self::Error { error: PausingError { kind } }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Deployment {
    pub agent: AgentReference,
    pub async_tools: Switch,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    pub(super) description: Option<String>,
    pub environment_id: Id,
    pub(super) initial_events: Vec<DeploymentEvent>,
    pub name: String,
    pub paused_reason: Option<PausedReason>,
    pub resources: Vec<MountParams>,
    pub vault_ids: Vec<Id>,
    #[serde(skip)]
    pub schedule: Option<Schedule>,
    /// When its last scheduled run started.
    #[serde(skip)]
    pub last_run_at: Option<Timestamp>,
}

impl Resource for Deployment {
    const TYPE: &'static str = "deployment";
    const PREFIX: Prefix = Prefix::new("depl");
    const NOUN: &'static str = "Deployment";
}

impl Deployment {
    pub fn status(&self) -> DeploymentStatus {
        if self.paused_reason.is_some() { DeploymentStatus::Paused } else { DeploymentStatus::Active }
    }

    pub fn agent_choice(&self) -> AgentChoice {
        AgentChoice::Agent { id: self.agent.id.to_string(), version: Some(self.agent.version) }
    }

    pub fn events(&self) -> Vec<ClientEvent> {
        let as_sent = |event| match event {
            DeploymentEvent::Message { content } => ClientEvent::Message { content },
            DeploymentEvent::DefineOutcome(definition) => ClientEvent::DefineOutcome(definition),
            DeploymentEvent::System { content } => ClientEvent::System { content },
        };
        self.initial_events.iter().cloned().map(as_sent).collect()
    }

    /// The rules that need no other resource.
    pub(super) fn check(&self) -> ApiResult<()> {
        check::length("name", &self.name, 1, usize::MAX)?;
        check::count("resources", self.resources.len(), 0, 500)?;
        check::count("vault_ids", self.vault_ids.len(), 0, 50)?;
        check_initial_events(&self.events())?;
        self.budget.as_ref().map_or(Ok(()), Budget::check)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct DeploymentView<'a> {
    #[serde(flatten)]
    record: &'a Record<Deployment>,
    schedule: Option<ScheduleView<'a>>,
    status: DeploymentStatus,
}

impl Record<Deployment> {
    pub fn view(&self, now: Timestamp) -> DeploymentView<'_> {
        let now = (!self.is_archived()).then_some(now);
        let schedule = self.body.schedule.as_ref().map(|schedule| schedule.view(self.body.last_run_at, now));
        DeploymentView { record: self, schedule, status: self.body.status() }
    }

    /// `None` unless it fires by itself now.
    pub fn active_schedule(&self) -> Option<&Schedule> {
        self.body.schedule.as_ref().filter(|_| !self.is_archived() && self.body.paused_reason.is_none())
    }

    /// Without its events. Observed: the session has the deployment's name, and not its metadata.
    pub fn session_create(&self) -> SessionCreate {
        let deployment = &self.body;
        SessionCreate {
            agent: Shorthand::Full(deployment.agent_choice()),
            environment_id: deployment.environment_id.to_string(),
            async_tools: Some(deployment.async_tools),
            budget: deployment.budget.clone(),
            initial_events: Vec::new(),
            metadata: Metadata::new(),
            resources: deployment.resources.clone(),
            title: Some(deployment.name.clone()),
            vault_ids: deployment.vault_ids.iter().map(Id::to_string).collect(),
            deployment_id: Some(self.id),
        }
    }
}
