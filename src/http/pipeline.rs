//! The way of every request: gates, faults, handler, the record of the client, and the response's headers.

use std::convert::Infallible;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderName, HeaderValue, Method};
use axum::response::Response;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use tokio::sync::oneshot;

use super::handling::{EventTraffic, Handling, RetryAdvice, Surface};
use super::incoming::Incoming;
use super::operation::{Handler, Operation};
use super::reply::Reply;
use super::request::Request;
use super::response::{error_response, lose, set_header};
use super::{body, gates, origin, stubbing};
use crate::api::record::Resource;
use crate::api::session::SessionSpec;
use crate::api::webhook::ORGANIZATION_ID;
use crate::findings::{FailedRequest, Sender, SessionAction};
use crate::project::Fixtures;
use crate::wire::chunks::CHUNK_BYTES;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::text::{clip, one_line};
use crate::workspace::Workspace;

const RETRY_COUNT_HEADER: HeaderName = HeaderName::from_static("x-stainless-retry-count");
const ORGANIZATION_HEADER: HeaderName = HeaderName::from_static("anthropic-organization-id");
const WORKSPACE_HEADER: HeaderName = HeaderName::from_static("anthropic-workspace-id");
pub const REQUEST_ID_HEADER: HeaderName = HeaderName::from_static("request-id");

/// How far one job has brought a request.
enum Progress {
    Done(Box<Incoming>, ApiResult<Response>),
    /// A fault holds it back until a timer of the workspace fires.
    Delayed(oneshot::Receiver<Progress>),
    /// Its handler has more to wait for.
    Waiting(Box<Incoming>, BoxFuture<'static, ApiResult<Response>>),
}

/// This is the one way in which a request reaches its workspace.
pub async fn answer(incoming: Box<Incoming>) -> Response {
    let needs_workspace = !matches!(incoming.operation, Ok(Operation { handler: Handler::WithoutWorkspace(_), .. }));
    let workspace = incoming.workspace().filter(|_| needs_workspace).cloned();
    let mut progress = match &workspace {
        Some(handle) => handle.executor.run(|workspace| begin(workspace, incoming)).await,
        None => begin_without_workspace(incoming),
    };
    loop {
        progress = match progress {
            Progress::Done(incoming, result) => return respond(&incoming, result),
            Progress::Delayed(later) => later.await.expect("an awaited timer always fires"),
            Progress::Waiting(mut incoming, response) => {
                if incoming.handling.surface == Surface::Control {
                    // A reset can wait for its workspace to be freed, so its request must not hold on to it.
                    incoming.caller = Ok(None);
                }
                let result = response.await;
                match workspace.as_ref().filter(|_| incoming.handling.surface == Surface::Api) {
                    Some(handle) => {
                        handle.executor.run(move |workspace| finish(Some(workspace), incoming, result)).await
                    }
                    None => finish(None, incoming, result),
                }
            }
        };
    }
}

fn begin_without_workspace(incoming: Box<Incoming>) -> Progress {
    let reply = check_gates(&incoming, &incoming.app.registry.shared.fixtures.latest())
        .and_then(|_| call_handler(None, &incoming, true));
    follow(None, incoming, reply)
}

fn begin(workspace: &mut Workspace, mut incoming: Box<Incoming>) -> Progress {
    workspace.take_up_latest_fixtures();
    workspace.belongs_to_a_test |= incoming.handling.surface == Surface::Control;
    if incoming.is_unrouted
        && let Some(stubbed) = stubbing::operation_for(workspace, &incoming.head)
    {
        incoming.operation = Ok(stubbed);
        incoming.handling = Handling { redaction: incoming.handling.redaction, ..stubbed.handling };
    }
    if let Err(error) = admit(workspace, &mut incoming) {
        return finish(Some(workspace), incoming, Err(error));
    }
    match incoming.fault.as_ref().map_or(0, |fault| fault.delay_ms) {
        0 => handle(workspace, incoming, true),
        delay_ms => delay(workspace, incoming, delay_ms),
    }
}

/// Takes the request through the gates, finds the fault that hits it, and notes that it came.
fn admit(workspace: &mut Workspace, incoming: &mut Incoming) -> ApiResult<()> {
    let admitted = check_gates(incoming, &workspace.setup.fixtures);
    if incoming.handling.surface == Surface::Api {
        let session = incoming.session(workspace).map(|live| live.id);
        if session.is_none() {
            refuse_if_of_an_earlier_test(workspace, incoming)?;
        }
        if let (Ok(_), Ok(body)) = (&admitted, &incoming.body) {
            let head = &incoming.head;
            workspace.add_service_warnings(origin::warnings_about_a_page(&head.headers));
            incoming.began_at = Some(workspace.clock.now());
            incoming.fault = workspace.faults.on_request(head.method.as_str(), head.uri.path(), body);
        }
        incoming.note_arrival(workspace, session, admitted.as_ref().ok().copied());
    }
    admitted.map(drop)
}

fn check_gates(incoming: &Incoming, fixtures: &Fixtures) -> ApiResult<&'static Operation> {
    let operation = incoming.operation.clone()?;
    let caller = incoming.caller.as_ref().map_err(Clone::clone)?;
    incoming.body.as_ref().map_err(Clone::clone)?;
    if let Some(caller) = caller {
        gates::check_key_kind(incoming.handling.authorization, caller, incoming.params(), fixtures)?;
    }
    if incoming.handling.surface == Surface::Api {
        gates::check_beta(incoming.handling.beta, &incoming.head.headers)?;
        gates::check_version(&incoming.head.headers)?;
    }
    Ok(operation)
}

