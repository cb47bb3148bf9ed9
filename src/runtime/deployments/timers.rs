//! The timer for each deployment's next run.

use std::sync::Arc;

use super::run::run_on_schedule;
use crate::runtime::resources::{Resources, deployments};
use crate::runtime::workspace::Workspace;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::limits::RUNS_PER_ADVANCE;
use crate::wire::time::Timestamp;

/// Replaces the one that it has. A deployment with no active schedule gets none.
pub(super) fn set_timer(workspace: &Arc<Workspace>, resources: &mut Resources, id: Id) {
    deployments::cancel_next_run(resources, id);
    resources.dormant_schedules.remove(&id);
    let deployment = resources.deployments.get(id.as_str());
    let Some(schedule) = deployment.ok().and_then(|deployment| deployment.active_schedule()) else { return };
    let Some(scheduled_at) = schedule.next_after(workspace.clock.now()) else { return };
    let weak = Arc::downgrade(workspace);
    let timer = workspace.clock.schedule(schedule.firing_time(scheduled_at, id), move || {
        if let Some(workspace) = weak.upgrade().filter(|workspace| !workspace.sessions.is_closed()) {
            fire(&workspace, id, scheduled_at);
        }
    });
    resources.next_runs.insert(id, (scheduled_at, timer));
}

/// For a workspace that has its deployments from a checkpoint.
pub fn set_all_timers(workspace: &Arc<Workspace>) {
    let resources = &mut *workspace.resources.lock();
    let ids = resources.deployments.items().map(|deployment| deployment.id);
    for id in ids.filter(|id| !resources.dormant_schedules.contains(id)).collect::<Vec<_>>() {
        set_timer(workspace, resources, id);
    }
}

/// A test that moves the clock expects the fixtures' deployments to run too.
pub fn start_dormant_schedules(workspace: &Arc<Workspace>) {
    let resources = &mut *workspace.resources.lock();
    for id in std::mem::take(&mut resources.dormant_schedules) {
        set_timer(workspace, resources, id);
    }
}

fn fire(workspace: &Arc<Workspace>, id: Id, scheduled_at: Timestamp) {
    let mut resources = workspace.resources.lock();
    // A timer can fire while it is being cancelled.
    if resources.next_runs.get(&id).is_none_or(|(next, _)| *next != scheduled_at) {
        return;
    }
    let Ok(deployment) = resources.deployments.get(id.as_str()).cloned() else { return };
    set_timer(workspace, &mut resources, id);
    drop(resources);
    run_on_schedule(workspace, &deployment, scheduled_at);
}

/// Refuses an advance of the clock that would start too many sessions.
pub fn check_advance(workspace: &Workspace, advance_ms: u64) -> ApiResult<()> {
    let now = workspace.clock.now();
    let end = now.plus_ms(advance_ms);
    let resources = workspace.resources.lock();
    let schedules = resources.deployments.items().filter_map(|deployment| deployment.active_schedule());
    let mut runs = schedules.flat_map(|schedule| schedule.times_after(now).take_while(|time| *time <= end));
    if runs.nth(RUNS_PER_ADVANCE).is_none() {
        return Ok(());
    }
    let problem = format!("this advance would start more than {RUNS_PER_ADVANCE} scheduled runs");
    Err(ApiError::mock(400, format_args!("{problem}; advance by less, or pause the deployments first")))
}
