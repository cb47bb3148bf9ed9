//! Deployments and runs as stored resources. `workspace::deployments` runs them.

use super::collection::{Collection, Shown, plain_items};
use super::state::Resources;
use super::stored;
use super::stored::{Stored, webhook_for};
use crate::api::deployment::{Deployment, DeploymentRun, PausedReason};
use crate::api::record::Record;
use crate::api::webhook::ResourceChange;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::json::Json;

impl Stored for Record<Deployment> {
    type Parent<'a> = ();

    fn collection(resources: &mut Resources, (): ()) -> ApiResult<&mut Collection<Self>> {
        Ok(&mut resources.deployments)
    }

    /// Documented: an archived deployment reads as active.
    fn after_archive(resources: &mut Resources, id: Id) {
        if let Ok(deployment) = resources.deployments.get_mut(id.as_str()) {
            deployment.body.paused_reason = None;
        }
    }
}

plain_items!(DeploymentRun);

impl Shown for DeploymentRun {
    type View = Self;

    fn json(&self) -> Json<Self> {
        Json::of(self)
    }
}

pub(super) fn archive_those_of_agent(resources: &mut Resources, agent: Id) {
    let of_agent = resources.deployments.items().filter(|deployment| deployment.body.agent.id == agent);
    for id in of_agent.map(|deployment| deployment.id).collect::<Vec<_>>() {
        stored::archive::<Record<Deployment>>(resources, (), id.as_str()).ok();
    }
}

/// `None` unpauses it. Says whether its status has changed.
pub fn set_paused(resources: &mut Resources, id: &str, reason: Option<PausedReason>) -> ApiResult<bool> {
    let deployment = resources.deployments.get_mut(id)?;
    let revised = deployment.revised(resources.clock.now(), None, |deployment| {
        deployment.paused_reason = reason;
        Ok(())
    })?;
    let Some(revised) = revised else { return Ok(false) };
    let has_new_status = revised.body.status() != deployment.body.status();
    *deployment = revised;
    if has_new_status {
        let change = if reason.is_some() { ResourceChange::Paused } else { ResourceChange::Unpaused };
        resources.unsent_webhooks.extend(webhook_for(deployment, change));
    }
    Ok(has_new_status)
}
