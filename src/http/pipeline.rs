//! The way of every request: body, gates, faults, handler, journal, and the response's headers.

use std::sync::Arc;

use axum::extract::Request as HttpRequest;
use axum::http::{HeaderName, HeaderValue};
use axum::response::Response;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::oneshot;

use super::handling::{EventTraffic, Handling, RetryAdvice, Surface};
use super::incoming::Incoming;
use super::operation::Operation;
use super::reply::Reply;
use super::request::Request;
use super::response::{error_response, lose, set_header};
use super::{body, gates, stubbing, unrouted};
use crate::api::record::Resource;
use crate::api::session::SessionSpec;
use crate::api::webhook::ORGANIZATION_ID;
use crate::contract::{FailedRequest, Sender};
use crate::runtime::clock::{Busy, Clock};
use crate::runtime::{Mock, Workspace};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Prefix;

/// Handling more than this takes long enough that other connections should move to another thread.
const LARGE_BODY_BYTES: usize = 256 * 1024;
const REQUEST_PREFIX: Prefix = Prefix::new("req");

const RETRY_COUNT_HEADER: HeaderName = HeaderName::from_static("x-stainless-retry-count");
const ORGANIZATION_HEADER: HeaderName = HeaderName::from_static("anthropic-organization-id");
const WORKSPACE_HEADER: HeaderName = HeaderName::from_static("anthropic-workspace-id");
const REQUEST_ID_HEADER: HeaderName = HeaderName::from_static("request-id");

/// `operations` are those of the request's path.
pub async fn serve(mock: Arc<Mock>, operations: &'static [Operation], request: HttpRequest) -> Response {
    let mut incoming = read(mock, operations, request).await;
    let response = match admit(&mut incoming) {
        Err(error) => respond(&incoming, Err(error)),
        Ok(()) => match delay_of(&incoming) {
            Some((clock, delay_ms)) => handle_after_delay(incoming, &clock, delay_ms).await,
            None => handle_and_respond(&incoming, Client::Waiting, None).await,
        },
    };
    // Requests that arrived together are answered together, so their client is woken once and not for each.
    tokio::task::yield_now().await;
    response
}

async fn read(mock: Arc<Mock>, operations: &'static [Operation], request: HttpRequest) -> Incoming {
    let (head, body) = request.into_parts();
    let path = head.uri.path();
    let id = mock.shared.ids.next(REQUEST_PREFIX);
    let mut operation = gates::find_operation(&mock, operations, &head);
    let (mut handling, template) = match &operation {
        Ok(operation) => (operation.handling, operation.path),
        Err(_) => (unrouted::handling(path), unrouted::template(path)),
    };
    let body = body::read(body, handling.body_limit).await;
    // Found before any refusal, so that the journal has requests to unknown routes too.
    let caller = gates::find_caller(&mock, handling.authorization, &head.headers);
    if operations.is_empty()
        && let Ok(Some(caller)) = &caller
        && let Some(stubbed) = stubbing::operation_for(&caller.workspace, &head)
    {
        operation = Ok(stubbed);
        handling = Handling { redaction: handling.redaction, ..stubbed.handling };
    }
    Incoming { id, mock, head, template, handling, operation, caller, body, fault: None, traced_at: None }
}

/// Takes the request through the gates, and then finds the fault that hits it.
fn admit(incoming: &mut Incoming) -> ApiResult<()> {
    let is_api = incoming.handling.surface == Surface::Api;
    if is_api && let Some(workspace) = incoming.workspace() {
        refuse_straggler(incoming, workspace)?;
        workspace.traffic.note_request();
    }
    incoming.operation.as_ref().map_err(Clone::clone)?;
    let caller = incoming.caller.as_ref().map_err(Clone::clone)?;
    let body = incoming.body.as_ref().map_err(Clone::clone)?;
    let Some(caller) = caller else { return Ok(()) };
    gates::check_key_kind(incoming.handling.authorization, caller, incoming.params())?;
    if is_api {
        let head = &incoming.head;
        gates::check_beta(incoming.handling.beta, &head.headers)?;
        gates::check_version(&head.headers)?;
        incoming.fault = caller.workspace.faults.lock().on_request(head.method.as_str(), head.uri.path(), body);
        incoming.trace();
    }
    Ok(())
}

