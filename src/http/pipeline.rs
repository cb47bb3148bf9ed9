//! The way of every request on its strand: gates, faults, handler, journal, and the response's headers.

use axum::body::{Body, HttpBody};
use axum::http::{HeaderName, HeaderValue, Method};
use axum::response::Response;
use futures_util::StreamExt;

use super::handling::{EventTraffic, Handling, RetryAdvice, Surface};
use super::incoming::Incoming;
use super::reply::Reply;
use super::request::Request;
use super::response::{error_response, lose, set_header};
use super::{body, gates, origin, stubbing};
use crate::api::record::Resource;
use crate::api::session::SessionSpec;
use crate::api::webhook::ORGANIZATION_ID;
use crate::contract::{FailedRequest, Sender};
use crate::runtime::Workspace;
use crate::runtime::clock::Busy;
use crate::runtime::session::sidelines::Happening;
use crate::wire::chunks::CHUNK_BYTES;
use crate::wire::error::ApiResult;

const RETRY_COUNT_HEADER: HeaderName = HeaderName::from_static("x-stainless-retry-count");
const ORGANIZATION_HEADER: HeaderName = HeaderName::from_static("anthropic-organization-id");
const WORKSPACE_HEADER: HeaderName = HeaderName::from_static("anthropic-workspace-id");
pub const REQUEST_ID_HEADER: HeaderName = HeaderName::from_static("request-id");

pub async fn answer(mut incoming: Box<Incoming>) -> Response {
    if let Some(workspace) = incoming.workspace() {
        incoming.mock.take_up_latest_fixtures(workspace);
    }
    let_a_stub_answer(&mut incoming);
    if let Err(error) = admit(&mut incoming) {
        return respond(&incoming, Err(error));
    }
    // After a delay, this keeps the clock from jumping on until the request is handled and in the journal.
    let busy = wait_out_the_delay(&incoming).await;
    let client = if busy.is_some() && incoming.peer.has_left() { Client::Gone } else { Client::Waiting };
    let result = match handle(&incoming, client) {
        Ok(Reply::Now(response)) => check_room_for(&incoming, response),
        Ok(Reply::Later(response)) => {
            // The reply may wait for the clock itself.
            drop(busy);
            response.await
        }
        Ok(Reply::Long(response, chunks)) => {
            check_room_for(&incoming, response.map(|_| Body::from_stream(incoming.strand().relay(chunks))))
        }
        Ok(Reply::Endless(response, chunks)) => {
            let visit = incoming.visit.take();
            let chunks = incoming.strand().relay(chunks.inspect(move |_| _ = &visit));
            Ok(response.map(|_| Body::from_stream(chunks.take_until(incoming.peer.clone().left()))))
        }
        Err(error) => Err(error),
    };
    respond(&incoming, result)
}

fn let_a_stub_answer(incoming: &mut Incoming) {
    let workspace = incoming.workspace().filter(|_| incoming.is_unrouted);
    if let Some(stubbed) = workspace.and_then(|workspace| stubbing::operation_for(workspace, &incoming.head)) {
        incoming.operation = Ok(stubbed);
        incoming.handling = Handling { redaction: incoming.handling.redaction, ..stubbed.handling };
    }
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
        caller.workspace.findings.add_doubts(origin::doubts_about_a_page(&head.headers));
        incoming.began_at = Some(caller.workspace.clock.now());
        incoming.fault = caller.workspace.faults.lock().on_request(head.method.as_str(), head.uri.path(), body);
        incoming.trace();
    }
    Ok(())
}

/// A client that still follows a session of the test before must not count in this one, or use up its faults.
fn refuse_straggler(incoming: &Incoming, workspace: &Workspace) -> ApiResult<()> {
    let Some(id) = incoming.params().get("session_id") else { return Ok(()) };
    if workspace.sessions.get(id).is_ok() || !incoming.mock.former.has_ended_session(workspace, id) {
        return Ok(());
    }
    Err(SessionSpec::not_found(id).hint("a reset has ended this session, as the end of a test does").accounted_for())
}

/// Like the service, the mock then handles the request even if its client has timed out.
async fn wait_out_the_delay(incoming: &Incoming) -> Option<Busy> {
    let delay_ms = incoming.fault.as_ref().map(|fault| fault.delay_ms).filter(|delay_ms| *delay_ms > 0)?;
    let clock = &incoming.workspace()?.clock;
    incoming.note_failure(FailedRequest::delayed(clock.now()));
    if let Some(live) = incoming.session() {
        live.note(Happening::RequestDelayed { request_id: incoming.id, delay_ms });
    }
    Some(clock.sleep(delay_ms).await)
}

#[derive(PartialEq)]
enum Client {
    Waiting,
    Gone,
}

fn handle(incoming: &Incoming, client: Client) -> ApiResult<Reply> {
    let Incoming { mock, peer, head, fault, .. } = incoming;
    if let Some(error) = fault.as_ref().and_then(|fault| fault.error()) {
        return Err(error);
    }
    let operation = incoming.operation.clone()?;
    let body = incoming.body.as_ref().map_err(Clone::clone)?;
    let meter = &mock.shared.meter;
    let room_for_new_work = meter.admit(0);
    if operation.needs_room {
        room_for_new_work.clone()?;
    }
    let cost = body::cost_of_handling(body, operation.handling.body_limit);
    let _reservation = cost.map(|bytes| meter.reserve(bytes)).transpose()?;

    let reaches_client = client == Client::Waiting && !loses_response(incoming);
    let request = Request {
        mock,
        peer,
        caller: incoming.caller.as_ref().map_err(Clone::clone)?.as_ref(),
        head,
        params: incoming.params(),
        body,
        sender: sender(incoming),
        reaches_client,
        room_for_new_work,
    };
    let reply = (operation.handler)(&request).map_err(|error| match operation.handling.retry_advice {
        RetryAdvice::OfTheError => error,
        RetryAdvice::Never => error.no_retry(),
    })?;
    if !reaches_client && incoming.handling.events == Some(EventTraffic::Read) {
        incoming.note_failure(FailedRequest::undelivered(request.workspace()?.clock.now()));
    }
    Ok(reply)
}

/// A large response takes memory until it is read, and a client can ask for many and read none.
fn check_room_for(incoming: &Incoming, response: Response) -> ApiResult<Response> {
    let is_small = response.body().size_hint().upper().is_some_and(|bytes| bytes <= CHUNK_BYTES as u64);
    if !is_small && incoming.head.method == Method::GET {
        incoming.mock.shared.meter.admit_finishing()?;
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