/// A client that still follows a session of the test before must not count in this one, or use up its faults.
fn refuse_if_of_an_earlier_test(workspace: &Workspace, incoming: &Incoming) -> ApiResult<()> {
    match incoming.params().get("session_id") {
        Some(id) if incoming.app.registry.closed.has_ended_session(workspace, id) => Err(SessionSpec::not_found(id)
            .hint("a reset has ended this session, as the end of a test does")
            .accounted_for()),
        _ => Ok(()),
    }
}

/// Like the service, the mock then handles the request even if its client has timed out.
fn delay(workspace: &mut Workspace, incoming: Box<Incoming>, delay_ms: u64) -> Progress {
    let now = workspace.clock.now();
    incoming.note_failure(workspace, FailedRequest::delayed(now));
    if let Some(id) = incoming.session(workspace).map(|live| live.id) {
        workspace.observe_in_session(id, SessionAction::WasDelayed { request_id: incoming.id, delay_ms });
    }
    let (sender, later) = oneshot::channel();
    workspace.timers.set_awaited(now.plus_ms(delay_ms), |workspace| {
        let is_client_waiting = !incoming.peer.has_left();
        sender.send(handle(workspace, incoming, is_client_waiting)).ok();
    });
    Progress::Delayed(later)
}

fn handle(workspace: &mut Workspace, incoming: Box<Incoming>, is_client_waiting: bool) -> Progress {
    let reaches_client = is_client_waiting && !loses_response(&incoming);
    let reply = call_handler(Some(workspace), &incoming, reaches_client);
    if reply.is_ok() && !reaches_client && incoming.handling.events == Some(EventTraffic::Read) {
        incoming.note_failure(workspace, FailedRequest::undelivered(workspace.clock.now()));
    }
    follow(Some(workspace), incoming, reply)
}

fn call_handler(workspace: Option<&mut Workspace>, incoming: &Incoming, reaches_client: bool) -> ApiResult<Reply> {
    let Incoming { app, peer, head, fault, .. } = incoming;
    if let Some(error) = fault.as_ref().and_then(|fault| fault.error()) {
        return Err(error);
    }
    let operation = incoming.operation.clone()?;
    let body = incoming.body.as_ref().map_err(Clone::clone)?;
    let meter = &app.registry.shared.meter;
    let room_for_new_work = meter.admit(0);
    if operation.needs_room {
        room_for_new_work.clone()?;
    }
    let cost = body::cost_of_handling(body, operation.handling.body_limit);
    let _reservation = cost.map(|bytes| meter.reserve(bytes)).transpose()?;

    let caller = incoming.caller.as_ref().map_err(Clone::clone)?.as_ref();
    let (params, sender) = (incoming.params(), sender(incoming));
    let request = Request { app, peer, caller, head, params, body, sender, reaches_client, room_for_new_work };
    let reply = match (&operation.handler, workspace) {
        (Handler::InWorkspace(handler), Some(workspace)) => handler(workspace, &request),
        (Handler::InWorkspace(_), None) => Err(ApiError::new(401, "Authentication failed")),
        (Handler::WithoutWorkspace(handler), _) => handler(&request),
    };
    reply.map_err(|error| match operation.handling.retry_advice {
        RetryAdvice::OfTheError => error,
        RetryAdvice::Never => error.no_retry(),
    })
}