/// A client that still follows a session of the test before must not count in this one, or use up its faults.
fn refuse_straggler(incoming: &Incoming, workspace: &Workspace) -> ApiResult<()> {
    let Some(id) = incoming.params().get("session_id") else { return Ok(()) };
    if workspace.sessions.get(id).is_ok() || !incoming.mock.has_reset_session(workspace, id) {
        return Ok(());
    }
    Err(SessionSpec::not_found(id).hint("a reset has ended this session, as the end of a test does").accounted_for())
}

fn delay_of(incoming: &Incoming) -> Option<(Arc<Clock>, u64)> {
    let delay_ms = incoming.fault.as_ref().map(|fault| fault.delay_ms).filter(|delay_ms| *delay_ms > 0)?;
    Some((incoming.workspace()?.clock.clone(), delay_ms))
}

#[derive(PartialEq)]
enum Client {
    Waiting,
    Gone,
}

/// In a task of its own: like the service, the mock handles a request whose client has timed out.
async fn handle_after_delay(incoming: Incoming, clock: &Arc<Clock>, delay_ms: u64) -> Response {
    let id = incoming.id;
    incoming.note_failure(FailedRequest::delayed(clock.now()));
    let delay = clock.sleep(delay_ms);
    let (reply, response) = oneshot::channel();
    tokio::spawn(async move {
        let busy = delay.await;
        let client = if reply.is_closed() { Client::Gone } else { Client::Waiting };
        reply.send(handle_and_respond(&incoming, client, Some(busy)).await).ok();
    });
    response.await.unwrap_or_else(|_| error_response(&ApiError::mock(500, "the request was not handled"), id))
}

/// After a delay, `busy` keeps the clock from jumping on until the request is handled and in the journal.
async fn handle_and_respond(incoming: &Incoming, client: Client, busy: Option<Busy>) -> Response {
    let result = match handle(incoming, client) {
        Ok(Reply::Now(response)) => Ok(response),
        Ok(Reply::Later(response)) => {
            // The reply may wait for the clock itself.
            drop(busy);
            response.await
        }
        Err(error) => Err(error),
    };
    respond(incoming, result)
}

fn handle(incoming: &Incoming, client: Client) -> ApiResult<Reply> {
    let Incoming { mock, head, fault, .. } = incoming;
    if let Some(error) = fault.as_ref().and_then(|fault| fault.error()) {
        return Err(error);
    }
    let operation = incoming.operation.clone()?;
    let body = incoming.body.as_ref().map_err(Clone::clone)?;
    if operation.needs_room {
        mock.shared.meter.admit(body.len())?;
    }
    let caller = incoming.caller.as_ref().map_err(Clone::clone)?.as_ref();
    let reaches_client = client == Client::Waiting && !loses_response(incoming);
    let request =
        Request { mock, caller, head, params: incoming.params(), body, sender: sender(incoming), reaches_client };
    let reply = run_handler(operation, &request)?;
    if !reaches_client && incoming.handling.events == Some(EventTraffic::Read) {
        incoming.note_failure(FailedRequest::undelivered(request.workspace()?.clock.now()));
    }
    Ok(reply)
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

fn run_handler(operation: &Operation, request: &Request) -> ApiResult<Reply> {
    let is_large = request.body.len() > LARGE_BODY_BYTES;
    let reply = if is_large && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
        tokio::task::block_in_place(|| (operation.handler)(request))
    } else {
        (operation.handler)(request)
    };
    match operation.handling.retry_advice {
        RetryAdvice::OfTheError => reply,
        RetryAdvice::Never => reply.map_err(ApiError::no_retry),
    }
}

fn respond(incoming: &Incoming, result: ApiResult<Response>) -> Response {
    if incoming.handling.surface == Surface::Api {
        incoming.record(&result);
    }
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
