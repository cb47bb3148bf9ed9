//! The way of every request: body, gates, faults, handler, journal, and the response's headers.

use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::Response;
use bytes::Bytes;
use tokio::runtime::{Handle, RuntimeFlavor};

use super::operation::{Access, Call, Operation};
use super::reply::{Reply, json_response};
use super::{body, gates};
use crate::contract::{Finding, FindingRule, Sender};
use crate::runtime::{Caller, Exchange, Mock, ORGANIZATION_ID, RequestFault, Workspace};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{self, Id};
use crate::wire::json::RawJson;
use crate::wire::text::{clip, one_line};

/// Handling more than this takes long enough that other connections should move to another thread.
const LARGE_BODY_BYTES: usize = 256 * 1024;

const RETRY_COUNT_HEADER: HeaderName = HeaderName::from_static("x-stainless-retry-count");
const ORGANIZATION_HEADER: HeaderName = HeaderName::from_static("anthropic-organization-id");
const WORKSPACE_HEADER: HeaderName = HeaderName::from_static("anthropic-workspace-id");
const REQUEST_ID_HEADER: HeaderName = HeaderName::from_static("request-id");

/// What is known of a request by the time it has an outcome.
#[derive(Default)]
struct Trace {
    caller: Option<Caller>,
    fault: Option<RequestFault>,
    is_accounted_for: bool,
}

/// `operations` are those of the request's path.
pub async fn serve(mock: &Mock, operations: &[Operation], request: Request) -> Response {
    let (head, body) = request.into_parts();
    let path = head.uri.path();
    let (is_api, request_id) = (!path.starts_with("/_mock/"), mock.shared.unique_id(const { id::Prefix::new("req") }));
    let body = body::read(body, path).await;
    let mut trace = Trace::default();
    let outcome = handle(mock, operations, &head, &body, &mut trace).await;

    if let Some(Caller { workspace, .. }) = trace.caller.as_ref().filter(|_| is_api) {
        record(workspace, request_id, &head, body.as_deref().unwrap_or_default(), &outcome, trace.fault);
    }
    let mut response = match outcome {
        Ok(mut response) => {
            // Observed: a stream lacks these.
            if let Some(caller) = trace.caller.as_ref().filter(|_| is_api && !path.ends_with("/stream")) {
                response.headers_mut().insert(ORGANIZATION_HEADER, const { HeaderValue::from_static(ORGANIZATION_ID) });
                set_header(&mut response, WORKSPACE_HEADER, caller.workspace.id.as_str());
            }
            response
        }
        Err(error) => {
            if is_api && !trace.is_accounted_for {
                blame(trace.caller.as_ref(), &head, &error);
            }
            refusal(&error, request_id, operations, &trace)
        }
    };
    set_header(&mut response, REQUEST_ID_HEADER, request_id.as_str());
    if trace.fault.is_some_and(|fault| fault.loses_response) {
        // A body that fails at once drops the connection before the headers are flushed.
        let failure =
            futures_util::stream::once(async { Err::<Bytes, _>(std::io::Error::other("a fault lost the response")) });
        *response.body_mut() = Body::from_stream(failure);
    }
    // Requests that arrived together are answered together, so their client is woken once and not for each.
    tokio::task::yield_now().await;
    response
}

