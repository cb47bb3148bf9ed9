//! The timer for each deployment's next run.

use super::run::run_on_schedule;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::limits::RUNS_PER_ADVANCE;
use crate::wire::time::Timestamp;
use crate::workspace::state::Workspace;

/// Replaces the one that it has. A deployment with no active schedule gets none.
pub(super) fn set_timer(workspace: &mut Workspace, id: Id) {
    if let Some(timer) = workspace.next_runs.remove(&id) {
        workspace.timers.cancel(timer);
    }
    workspace.resources.dormant_schedules.remove(&id);
    let deployment = workspace.resources.deployments.get(id.as_str());
    let Some(schedule) = deployment.ok().and_then(|deployment| deployment.active_schedule()) else { return };
    let Some(scheduled_at) = schedule.next_after(workspace.clock.now()) else { return };
    let timer = workspace
        .timers
        .set(schedule.firing_time(scheduled_at, id), move |workspace| fire(workspace, id, scheduled_at));
    workspace.next_runs.insert(id, timer);
}

/// For a workspace that has its deployments from a checkpoint.
pub fn set_all_timers(workspace: &mut Workspace) {
    let resources = &workspace.resources;
    let ids = resources.deployments.items().map(|deployment| deployment.id);
    for id in ids.filter(|id| !resources.dormant_schedules.contains(id)).collect::<Vec<_>>() {
        set_timer(workspace, id);
    }
}

/// A test that moves the clock expects the fixtures' deployments to run too.
pub fn start_dormant_schedules(workspace: &mut Workspace) {
    for id in std::mem::take(&mut workspace.resources.dormant_schedules) {
        set_timer(workspace, id);
    }
}

fn fire(workspace: &mut Workspace, id: Id, scheduled_at: Timestamp) {
    let deployment = workspace.resources.deployments.get(id.as_str()).ok();
    // It can have been archived, or paused by a failed run, since its timer was set.
    let Some(deployment) = deployment.filter(|deployment| deployment.active_schedule().is_some()).cloned() else {
        return;
    };
    set_timer(workspace, id);
    run_on_schedule(workspace, &deployment, scheduled_at);
}

/// Refuses an advance of the clock that would start too many sessions.
pub fn check_advance(workspace: &Workspace, advance_ms: u64) -> ApiResult<()> {
    let now = workspace.clock.now();
    let end = now.plus_ms(advance_ms);
    let resources = &workspace.resources;
    let schedules = resources.deployments.items().filter_map(|deployment| deployment.active_schedule());
    let mut runs = schedules.flat_map(|schedule| schedule.times_after(now).take_while(|time| *time <= end));
    if runs.nth(RUNS_PER_ADVANCE).is_none() {
        return Ok(());
    }
    let problem = format!("this advance would start more than {RUNS_PER_ADVANCE} scheduled runs");
    Err(ApiError::mock(400, format_args!("{problem}; advance by less, or pause the deployments first")))
}
