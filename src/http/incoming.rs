//! A request on its way through the pipeline, and what the record of the client keeps of it.

use std::borrow::Cow;
use std::sync::Arc;

use axum::http::Method;
use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;

use super::app::AppState;
use super::connection::Peer;
use super::handling::{EventTraffic, Handling};
use super::operation::Operation;
use super::request::PathParams;
use crate::api::session::Status;
use crate::api::session::client_event::SendEvents;
use crate::findings::{
    ArrivedRequest, ClientAction, Exchange, ExchangeKind, FailedRequest, Finding, FindingRule, KeptBody, SentEvent,
    SessionAction,
};
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult, ErrorSource};
use crate::wire::fault::RequestFault;
use crate::wire::id::Id;
use crate::wire::redact::{redact_text, redact_urls_in};
use crate::wire::text::clip;
use crate::wire::time::Timestamp;
use crate::workspace::sessions::table::LiveSession;
use crate::workspace::{Caller, Visit, Workspace, WorkspaceHandle};

/// What could not be found or read is refused in its turn.
pub struct Incoming {
    pub id: Id,
    pub app: Arc<AppState>,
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
}

impl Incoming {
    pub fn params(&self) -> PathParams<'_> {
        PathParams { template: self.template, path: self.head.uri.path() }
    }

    pub fn workspace(&self) -> Option<&Arc<WorkspaceHandle>> {
        self.caller.iter().flatten().next().map(|caller| &caller.workspace)
    }

    pub fn session<'w>(&self, workspace: &'w Workspace) -> Option<&'w LiveSession> {
        workspace.sessions.get(self.params().get("session_id")?).ok()
    }

    fn body(&self) -> &[u8] {
        self.body.as_deref().unwrap_or_default()
    }

    fn target(&self) -> Cow<'_, str> {
        clip(self.head.uri.path_and_query().map_or("", |target| target.as_str()), 2000)
    }

    /// `admitted` is its operation, if it has passed the gates. Call it as soon as the fault is known.
    pub fn note_arrival(&self, workspace: &mut Workspace, session: Option<Id>, admitted: Option<&Operation>) {
        let is_stubbed = admitted.is_some_and(|operation| operation.path.is_empty());
        let stubbed_route = is_stubbed.then(|| format!("{} {}", self.head.method, self.head.uri.path()));
        workspace.observe(ClientAction::Requested(ArrivedRequest {
            id: self.id,
            route: stubbed_route.as_deref().or(admitted.map(|operation| operation.pattern.as_str())),
            target: &self.target(),
            session,
            body: self.body(),
            is_stream: admitted.is_some_and(|operation| operation.is_stream),
            fault: self.fault.as_ref(),
        }));
    }

    /// Lets the session's findings name this request as their cause.
    pub fn note_failure(&self, workspace: &mut Workspace, failure: FailedRequest) {
        let Some((traffic, id)) = self.handling.events.zip(self.session(workspace).map(|live| live.id)) else { return };
        let action = match traffic {
            EventTraffic::Send => SessionAction::SendFailed {
                body: self.body(),
                events: &self.sent_events().unwrap_or_default(),
                failure,
            },
            EventTraffic::Read => SessionAction::ReadFailed(failure),
        };
        workspace.observe_in_session(id, action);
    }

    /// `None` if the body is no valid send, or there is no memory to decode it.
    fn sent_events(&self) -> Option<Vec<SentEvent>> {
        let cost = super::body::cost_of_handling(self.body(), self.handling.body_limit);
        let _reservation = cost.map(|bytes| self.app.registry.shared.meter.reserve(bytes)).transpose().ok()?;
        let SendEvents { events } = decode(&crate::wire::json::parse(self.body()).ok()?).ok()?;
        Some(events.iter().map(SentEvent::of).collect())
    }

    pub fn note_result(&self, workspace: &mut Workspace, result: &ApiResult<Response>) {
        let (status, error) = match result {
            Ok(response) => (response.status().as_u16(), None),
            Err(error) => (error.status, Some(clip(&error.explained(), 1000).into())),
        };
        let now = workspace.clock.now();
        workspace.observe_exchange(Exchange {
            id: self.id,
            began_at: self.began_at.unwrap_or(now),
            at: now,
            kind: ExchangeKind::Request,
            method: self.head.method.clone(),
            target: self.target().into(),
            status: Some(status),
            body: KeptBody::of(self.body(), self.handling.redaction),
            error,
            fault: self.fault.clone(),
        });
        let Err(error) = result else { return };
        self.note_failure(workspace, FailedRequest::with_error(error, now));
        if !error.is_accounted_for && !self.has_lost_to_a_person(workspace, error) {
            let rule =
                if error.source == ErrorSource::Mock { FindingRule::NotEmulated } else { FindingRule::InvalidRequest };
            let mut finding = Finding::new(rule, self.describe(error));
            if let Some(live) = self.session(workspace) {
                finding = finding.about(&live.session, None);
            }
            workspace.add_finding(Finding { anchor: Some(self.id), ..finding });
        }
    }

    /// The service refuses to archive, delete or change a session that runs, and a person can have set it running.
    fn has_lost_to_a_person(&self, workspace: &Workspace, error: &ApiError) -> bool {
        let changes_the_session = self.head.method != Method::GET && self.handling.events.is_none();
        let is_kept_running = |live: &LiveSession| {
            workspace.client.session(live.id).interventions.is_under_way() && live.session.status() == Status::Running
        };
        error.status == 400 && changes_the_session && self.session(workspace).is_some_and(is_kept_running)
    }

    pub fn describe(&self, error: &ApiError) -> String {
        let path = clip(self.head.uri.path(), 200);
        let text = format!("{} {path} got {}: {}", self.head.method, error.status, error.explained());
        // It goes into the log. The service's errors can quote the request, and the mock's come when memory is short.
        if error.source == ErrorSource::Mock { redact_urls_in(&text).into() } else { redact_text(&text) }
    }
}
