//! What the inspector's page reads and sends.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::session::Status;
use crate::api::session::client_event::SendEvents;
use crate::api::session::logged::SessionEvent;
use crate::contract::{Finding, Sender};
use crate::engine::view::DecisionView;
use crate::engine::{Author, PRIMARY, Session};
use crate::http::extract::{Body, Query};
use crate::http::reply::Data;
use crate::http::request::Request;
use crate::runtime::Workspace;
use crate::runtime::session::{LiveSession, send};
use crate::wire::chunks::LongJson;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::text::clip;

/// The most workspaces, sessions in each, events in one answer, or calls that the page is sent.
const SHOWN: usize = 200;

#[derive(Serialize, JsonSchema)]
pub struct WorkspaceList {
    data: Vec<WorkspaceSummary>,
    /// How many are not shown.
    more: usize,
}

#[derive(Serialize, JsonSchema)]
struct WorkspaceSummary {
    id: Id,
    label: String,
    sessions: Vec<SessionSummary>,
    more: usize,
}

#[derive(Serialize, JsonSchema)]
struct SessionSummary {
    id: Id,
    title: Option<String>,
    agent: String,
    status: Status,
    /// How many calls wait for an answer.
    waiting: usize,
}

impl SessionSummary {
    fn of(session: &Session) -> Self {
        let spec = &session.record.body;
        Self {
            id: session.record.id,
            title: spec.title.as_deref().map(|title| clip(title, 200).into()),
            agent: spec.agent.primary.config.name.clone(),
            status: session.status(),
            waiting: session.unanswered().count(),
        }
    }
}

impl WorkspaceSummary {
    /// Waiting first, then newest first.
    fn of(workspace: &Workspace) -> Self {
        let mut sessions = workspace.sessions.all();
        sessions.reverse();
        sessions.sort_by_cached_key(|live| live.inspect(|session| session.unanswered().next().is_none()));
        let shown = sessions.iter().take(SHOWN).map(|live| live.inspect(SessionSummary::of)).collect();
        Self {
            id: workspace.id,
            label: workspace.label.clone(),
            sessions: shown,
            more: sessions.len().saturating_sub(SHOWN),
        }
    }
}

/// Those with a waiting session first, those with no session last, and otherwise newest first.
pub fn workspaces(request: &Request, (): ()) -> ApiResult<Json<WorkspaceList>> {
    let newest_first = request.mock.workspaces().into_iter().rev();
    let mut data: Vec<_> = newest_first.map(|workspace| WorkspaceSummary::of(&workspace)).collect();
    data.sort_by_key(|workspace| match workspace.sessions.first() {
        Some(session) if session.waiting > 0 => 0,
        Some(_) => 1,
        None => 2,
    });
    let more = data.len().saturating_sub(SHOWN);
    data.truncate(SHOWN);
    Ok(Json::of(&WorkspaceList { data, more }))
}

#[derive(Deserialize, JsonSchema)]
pub struct LogPosition {
    /// Where the last answer ended. Without it, the latest events are given.
    from: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct SessionDetails<'a> {
    session: SessionSummary,
    events: Vec<&'a Json<SessionEvent>>,
    /// The positions in the log at which `events` start and end.
    start: usize,
    next: usize,
    /// Newest first.
    calls: Vec<DecisionView<'a>>,
    findings: Vec<Finding>,
}

pub fn session(
    request: &Request,
    Query(LogPosition { from }): Query<LogPosition>,
) -> ApiResult<LongJson<SessionDetails<'static>>> {
    let (workspace, live) = find_session(request)?;
    let mut findings = workspace.findings.of_session(live.id);
    findings.extend(live.findings_if_stopped());
    Ok(live.inspect(|session| {
        let log = session.log(PRIMARY).entries();
        let start = from.map_or(log.len().saturating_sub(SHOWN), |from| log.len().min(from as usize));
        let next = log.len().min(start + SHOWN);
        let listed = log[start..next].iter().filter(|entry| entry.is_listed());
        let events: Vec<_> = listed.map(|entry| entry.json.clone().into_raw()).collect();
        let calls = live.clone().decisions((0..session.calls().count()).rev().take(SHOWN));
        let session = SessionSummary::of(session);
        let frame = SessionDetails { session, events: Vec::new(), start, next, calls: Vec::new(), findings };
        LongJson::of(&frame).with_list("events", events.into_iter()).with_list("calls", calls)
    }))
}

pub fn send(
    request: &Request,
    Body(SendEvents { events }): Body<SendEvents>,
) -> ApiResult<Json<Data<Json<SessionEvent>>>> {
    let (_, live) = find_session(request)?;
    request.admit(&events)?;
    Ok(Json::of(&Data { data: send::send(&live, events, Sender::Inspector, Author::Inspector)? }))
}

fn find_session(request: &Request) -> ApiResult<(Arc<Workspace>, Arc<LiveSession>)> {
    let id = request.param("workspace_id")?;
    let workspace = request.mock.workspaces().into_iter().find(|workspace| workspace.id.as_str() == id);
    let workspace = workspace.ok_or_else(|| ApiError::new(404, "Workspace not found"))?;
    workspace.usage.note_use();
    let live = workspace.sessions.get(request.param("session_id")?)?;
    Ok((workspace, live))
}
