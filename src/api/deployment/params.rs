//! The bodies that create and update a deployment.

use schemars::JsonSchema;
use serde::Deserialize;

use super::object::{Deployment, DeploymentEvent};
use super::schedule::{Schedule, ScheduleParams};
use crate::api::agent::AgentReference;
use crate::api::agent::model::Switch;
use crate::api::environment::Environment;
use crate::api::record::{Metadata, MetadataPatch, Resource};
use crate::api::session::mount::MountParams;
use crate::api::session::usage::Budget;
use crate::api::vault::Vault;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::shapes::{Patch, Shorthand, tagged};
use crate::wire::time::Timestamp;

/// Pins an agent's id to this version, or to the latest.
type FindAgent<'a> = &'a dyn Fn(&str, Option<i64>) -> ApiResult<AgentReference>;

tagged!(
    enum DeployedAgent {
        Agent { id: String, version: Option<i64> },
    }
);

#[derive(Deserialize, JsonSchema)]
pub struct DeploymentCreate {
    agent: Shorthand<String, DeployedAgent>,
    environment_id: String,
    initial_events: Vec<DeploymentEvent>,
    name: String,
    async_tools: Option<Switch>,
    budget: Option<Budget>,
    description: Option<String>,
    #[serde(default)]
    metadata: Metadata,
    #[serde(default)]
    resources: Vec<MountParams>,
    schedule: Option<ScheduleParams>,
    #[serde(default)]
    vault_ids: Vec<String>,
}

impl DeploymentCreate {
    pub fn into_parts(self, find_agent: FindAgent, now: Timestamp) -> ApiResult<(Deployment, Metadata)> {
        let deployment = Deployment {
            agent: pin(self.agent, find_agent)?,
            async_tools: self.async_tools.unwrap_or(Switch::Disabled),
            budget: self.budget,
            description: self.description.filter(|text| !text.is_empty()),
            environment_id: Environment::parse_id(&self.environment_id)?,
            initial_events: self.initial_events,
            name: self.name,
            paused_reason: None,
            resources: self.resources,
            vault_ids: parse_vault_ids(&self.vault_ids)?,
            schedule: self.schedule.map(|params| Schedule::new(params, now)).transpose()?,
            last_run_at: None,
        };
        deployment.check()?;
        Ok((deployment, self.metadata))
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeploymentUpdate {
    agent: Patch<Shorthand<String, DeployedAgent>>,
    async_tools: Patch<Switch>,
    budget: Patch<Budget>,
    description: Patch<String>,
    environment_id: Patch<String>,
    initial_events: Patch<Vec<DeploymentEvent>>,
    pub metadata: Option<MetadataPatch>,
    name: Patch<String>,
    resources: Patch<Vec<MountParams>>,
    schedule: Patch<ScheduleParams>,
    vault_ids: Patch<Vec<String>>,
}

impl DeploymentUpdate {
    pub fn apply(self, deployment: &mut Deployment, find_agent: FindAgent, now: Timestamp) -> ApiResult<()> {
        if let Some(agent) = self.agent.not_null("agent")? {
            deployment.agent = pin(agent, find_agent)?;
        }
        if let Some(switch) = self.async_tools.not_null("async_tools")? {
            deployment.async_tools = switch;
        }
        if let Some(id) = self.environment_id.not_null("environment_id")? {
            deployment.environment_id = Environment::parse_id(&id)?;
        }
        if let Some(events) = self.initial_events.not_null("initial_events")? {
            deployment.initial_events = events;
        }
        if let Some(name) = self.name.not_null("name")? {
            deployment.name = name;
        }
        if let Some(text) = self.description.replacement() {
            deployment.description = Some(text).filter(|text| !text.is_empty());
        }
        if let Some(resources) = self.resources.replacement() {
            deployment.resources = resources;
        }
        if let Some(ids) = self.vault_ids.replacement() {
            deployment.vault_ids = parse_vault_ids(&ids)?;
        }
        match self.schedule {
            Patch::Keep => {}
            Patch::Clear => deployment.schedule = None,
            Patch::Set(params) => deployment.schedule = Some(Schedule::new(params, now)?),
        }
        self.budget.apply(&mut deployment.budget);
        deployment.check()
    }
}

fn pin(agent: Shorthand<String, DeployedAgent>, find_agent: FindAgent) -> ApiResult<AgentReference> {
    let DeployedAgent::Agent { id, version } = agent.expand(|id| DeployedAgent::Agent { id, version: None });
    find_agent(&id, version)
}

fn parse_vault_ids(ids: &[String]) -> ApiResult<Vec<Id>> {
    ids.iter().map(|id| Vault::parse_id(id)).collect()
}
