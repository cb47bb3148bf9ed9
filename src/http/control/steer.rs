//! What a test does while its client runs: it ends holds, pushes events, moves the clock, and waits for a session.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::session::logged::SessionEvent;
use crate::api::webhook::WebhookOnDemand;
use crate::engine::{holds, lifecycle};
use crate::http::extract::{Body, Query};
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::reply::Later;
use crate::http::request::Request;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::{Json, Object};
use crate::wire::time::Timestamp;
use crate::wire::{check, limits};
use crate::workspace::Workspace;
use crate::workspace::sessions::wait::{StopKind, Wanted};
use crate::workspace::sessions::{StopView, wait};

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /_mock/sessions/{session_id}/release", "End a hold", Handling::CONTROL, release)
            .needs_no_room(),
        Operation::new("POST /_mock/sessions/{session_id}/emit", "Push a raw event", Handling::CONTROL, emit),
        Operation::new("POST /_mock/webhooks/send", "Send a webhook of any type", Handling::CONTROL, send_webhook),
        Operation::new("GET /_mock/clock", "The workspace's time", Handling::CONTROL, read_clock),
        Operation::new("POST /_mock/clock", "Advance it, and fire what falls due", Handling::CONTROL, advance)
            .needs_no_room(),
        Operation::new("GET /_mock/wait", "Wait for a session to pause or end", Handling::CONTROL, wait),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Released {
    /// How many holds were ended.
    released: usize,
}

fn release(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<Released>> {
    let released = request.session(workspace)?.catch_up_and_change(|session, _| holds::release_all(session));
    if released == 0 {
        return Err(ApiError::mock(400, "the session has not reached a hold"));
    }
    Ok(Json::of(&Released { released }))
}

fn emit(workspace: &mut Workspace, request: &Request, Body(event): Body<Object>) -> ApiResult<Json<SessionEvent>> {
    request.session(workspace)?.catch_up_and_change(|session, cx| lifecycle::emit(session, event, cx))
}

#[derive(Serialize, JsonSchema)]
struct SentWebhook {
    /// The event's.
    id: Id,
}

fn send_webhook(
    workspace: &mut Workspace,
    _: &Request,
    Body(webhook): Body<WebhookOnDemand>,
) -> ApiResult<Json<SentWebhook>> {
    let data = webhook.resolve()?;
    let kind = data.kind;
    let unwanted = || ApiError::mock(400, format_args!("no endpoint takes {kind}; add one with POST /_mock/webhooks"));
    let id = workspace.send_webhook(data).ok_or_else(unwanted)?;
    // A test of a receiver alone needs no request to the API.
    workspace.requests_when_arranged = None;
    Ok(Json::of(&SentWebhook { id }))
}

#[derive(Serialize, JsonSchema)]
struct ClockView {
    now: Timestamp,
}

fn read_clock(workspace: &mut Workspace, _: &Request, (): ()) -> ApiResult<Json<ClockView>> {
    Ok(Json::of(&ClockView { now: workspace.clock.now() }))
}

#[derive(Deserialize, JsonSchema)]
struct ClockAdvance {
    advance_ms: u64,
}

fn advance(
    workspace: &mut Workspace,
    request: &Request,
    Body(ClockAdvance { advance_ms }): Body<ClockAdvance>,
) -> ApiResult<Later<ClockView>> {
    let (clock, advancing) =
        (workspace.clock.clone(), workspace.advance_clock(&request.handle()?.executor, advance_ms)?);
    Ok(Later(Box::pin(async move {
        advancing.await;
        Ok(Json::of(&ClockView { now: clock.now() }))
    })))
}

const DEFAULT_TIMEOUT_MS: u64 = 10_000;

#[derive(Deserialize, JsonSchema)]
struct WaitQuery {
    #[serde(rename = "for")]
    kind: StopKind,
    /// By default, any session.
    session: Option<String>,
    /// The `at` of an earlier answer. Only a later pause or ending counts.
    after: Option<Timestamp>,
    timeout_ms: Option<u64>,
}

fn wait(_: &mut Workspace, request: &Request, Query(query): Query<WaitQuery>) -> ApiResult<Later<StopView<'static>>> {
    let WaitQuery { kind, session, after, timeout_ms } = query;
    let timeout_ms = timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS);
    check::range("timeout_ms", timeout_ms, 0, limits::DELAY_MS).map_err(ApiError::of_the_mock)?;
    let (executor, timeout) = (request.handle()?.executor.clone(), Duration::from_millis(timeout_ms));
    Ok(Later(Box::pin(wait::wait(executor, Wanted { kind, session, after }, timeout))))
}
