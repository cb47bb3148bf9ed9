//! Creating, updating and pausing a deployment.

use std::sync::Arc;

use super::obstacles::find_obstacles;
use super::timers::set_timer;
use crate::api::agent::model::Switch;
use crate::api::deployment::{Deployment, DeploymentCreate, DeploymentUpdate, PausedReason};
use crate::api::doubt::Doubts;
use crate::api::record::{Record, Stamp};
use crate::api::session::fit;
use crate::api::webhook::ResourceChange;
use crate::runtime::resources::stored::announce;
use crate::runtime::resources::{Resources, agents, deployments};
use crate::runtime::session::mounts::NewMounts;
use crate::runtime::workspace::Workspace;
use crate::wire::error::{ApiError, ApiResult, ensure};

const MAX_SCHEDULED: usize = 1000;

pub fn create(workspace: &Arc<Workspace>, create: DeploymentCreate) -> ApiResult<Record<Deployment>> {
    let resources = &mut *workspace.resources.lock();
    let Stamp { id, created_at } = resources.new_stamp::<Deployment>();
    let find_agent = |id: &str, version| Ok(agents::find_version(resources, id, version)?.reference());
    let (deployment, metadata) = create.into_parts(&find_agent, created_at)?;
    let record = Record::new(id, created_at, metadata, deployment)?;
    workspace.findings.add_doubts(review(resources, &record, None)?);
    resources.deployments.insert(record.clone());
    announce(&workspace.webhooks, &record, ResourceChange::Created);
    set_timer(workspace, resources, id);
    Ok(record)
}

pub fn update(workspace: &Arc<Workspace>, id: &str, mut update: DeploymentUpdate) -> ApiResult<Record<Deployment>> {
    let resources = &mut *workspace.resources.lock();
    let (old, now) = (resources.deployments.get(id)?.clone(), workspace.clock.now());
    let find_agent = |id: &str, version| Ok(agents::find_version(resources, id, version)?.reference());
    let revised = old.revised(now, update.metadata.take(), |deployment| update.apply(deployment, &find_agent, now))?;
    let Some(new) = revised else { return Ok(old) };
    workspace.findings.add_doubts(review(resources, &new, Some(&old.body))?);
    resources.deployments.edit(id, |stored| {
        *stored = new.clone();
        Ok(())
    })?;
    announce(&workspace.webhooks, &new, ResourceChange::Updated);
    // A run whose time has come, and that is only late, must not be lost.
    if new.body.schedule != old.body.schedule {
        set_timer(workspace, resources, new.id);
    }
    Ok(new)
}

/// `None` unpauses it. What was missed meanwhile is not made up.
pub fn set_paused(workspace: &Arc<Workspace>, id: &str, reason: Option<PausedReason>) -> ApiResult<Record<Deployment>> {
    let resources = &mut *workspace.resources.lock();
    if deployments::set_paused(resources, id, reason)? {
        let id = resources.deployments.current_id(id)?;
        set_timer(workspace, resources, id);
    }
    resources.deployments.get(id).cloned()
}

/// What was wrong before does not stand in the way of an update, so that a deployment can be mended step by step.
fn review(resources: &mut Resources, record: &Record<Deployment>, old: Option<&Deployment>) -> ApiResult<Doubts> {
    let (new, mut doubts) = (&record.body, Doubts::new());
    let known = old.map(|old| find_obstacles(resources, old)).unwrap_or_default();
    for obstacle in find_obstacles(resources, new) {
        if known.iter().any(|known| known.error.message == obstacle.error.message) {
            continue;
        }
        ensure(obstacle.is_indirect, || obstacle.error.clone())?;
        doubts.push(format!("Each run of the deployment will fail: {}", obstacle.error));
    }
    if new.async_tools == Switch::Enabled {
        let (agent, _) = agents::copy_for_session(resources, new.agent_choice())?;
        fit::check_async_tools(&agent.primary.config, &mut doubts)?;
    }
    if old.is_none_or(|old| old.resources != new.resources) {
        // They are resolved only to be checked, and nothing is stored.
        let mut mounts = NewMounts::of_session(record.id, resources);
        mounts.resolve_all(new.resources.clone())?;
        doubts.append(&mut mounts.doubts);
    }
    if new.schedule.is_some() && old.is_none_or(|old| old.schedule.is_none()) {
        let scheduled =
            resources.deployments.items().filter(|other| other.body.schedule.is_some() && !other.is_archived());
        ensure(scheduled.count() < MAX_SCHEDULED, || {
            ApiError::field("schedule", format_args!("at most {MAX_SCHEDULED} deployments may have one"))
        })?;
    }
    Ok(doubts)
}
