//! One run of a deployment.

use super::obstacles::{Obstacle, find_obstacles};
use crate::api::deployment::{Deployment, DeploymentRun, RunError, RunErrorKind, Trigger};
use crate::api::record::Record;
use crate::api::webhook::Webhook;
use crate::findings::{Finding, FindingRule};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::time::Timestamp;
use crate::workspace::resources::deployments;
use crate::workspace::state::Workspace;

/// Documented: it works while paused, and sends no webhook of its own. Observed: a failure is a run too.
pub fn run_by_hand(workspace: &mut Workspace, id: &str) -> ApiResult<DeploymentRun> {
    let deployment = workspace.resources.deployments.get(id)?.clone();
    ensure(!deployment.is_archived(), || ApiError::invalid("Cannot run an archived deployment"))?;
    Ok(run(workspace, &deployment, Trigger::Manual))
}

pub(super) fn run_on_schedule(workspace: &mut Workspace, deployment: &Record<Deployment>, scheduled_at: Timestamp) {
    let run = run(workspace, deployment, Trigger::Schedule { scheduled_at });
    let resources = &mut workspace.resources;
    if let Ok(stored) = resources.deployments.get_mut(deployment.id.as_str()) {
        stored.body.last_run_at = Some(run.created_at);
    }
    let ending = if run.error.is_some() { "deployment_run.failed" } else { "deployment_run.succeeded" };
    for kind in ["deployment_run.started", ending] {
        resources.unsent_webhooks.push(Webhook { kind, subject: run.id, related: None });
    }
    if let Some(error) = run.error.filter(|error| error.kind.pauses()) {
        deployments::set_paused(resources, deployment.id.as_str(), Some(error.kind.into())).ok();
    }
}

fn run(workspace: &mut Workspace, deployment: &Record<Deployment>, trigger: Trigger) -> DeploymentRun {
    let session = start_session(workspace, deployment);
    let resources = &mut workspace.resources;
    let stamp = resources.new_stamp::<DeploymentRun>();
    let run = DeploymentRun::new(stamp, deployment.id, deployment.body.agent, trigger, session);
    resources.deployment_runs.insert(run.clone());
    run
}

fn start_session(workspace: &mut Workspace, deployment: &Record<Deployment>) -> Result<Id, RunError> {
    let failure = |kind, error: ApiError| RunError { message: error.to_string(), kind };
    if let Err(error) = workspace.shared.meter.admit(0) {
        let message = format!("A run of {} failed, and paused it: {error}", deployment.id);
        workspace.add_finding(Finding::new(FindingRule::NotEmulated, message));
        return Err(failure(RunErrorKind::Unknown, error));
    }
    if let Some(Obstacle { kind, error, .. }) =
        find_obstacles(&workspace.resources, &deployment.body).into_iter().next()
    {
        return Err(failure(kind, error));
    }
    let created = workspace.create_session_with_events(deployment.session_create(), deployment.body.events());
    created.map(|(id, _)| id).map_err(|error| failure(RunErrorKind::SessionCreationRejected, error))
}
