//! The way of every request: body, gates, faults, handler, journal, and the response's headers.

use axum::extract::Request as HttpRequest;
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue};
use axum::response::Response;
use bytes::Bytes;
use tokio::runtime::{Handle, RuntimeFlavor};

use super::handling::{Handling, RetryAdvice, Surface};
use super::operation::Operation;
use super::reply::Reply;
use super::request::{PathParams, Request};
use super::response::{error_response, lose, set_header};
use super::{body, gates, unrouted};
use crate::api::webhook::ORGANIZATION_ID;
use crate::contract::{Finding, FindingRule, Sender};
use crate::runtime::clock::Busy;
use crate::runtime::control::{Exchange, ExchangeKind, KeptBody, RequestFault};
use crate::runtime::{Caller, Mock, Workspace};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{Id, Prefix};
use crate::wire::text::{clip, one_line};

/// Handling more than this takes long enough that other connections should move to another thread.
const LARGE_BODY_BYTES: usize = 256 * 1024;
const REQUEST_PREFIX: Prefix = Prefix::new("req");

const RETRY_COUNT_HEADER: HeaderName = HeaderName::from_static("x-stainless-retry-count");
const ORGANIZATION_HEADER: HeaderName = HeaderName::from_static("anthropic-organization-id");
const WORKSPACE_HEADER: HeaderName = HeaderName::from_static("anthropic-workspace-id");
const REQUEST_ID_HEADER: HeaderName = HeaderName::from_static("request-id");

/// `operations` are those of the request's path.
pub async fn serve(mock: &Mock, operations: &[Operation], request: HttpRequest) -> Response {
    let (head, body) = request.into_parts();
    let path = head.uri.path();
    let id = mock.shared.ids.next(REQUEST_PREFIX);
    let operation = gates::find_operation(mock, operations, &head);
    let (handling, template) = match &operation {
        Ok(operation) => (operation.handling, operation.path),
        Err(_) => (unrouted::handling(path), unrouted::template(path)),
    };
    let body = body::read(body, handling.body_limit).await;
    // Found before any refusal, so that the journal has requests to unknown routes too.
    let caller = gates::find_caller(mock, handling.authorization, &head.headers);
    let params = PathParams { template, path };
    let mut incoming =
        Incoming { id, mock, head: &head, params, handling, operation, caller, body, fault: None, busy: None };

    let result = incoming.handle().await;
    if handling.surface == Surface::Api {
        incoming.record(&result);
    }
    let response = incoming.respond(result);
    // Requests that arrived together are answered together, so their client is woken once and not for each.
    tokio::task::yield_now().await;
    response
}

/// A request on its way through the pipeline. What could not be found or read is refused in its turn.
struct Incoming<'a> {
    id: Id,
    mock: &'a Mock,
    head: &'a Parts,
    params: PathParams<'a>,
    handling: Handling,
    operation: ApiResult<&'a Operation>,
    caller: ApiResult<Option<Caller>>,
    body: ApiResult<Bytes>,
    fault: Option<RequestFault>,
    /// After a fault's delay, this keeps the clock from jumping on until the request is handled.
    busy: Option<Busy>,
}

impl Incoming<'_> {
    async fn handle(&mut self) -> ApiResult<Response> {
        let operation = self.operation.clone()?;
        let caller = self.caller.clone()?;
        let body = self.body.clone()?;
        if let Some(caller) = &caller {
            gates::check_key_kind(self.handling.authorization, caller, self.params)?;
            if self.handling.surface == Surface::Api {
                gates::check_beta(self.handling.beta, &self.head.headers)?;
                gates::check_version(&self.head.headers)?;
                self.meet_faults(&caller.workspace).await?;
            }
        }
        if operation.needs_room {
            self.mock.shared.meter.admit(body.len())?;
        }
        let Self { mock, head, params, .. } = *self;
        let request = Request { mock, caller: caller.as_ref(), head, params, body: &body, sender: self.sender() };
        match run_handler(operation, &request)? {
            Reply::Now(response) => Ok(response),
            Reply::Later(response) => {
                // The reply may wait for the clock itself.
                self.busy = None;
                Ok(response.await)
            }
        }
    }

    async fn meet_faults(&mut self, workspace: &Workspace) -> ApiResult<()> {
        self.fault = workspace.faults.lock().on_request(self.head.method.as_str(), self.params.path);
        let Some(fault) = self.fault else { return Ok(()) };
        if fault.delay_ms > 0 {
            self.busy = Some(workspace.clock.sleep(fault.delay_ms).await);
        }
        match fault.error() {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    fn sender(&self) -> Sender {
        if self.fault.is_some() {
            return Sender::Faulted;
        }
        let is_retry = self.head.headers.get(RETRY_COUNT_HEADER).is_some_and(|count| count != "0");
        if is_retry { Sender::Retrying } else { Sender::Client }
    }

    fn workspace(&self) -> Option<&Workspace> {
        match &self.caller {
            Ok(Some(caller)) => Some(&caller.workspace),
            Ok(None) | Err(_) => None,
        }
    }

    fn record(&self, result: &ApiResult<Response>) {
        if let Some(workspace) = self.workspace() {
            self.record_in_journal(workspace, result);
        }
        if let Err(error) = result
            && !error.is_accounted_for
        {
            self.record_as_finding(error);
        }
    }

    fn record_in_journal(&self, workspace: &Workspace, result: &ApiResult<Response>) {
        let (status, error) = match result {
            Ok(response) => (response.status().as_u16(), None),
            Err(error) => (error.status, Some(clip(&error.explained(), 1000).into())),
        };
        let exchange = Exchange {
            id: self.id,
            at: workspace.clock.now(),
            kind: ExchangeKind::Request,
            method: self.head.method.clone(),
            target: clip(self.head.uri.path_and_query().map_or("", |target| target.as_str()), 2000).into(),
            status: Some(status),
            body: KeptBody::of(self.body.as_deref().unwrap_or_default(), self.handling.redaction),
            error,
            fault: self.fault,
        };
        workspace.journal.lock().record(exchange);
    }

    fn record_as_finding(&self, error: &ApiError) {
        let path = clip(self.params.path, 200);
        let message = format!("{} {path} got {}: {}", self.head.method, error.status, error.explained());
        let Some(workspace) = self.workspace() else {
            tracing::warn!("{}", one_line(&clip(&message, 1000)));
            return;
        };
        let mut finding = Finding::new(FindingRule::InvalidRequest, message);
        if let Some(id) = self.params.get("session_id")
            && let Ok(live) = workspace.sessions.get(id)
        {
            finding = live.inspect(|session| finding.about(session, None));
        }
        workspace.findings.add_and_log(finding);
    }

    fn respond(self, result: ApiResult<Response>) -> Response {
        let mut response = match result {
            Ok(response) => self.with_workspace_headers(response),
            Err(error) => error_response(&error, self.id),
        };
        set_header(&mut response, REQUEST_ID_HEADER, self.id.as_str());
        if self.fault.is_some_and(|fault| fault.loses_response) {
            lose(&mut response);
        }
        response
    }

    /// Observed: a stream lacks these.
    fn with_workspace_headers(&self, mut response: Response) -> Response {
        let is_stream = self.operation.as_ref().is_ok_and(|operation| operation.is_stream);
        if self.handling.surface == Surface::Api
            && !is_stream
            && let Some(workspace) = self.workspace()
        {
            response.headers_mut().insert(ORGANIZATION_HEADER, const { HeaderValue::from_static(ORGANIZATION_ID) });
            set_header(&mut response, WORKSPACE_HEADER, workspace.id.as_str());
        }
        response
    }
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