/// Turns what the handler gave into the response, or into the wait for it.
fn follow(workspace: Option<&mut Workspace>, mut incoming: Box<Incoming>, reply: ApiResult<Reply>) -> Progress {
    let result = match reply {
        Ok(Reply::Now(response)) => check_room_for(&incoming, response),
        Ok(Reply::Long(response, chunks)) => {
            let body = match incoming.workspace() {
                Some(handle) => Body::from_stream(handle.executor.clone().stream(chunks).map(Ok::<_, Infallible>)),
                None => Body::from(chunks.collect::<Vec<_>>().concat()),
            };
            check_room_for(&incoming, response.map(|_| body))
        }
        Ok(Reply::Later(response)) => return Progress::Waiting(incoming, response),
        Ok(Reply::Endless(response, chunks)) => {
            let visit = incoming.visit.take();
            let chunks = chunks.inspect(move |_| _ = &visit).take_until(incoming.peer.clone().left());
            Ok(response.map(|_| Body::from_stream(chunks)))
        }
        Err(error) => Err(error),
    };
    finish(workspace, incoming, result)
}

fn finish(workspace: Option<&mut Workspace>, incoming: Box<Incoming>, result: ApiResult<Response>) -> Progress {
    match (workspace, &result) {
        _ if incoming.handling.surface == Surface::Control => {}
        (Some(workspace), _) => incoming.note_result(workspace, &result),
        (None, Err(error)) => tracing::warn!("{}", one_line(&clip(&incoming.describe(error), 1000))),
        (None, Ok(_)) => {}
    }
    Progress::Done(incoming, result)
}

/// A large response takes memory until it is read, and a client can ask for many and read none.
fn check_room_for(incoming: &Incoming, response: Response) -> ApiResult<Response> {
    let is_small = response.body().size_hint().upper().is_some_and(|bytes| bytes <= CHUNK_BYTES as u64);
    if !is_small && incoming.head.method == Method::GET {
        incoming.app.registry.shared.meter.admit_finishing()?;
    }
    Ok(response)
}

fn loses_response(incoming: &Incoming) -> bool {
    incoming.fault.as_ref().is_some_and(|fault| fault.loses_response)
}

fn sender(incoming: &Incoming) -> Sender {
    if incoming.fault.is_some() {
        return Sender::Faulted;
    }
    let is_retry = incoming.head.headers.get(RETRY_COUNT_HEADER).is_some_and(|count| count != "0");
    if is_retry { Sender::Retrying } else { Sender::Client }
}

fn respond(incoming: &Incoming, result: ApiResult<Response>) -> Response {
    let mut response = match result {
        Ok(response) => with_workspace_headers(incoming, response),
        Err(error) => error_response(&error, incoming.id),
    };
    set_header(&mut response, REQUEST_ID_HEADER, incoming.id.as_str());
    if loses_response(incoming) {
        lose(&mut response);
    }
    response
}

/// Observed: a stream lacks these.
fn with_workspace_headers(incoming: &Incoming, mut response: Response) -> Response {
    let is_stream = incoming.operation.as_ref().is_ok_and(|operation| operation.is_stream);
    if incoming.handling.surface == Surface::Api
        && !is_stream
        && let Some(workspace) = incoming.workspace()
    {
        response.headers_mut().insert(ORGANIZATION_HEADER, const { HeaderValue::from_static(ORGANIZATION_ID) });
        set_header(&mut response, WORKSPACE_HEADER, workspace.id.as_str());
    }
    response
}
