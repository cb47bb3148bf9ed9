//! The work queue of a self-hosted environment.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::record::{MetadataPatch, patched};
use crate::api::work::{Heartbeat, QueueStats, Work, WorkState};
use crate::http::operation::{Access, Body, Call, Query, Routes};
use crate::http::reply::{Json, Pending};
use crate::runtime::Shelved;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::RawJson;
use crate::wire::page::{ArchivableQuery, Page, PageQuery};
use crate::wire::time::Timestamp;

const DEFAULT_RECLAIM_MS: u64 = 5000;

pub fn register(routes: &mut Routes) {
    use Access::{AnyKey, EnvironmentKey};
    routes.add("GET /v1/environments/{environment_id}/work", "List work items", list).access(EnvironmentKey);
    routes.add("GET /v1/environments/{environment_id}/work/poll", "Wait for a work item", poll).access(EnvironmentKey);
    routes.add("GET /v1/environments/{environment_id}/work/stats", "Get the queue's statistics", stats).access(AnyKey);
    routes.add("GET /v1/environments/{environment_id}/work/{work_id}", "Get a work item", super::retrieve::<Work>);
    routes.add("POST /v1/environments/{environment_id}/work/{work_id}", "Update a work item's metadata", update);
    routes
        .add("POST /v1/environments/{environment_id}/work/{work_id}/ack", "Acknowledge a work item", acknowledge)
        .access(EnvironmentKey);
    routes
        .add("POST /v1/environments/{environment_id}/work/{work_id}/heartbeat", "Claim or extend a lease", heartbeat)
        .access(EnvironmentKey);
    routes.add("POST /v1/environments/{environment_id}/work/{work_id}/stop", "Stop a work item", stop).access(AnyKey);
}

fn edit<R>(call: &Call, change: impl FnOnce(&mut Work, Timestamp) -> ApiResult<R>) -> ApiResult<(RawJson, R)> {
    let ([environment, id], now) = (call.ids(), call.mock.shared.now());
    Work::shelf(&mut call.workspace()?.resources.lock(), environment)?.edit(id, |work| change(work, now))
}

fn list(call: &mut Call, Query(PageQuery { limit, page }): Query<PageQuery>) -> ApiResult<Page> {
    super::list::<Work>(call, Query(ArchivableQuery { include_archived: false, limit, page }))
}

#[derive(Deserialize, JsonSchema)]
struct PollQuery {
    block_ms: Option<u64>,
    reclaim_older_than_ms: Option<u64>,
}

/// An empty queue is 200 with `null`: a 204 crashes the Python SDK's poller.
fn poll(call: &mut Call, Query(query): Query<PollQuery>) -> ApiResult<Pending<Option<Work>>> {
    check::range("block_ms", query.block_ms.unwrap_or(1), 1, 999)?;
    let (workspace, [environment, _]) = (call.workspace()?, call.ids());
    let mut resources = workspace.resources.lock();
    let queue = resources.queue(environment)?;
    if let Some(worker) = call.header("anthropic-worker-id") {
        queue.note_poller(worker.as_bytes(), call.mock.shared.now());
    }
    let reclaim_ms = query.reclaim_older_than_ms.unwrap_or(DEFAULT_RECLAIM_MS);
    let offer = workspace.clone().poll(environment.into(), query.block_ms.unwrap_or(0), reclaim_ms);
    Ok(Pending(Box::pin(async { Json::of(&offer.await) })))
}

fn stats(call: &mut Call, (): ()) -> ApiResult<Json<QueueStats>> {
    Ok(Json::of(&call.workspace()?.resources.lock().queue(call.ids()[0])?.stats()))
}

#[derive(Deserialize, JsonSchema)]
struct WorkUpdate {
    metadata: MetadataPatch,
}

fn update(call: &mut Call, Body(update): Body<WorkUpdate>) -> ApiResult<Json<Work>> {
    Ok(edit(call, |work, _| patched(&work.metadata, update.metadata).map(|metadata| work.metadata = metadata))?
        .0
        .into())
}

fn acknowledge(call: &mut Call, (): ()) -> ApiResult<Json<Work>> {
    let acknowledge = |work: &mut Work, now| {
        work.acknowledge(now);
        Ok(())
    };
    Ok(edit(call, acknowledge)?.0.into())
}

#[derive(Deserialize, JsonSchema)]
struct HeartbeatQuery {
    desired_ttl_seconds: Option<u32>,
    expected_last_heartbeat: Option<String>,
}

fn heartbeat(call: &mut Call, Query(query): Query<HeartbeatQuery>) -> ApiResult<Json<Heartbeat>> {
    check::range("desired_ttl_seconds", query.desired_ttl_seconds.unwrap_or(1), 1, 86_400)?;
    let beat =
        |work: &mut Work, now| work.heartbeat(query.expected_last_heartbeat.as_deref(), query.desired_ttl_seconds, now);
    Ok(Json::of(&edit(call, beat)?.1))
}

#[derive(Deserialize, JsonSchema)]
struct WorkStop {
    force: Option<bool>,
}

fn stop(call: &mut Call, Body(WorkStop { force }): Body<WorkStop>) -> ApiResult<Json<Work>> {
    let stopped = edit(call, |work, now| {
        ensure(work.state != WorkState::Stopped, || ApiError::new(409, "Work item is already stopped"))?;
        work.stop(force.unwrap_or(false), now);
        Ok(())
    });
    // The SDK's worker and its poller both stop an item, and expect this.
    call.is_accounted_for = stopped.as_ref().is_err_and(|error| error.status == 409);
    Ok(stopped?.0.into())
}
