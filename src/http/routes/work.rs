//! The work queue of a self-hosted environment.

use schemars::JsonSchema;
use serde::Deserialize;

use super::environments::ENVIRONMENTS;
use crate::api::record::{MetadataPatch, Resource, patched};
use crate::api::work::{Heartbeat, QueueStats, StopMode, Work, WorkState};
use crate::findings::finding_of_stopped_work;
use crate::http::extract::{Body, Query};
use crate::http::gates;
use crate::http::handling::{Authorization, Handling};
use crate::http::operation::Operation;
use crate::http::reply::Later;
use crate::http::request::Request;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Json;
use crate::wire::page::{List, Page, PageQuery};
use crate::workspace::resources::WorkQueue;
use crate::workspace::{Workspace, session_token};

const FOR_OWNER: Handling = ENVIRONMENTS;
const FOR_WORKER: Handling = Handling { authorization: Authorization::EnvironmentKey, ..ENVIRONMENTS };
const FOR_BOTH: Handling = Handling { authorization: Authorization::AnyKey, ..ENVIRONMENTS };
const DEFAULT_RECLAIM_MS: u64 = 5000;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("GET /v1/environments/{environment_id}/work", "List work items", FOR_WORKER, list),
        Operation::new("GET /v1/environments/{environment_id}/work/poll", "Wait for a work item", FOR_WORKER, poll),
        Operation::new(
            "GET /v1/environments/{environment_id}/work/stats",
            "Get the queue's statistics",
            FOR_BOTH,
            stats,
        ),
        Operation::new("GET /v1/environments/{environment_id}/work/{work_id}", "Get a work item", FOR_OWNER, retrieve),
        Operation::new(
            "POST /v1/environments/{environment_id}/work/{work_id}",
            "Update a work item's metadata",
            FOR_OWNER,
            update,
        ),
        Operation::new(
            "POST /v1/environments/{environment_id}/work/{work_id}/ack",
            "Acknowledge a work item",
            FOR_WORKER,
            acknowledge,
        )
        .needs_no_room(),
        Operation::new(
            "POST /v1/environments/{environment_id}/work/{work_id}/heartbeat",
            "Claim or extend a lease",
            FOR_WORKER,
            heartbeat,
        )
        .needs_no_room(),
        Operation::new(
            "POST /v1/environments/{environment_id}/work/{work_id}/stop",
            "Stop a work item",
            FOR_BOTH,
            stop,
        )
        .needs_no_room(),
    ]
}

fn queue<'w>(workspace: &'w mut Workspace, request: &Request) -> ApiResult<&'w mut WorkQueue> {
    workspace.resources.work_queue(request.param("environment_id")?)
}

fn list(workspace: &mut Workspace, request: &Request, Query(query): Query<PageQuery>) -> ApiResult<Page<Work>> {
    let list = List { omits_last_cursor: false, ..List::newest_first(Work::TYPE) };
    request.page(workspace, list, query, |workspace, paging| Ok(queue(workspace, request)?.list(paging)))
}

#[derive(Deserialize, JsonSchema)]
struct PollQuery {
    block_ms: Option<u64>,
    reclaim_older_than_ms: Option<u64>,
}

/// An empty queue is 200 with `null`: a 204 crashes the Python SDK's poller.
fn poll(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<PollQuery>,
) -> ApiResult<Later<Option<Work>>> {
    check::range("block_ms", query.block_ms.unwrap_or(1), 1, 999)?;
    let reclaim_ms = query.reclaim_older_than_ms.unwrap_or(DEFAULT_RECLAIM_MS);
    ensure(reclaim_ms >= 1, || ApiError::field("reclaim_older_than_ms", "value must be greater than or equal to 1"))?;
    let queue = queue(workspace, request)?;
    if let Some(worker) = request.header("anthropic-worker-id") {
        queue.note_poller(worker);
    }
    let (environment, executor) = (request.param("environment_id")?.to_owned(), request.handle()?.executor.clone());
    let deadline = workspace.clock.now().plus_ms(query.block_ms.unwrap_or(0));
    // The timer only makes the workspace look again.
    workspace.timers.set(deadline, |_| ());
    let offer = move |workspace: &mut Workspace| {
        let work = workspace.resources.work_queue(&environment).ok().and_then(|queue| queue.offer(reclaim_ms));
        (work.is_some() || workspace.is_closed || workspace.clock.now() >= deadline).then_some(work)
    };
    let key = gates::key(&request.head.headers).unwrap_or_default().to_vec();
    let with_token = move |work: Work| {
        let token = session_token(&key, work.id);
        work.with_token(&token)
    };
    let left = request.peer.clone().left();
    Ok(Later(Box::pin(async move {
        // An item that went to a worker that has gone would be kept from the next one.
        let work = tokio::select! {
            biased;
            work = executor.wait_for(offer) => work,
            () = left => None,
        };
        Ok(Json::of(&work.map(with_token)))
    })))
}

fn stats(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<QueueStats>> {
    Ok(Json::of(&queue(workspace, request)?.stats()))
}

fn retrieve(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<Work>> {
    Ok(Json::of(&queue(workspace, request)?.get(request.param("work_id")?)?))
}

#[derive(Deserialize, JsonSchema)]
struct WorkUpdate {
    metadata: MetadataPatch,
}

fn update(workspace: &mut Workspace, request: &Request, Body(update): Body<WorkUpdate>) -> ApiResult<Json<Work>> {
    queue(workspace, request)?.edit(request.param("work_id")?, |work, _| {
        work.metadata = patched(&work.metadata, update.metadata)?;
        Ok(Json::of(work))
    })
}

fn acknowledge(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<Work>> {
    queue(workspace, request)?.edit(request.param("work_id")?, |work, now| {
        work.acknowledge(now)?;
        Ok(Json::of(work))
    })
}

#[derive(Deserialize, JsonSchema)]
struct HeartbeatQuery {
    desired_ttl_seconds: Option<u32>,
    expected_last_heartbeat: Option<String>,
}

fn heartbeat(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<HeartbeatQuery>,
) -> ApiResult<Json<Heartbeat>> {
    check::range("desired_ttl_seconds", query.desired_ttl_seconds.unwrap_or(1), 1, 86_400)?;
    queue(workspace, request)?.edit(request.param("work_id")?, |work, now| {
        Ok(Json::of(&work.heartbeat(query.expected_last_heartbeat.as_deref(), query.desired_ttl_seconds, now)?))
    })
}

#[derive(Deserialize, JsonSchema)]
struct WorkStop {
    force: Option<bool>,
}

fn stop(
    workspace: &mut Workspace,
    request: &Request,
    Body(WorkStop { force }): Body<WorkStop>,
) -> ApiResult<Json<Work>> {
    let mode = if force == Some(true) { StopMode::Forced } else { StopMode::Graceful };
    let (was_stopped, work) = queue(workspace, request)?.edit(request.param("work_id")?, |work, now| {
        let was_stopped = work.state == WorkState::Stopped;
        work.stop(mode, now);
        Ok((was_stopped, work.clone()))
    })?;
    if !was_stopped
        && work.state == WorkState::Stopped
        && let Some(finding) = workspace.sessions.by_id(work.id).and_then(|live| finding_of_stopped_work(&live.session))
    {
        workspace.add_finding(finding);
    }
    Ok(Json::of(&work))
}
