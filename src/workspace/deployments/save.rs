//! Creating, updating and pausing a deployment.

use super::obstacles::find_obstacles;
use super::timers::set_timer;
use crate::api::agent::model::Switch;
use crate::api::deployment::{Deployment, DeploymentCreate, DeploymentUpdate, PausedReason};
use crate::api::record::{Record, Stamp};
use crate::api::session::fit;
use crate::api::webhook::ResourceChange;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::workspace::resources::stored::webhook_for;
use crate::workspace::resources::{Resources, agents, deployments};
use crate::workspace::sessions::mounts::NewMounts;
use crate::workspace::state::Workspace;

const MAX_SCHEDULED: usize = 1000;

pub fn create(workspace: &mut Workspace, create: DeploymentCreate) -> ApiResult<Record<Deployment>> {
    let resources = &mut workspace.resources;
    let Stamp { id, created_at } = resources.new_stamp::<Deployment>();
    let find_agent = |id: &str, version| Ok(agents::find_version(resources, id, version)?.reference());
    let (deployment, metadata) = create.into_parts(&find_agent, created_at)?;
    let record = Record::new(id, created_at, metadata, deployment)?;
    let warnings = review(resources, &record, None)?;
    resources.warnings.extend(warnings);
    resources.deployments.insert(record.clone());
    resources.unsent_webhooks.extend(webhook_for(&record, ResourceChange::Created));
    set_timer(workspace, id);
    Ok(record)
}

pub fn update(workspace: &mut Workspace, id: &str, mut update: DeploymentUpdate) -> ApiResult<Record<Deployment>> {
    let resources = &mut workspace.resources;
    let (old, now) = (resources.deployments.get(id)?.clone(), workspace.clock.now());
    let find_agent = |id: &str, version| Ok(agents::find_version(resources, id, version)?.reference());
    let revised = old.revised(now, update.metadata.take(), |deployment| update.apply(deployment, &find_agent, now))?;
    let Some(new) = revised else { return Ok(old) };
    let warnings = review(resources, &new, Some(&old.body))?;
    resources.warnings.extend(warnings);
    resources.deployments.edit(id, |stored| {
        *stored = new.clone();
        Ok(())
    })?;
    resources.unsent_webhooks.extend(webhook_for(&new, ResourceChange::Updated));
    // A run whose time has come, and that is only late, must not be lost.
    if new.body.schedule != old.body.schedule {
        set_timer(workspace, new.id);
    }
    Ok(new)
}

/// `None` unpauses it. What was missed meanwhile is not made up.
pub fn set_paused(workspace: &mut Workspace, id: &str, reason: Option<PausedReason>) -> ApiResult<Record<Deployment>> {
    let resources = &mut workspace.resources;
    if deployments::set_paused(resources, id, reason)? {
        let id = resources.deployments.current_id(id)?;
        set_timer(workspace, id);
    }
    workspace.resources.deployments.get(id).cloned()
}

/// What was wrong before does not stand in the way of an update, so that a deployment can be mended step by step.
fn review(resources: &mut Resources, record: &Record<Deployment>, old: Option<&Deployment>) -> ApiResult<Vec<String>> {
    let (new, mut warnings) = (&record.body, Vec::new());
    let known = old.map(|old| find_obstacles(resources, old)).unwrap_or_default();
    for obstacle in find_obstacles(resources, new) {
        if known.iter().any(|known| known.error.message == obstacle.error.message) {
            continue;
        }
        ensure(obstacle.is_indirect, || obstacle.error.clone())?;
        warnings.push(format!("Each run of the deployment will fail: {}", obstacle.error));
    }
    if new.async_tools == Switch::Enabled {
        let (agent, _) = agents::copy_for_session(resources, new.agent_choice())?;
        fit::check_async_tools(&agent.primary.config, &mut warnings)?;
    }
    if old.is_none_or(|old| old.resources != new.resources) {
        // They are resolved only to be checked, and nothing is stored.
        let mut mounts = NewMounts::of_session(record.id, resources);
        mounts.resolve_all(new.resources.clone())?;
        warnings.append(&mut mounts.warnings);
    }
    if new.schedule.is_some() && old.is_none_or(|old| old.schedule.is_none()) {
        let scheduled =
            resources.deployments.items().filter(|other| other.body.schedule.is_some() && !other.is_archived());
        ensure(scheduled.count() < MAX_SCHEDULED, || {
            ApiError::field("schedule", format_args!("at most {MAX_SCHEDULED} deployments may have one"))
        })?;
    }
    Ok(warnings)
}