async fn handle(
    mock: &Mock,
    operations: &[Operation],
    head: &Parts,
    body: &ApiResult<Bytes>,
    trace: &mut Trace,
) -> ApiResult<Response> {
    let (path, operation) = (head.uri.path(), gates::route(mock, operations, head));
    let is_api = !path.starts_with("/_mock/");
    let is_open = operation
        .as_ref()
        .map_or(!is_api, |operation| matches!(operation.access, Access::Open | Access::InspectorToken));
    let caller =
        (!is_open).then(|| gates::key(&head.headers).ok_or_else(gates::no_key).and_then(|key| mock.caller(key)));
    // Set before any refusal, so that the journal has requests to unknown routes too.
    let refused_key = caller.and_then(|caller| caller.map(|caller| trace.caller = Some(caller)).err());
    let operation = operation?;
    refused_key.map_or(Ok(()), Err)?;
    let body = body.as_ref().map_err(ApiError::clone)?;
    if let Some(caller) = &trace.caller {
        gates::access(operation, caller, head)?;
        if is_api {
            gates::headers(head)?;
            trace.fault = caller.workspace.faults.lock().on_request(head.method.as_str(), path);
        }
    }
    if let Some(fault) = trace.fault {
        if fault.delay_ms > 0 {
            tokio::time::sleep(Duration::from_millis(fault.delay_ms)).await;
        }
        fault.error().inspect(|_| trace.is_accounted_for = true).map_or(Ok(()), Err)?;
    }
    if !operation.needs_no_room {
        mock.shared.meter.admit(body.len())?;
    }
    let is_retry = head.headers.get(RETRY_COUNT_HEADER).is_some_and(|count| count != "0");
    let sender = match trace.fault {
        Some(_) => Sender::Faulted,
        None if is_retry => Sender::Retrying,
        None => Sender::Client,
    };
    let mut call = Call {
        mock,
        caller: trace.caller.as_ref(),
        head,
        body,
        template: operation.path,
        sender,
        is_accounted_for: false,
    };
    let reply = if body.len() > LARGE_BODY_BYTES && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
        tokio::task::block_in_place(|| (operation.handler)(&mut call))
    } else {
        (operation.handler)(&mut call)
    };
    trace.is_accounted_for = call.is_accounted_for;
    // Observed: no refusal of the environments routes is worth a retry.
    match reply.map_err(|error| if path.starts_with("/v1/environments") { error.no_retry() } else { error })? {
        Reply::Now(response) => Ok(response),
        Reply::Later(response) => Ok(response.await),
    }
}

fn record(
    workspace: &Workspace,
    id: Id,
    head: &Parts,
    body: &[u8],
    outcome: &ApiResult<Response>,
    fault: Option<RequestFault>,
) {
    let exchange = Exchange {
        id,
        at: workspace.shared.now(),
        is_webhook: false,
        method: head.method.clone(),
        target: clip(head.uri.path_and_query().map_or("", |target| target.as_str()), 2000).into(),
        status: Some(outcome.as_ref().map_or_else(|error| error.status, |response| response.status().as_u16())),
        body: Exchange::kept(body),
        body_bytes: body.len(),
        error: outcome.as_ref().err().map(|error| clip(&error.explained(), 1000).into()),
        fault,
    };
    workspace.journal.lock().record(exchange);
}

fn blame(caller: Option<&Caller>, head: &Parts, error: &ApiError) {
    let path = head.uri.path();
    let message = format!("{} {} got {}: {}", head.method, clip(path, 200), error.status, error.explained());
    let Some(Caller { workspace, .. }) = caller else { return tracing::warn!("{}", one_line(&clip(&message, 1000))) };
    let finding = Finding::new(FindingRule::InvalidRequest, message);
    let session = path.strip_prefix("/v1/sessions/").and_then(|rest| workspace.session(rest.split('/').next()?).ok());
    workspace.warn(match session {
        Some(session) => session.peek(|state| finding.about(&state.session, None)),
        None => finding,
    });
}

fn refusal(error: &ApiError, request_id: Id, operations: &[Operation], trace: &Trace) -> Response {
    let mut response = json_response(RawJson::of(&error.envelope(request_id)));
    *response.status_mut() = StatusCode::from_u16(error.status).unwrap_or(StatusCode::BAD_REQUEST);
    let mut set = |name, value: &str| set_header(&mut response, HeaderName::from_static(name), value);
    if let Some(hint) = &error.hint {
        let printable =
            |c: char| if c == ' ' || c.is_ascii_graphic() { c.to_string() } else { c.escape_default().to_string() };
        set("x-mock-hint", &hint.chars().map(printable).collect::<String>());
    }
    if error.forbids_retry {
        set("x-should-retry", "false");
    }
    if trace.fault.is_some_and(|fault| fault.status.is_some()) {
        // Keeps the SDKs' backoff out of the test's time.
        set("retry-after-ms", "1");
        if error.status == 429 {
            set("retry-after", "1");
        }
    }
    if error.status == 405 {
        let methods: Vec<&str> = operations.iter().map(|operation| operation.method.as_str()).collect();
        set_header(&mut response, header::ALLOW, &methods.join(", "));
    }
    response
}

fn set_header(response: &mut Response, name: HeaderName, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
}
