//! A request on its way through the pipeline, and what the journal and the report keep of it.

use std::sync::Arc;

use axum::body::Body;
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;

use super::body;
use super::connection::Peer;
use super::handling::{EventTraffic, Handling};
use super::operation::Operation;
use super::request::PathParams;
use crate::contract::cases::{Reply, TracedRequest};
use crate::contract::fault::{RequestFault, sent_types};
use crate::contract::{FailedRequest, Finding, FindingRule};
use crate::runtime::control::{Exchange, ExchangeKind, KeptBody, redact_urls_in};
use crate::runtime::session::LiveSession;
use crate::runtime::strand::Strand;
use crate::runtime::{Caller, Mock, Visit, Workspace};
use crate::wire::error::{ApiError, ApiResult, Origin};
use crate::wire::id::Id;
use crate::wire::text::{clip, one_line};
use crate::wire::time::Timestamp;

/// What could not be found or read is refused in its turn.
pub struct Incoming {
    pub id: Id,
    pub mock: Arc<Mock>,
    pub peer: Peer,
    /// Keeps the workspace from counting as idle. A stream takes it over.
    pub visit: Option<Visit>,
    pub head: Parts,
    /// No operation has its path, so a stub may answer it.
    pub is_unrouted: bool,
    pub template: &'static str,
    pub handling: Handling,
    pub operation: ApiResult<&'static Operation>,
    pub caller: ApiResult<Option<Caller>>,
    pub body: ApiResult<Bytes>,
    /// On its workspace's clock, once it has passed the gates.
    pub began_at: Option<Timestamp>,
    pub fault: Option<RequestFault>,
    /// Its place in the trace, during a run of a case.
    pub traced_at: Option<usize>,
}

impl Incoming {
    pub fn params(&self) -> PathParams<'_> {
        PathParams { template: self.template, path: self.head.uri.path() }
    }

    pub fn workspace(&self) -> Option<&Arc<Workspace>> {
        match &self.caller {
            Ok(Some(caller)) => Some(&caller.workspace),
            Ok(None) | Err(_) => None,
        }
    }

    pub fn strand(&self) -> &Strand {
        match self.workspace() {
            Some(workspace) => workspace.strand(),
            None if self.handling.authorization.needs_key() => &self.mock.lobby,
            None => &self.mock.keyless_strand,
        }
    }

    pub async fn read_body(&mut self, body: Body) {
        self.body = body::read(body, self.handling.body_limit, &self.mock.shared.meter).await;
    }

    pub fn session(&self) -> Option<Arc<LiveSession>> {
        self.workspace()?.sessions.get(self.params().get("session_id")?).ok()
    }

    /// Lets the session's findings name this request as their cause.
    pub fn note_failure(&self, failed: FailedRequest) {
        let Some(traffic) = self.handling.events else { return };
        let Some(live) = self.session() else { return };
        live.track(|tracker, session| match traffic {
            EventTraffic::Send => tracker.note_failed_send(session, self.body.as_deref().unwrap_or_default(), failed),
            EventTraffic::Read => tracker.reading.note_failed_read(failed),
        });
    }

    /// Call it as soon as the fault is known, so that the trace has the request ahead of the events that it causes.
    pub fn trace(&mut self) {
        let Some(recorder) = self.workspace().and_then(|workspace| workspace.sessions.recorder()) else { return };
        let Ok(operation) = &self.operation else { return };
        let reply = match &self.fault {
            Some(RequestFault { status: Some(status), .. }) => Reply::Injected(*status),
            Some(RequestFault { loses_response: true, .. }) => Reply::Lost,
            Some(_) | None => Reply::NotYet,
        };
        let is_stubbed = operation.path.is_empty();
        let route =
            if is_stubbed { format!("{} {}", self.head.method, self.head.uri.path()) } else { operation.pattern() };
        self.traced_at = recorder.note_request(TracedRequest {
            route,
            target: self.target(),
            sends: sent_types(self.body.as_deref().unwrap_or_default()),
            is_stream: operation.is_stream,
            is_faulted: self.fault.is_some(),
            reply,
        });
    }

    fn target(&self) -> Box<str> {
        clip(self.head.uri.path_and_query().map_or("", |target| target.as_str()), 2000).into()
    }

    pub fn record(&self, result: &ApiResult<Response>) {
        if let Some(workspace) = self.workspace() {
            self.record_exchange(workspace, result);
        }
        let Err(error) = result else { return };
        if let Some(workspace) = self.workspace() {
            self.note_failure(FailedRequest::with_error(error, workspace.clock.now()));
        }
        if !error.is_accounted_for && !self.has_lost_to_a_person(error) {
            self.record_as_finding(error);
        }
    }

    fn has_lost_to_a_person(&self, error: &ApiError) -> bool {
        let changes_the_session = self.head.method != Method::GET && self.handling.events.is_none();
        error.status == 400
            && changes_the_session
            && self.session().is_some_and(|live| live.is_kept_running_by_a_person())
    }

    fn record_exchange(&self, workspace: &Workspace, result: &ApiResult<Response>) {
        let (status, error) = match result {
            Ok(response) => (response.status().as_u16(), None),
            Err(error) => (error.status, Some(clip(&error.explained(), 1000).into())),
        };
        let now = workspace.clock.now();
        let exchange = Exchange {
            id: self.id,
            began_at: self.began_at.unwrap_or(now),
            at: now,
            kind: ExchangeKind::Request,
            method: self.head.method.clone(),
            target: self.target(),
            status: Some(status),
            body: KeptBody::of(self.body.as_deref().unwrap_or_default(), self.handling.redaction),
            error,
            fault: self.fault.clone(),
        };
        workspace.journal.lock().record(exchange);
        if let Some((index, recorder)) = self.traced_at.zip(workspace.sessions.recorder()) {
            recorder.note_status(index, status);
        }
    }

    fn record_as_finding(&self, error: &ApiError) {
        let path = clip(self.head.uri.path(), 200);
        let message = format!("{} {path} got {}: {}", self.head.method, error.status, error.explained());
        let message = redact_urls_in(&message);
        let Some(workspace) = self.workspace() else {
            tracing::warn!("{}", one_line(&clip(&message, 1000)));
            return;
        };
        let rule = if error.origin == Origin::Mock { FindingRule::NotEmulated } else { FindingRule::InvalidRequest };
        let mut finding = Finding::new(rule, message);
        if let Some(live) = self.session() {
            finding = live.inspect(|session| finding.about(session, None));
        }
        workspace.findings.add_and_log(Finding { anchor: Some(self.id), ..finding });
    }
}
