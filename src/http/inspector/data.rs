//! What the inspector's page reads and sends.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::session::client_event::SendEvents;
use crate::api::session::logged::SessionEvent;
use crate::contract::{Finding, Sender};
use crate::engine::view::DecisionView;
use crate::engine::{Author, PRIMARY};
use crate::http::extract::{Body, Query};
use crate::http::reply::Data;
use crate::http::request::Request;
use crate::runtime::Workspace;
use crate::runtime::inspection::list::{self, WorkspaceList};
use crate::runtime::inspection::summary::{FindingCounts, SessionSummary};
use crate::runtime::inspection::timeline::{Cursor, Portion, Span, Subject, Timeline};
use crate::runtime::session::{LiveSession, send};
use crate::wire::chunks::LongJson;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Json;
use crate::wire::limits::MIB;
use crate::wire::shapes::Nothing;

/// What opens a timeline has to be quick.
const FIRST_PORTION: Portion = Portion { rows: 300, bytes: MIB };
const LATER_PORTION: Portion = Portion { rows: 2000, bytes: 2 * MIB };
/// The most events, and the most calls, in the answer of [`session`].
const LATEST: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct ListQuery {
    /// Words that a session's title, agent, id or state, or its workspace's name, must have.
    #[serde(default)]
    filter: String,
    /// The `version` of an earlier answer.
    unless: Option<String>,
}

pub fn workspaces(request: &Request, Query(query): Query<ListQuery>) -> ApiResult<Json<WorkspaceList>> {
    let problem = request.mock.shared.fixtures.problem();
    Ok(list::list(&request.mock.workspaces(), &query.filter, problem, query.unless.as_deref()))
}

#[derive(Deserialize, JsonSchema)]
pub struct TimelineQuery {
    /// The `cursor` of an earlier answer.
    after: Option<String>,
    /// The `start` of an earlier answer.
    before: Option<i64>,
}

pub fn timeline(request: &Request, Query(query): Query<TimelineQuery>) -> ApiResult<LongJson<Timeline>> {
    let workspace = find_workspace(request)?;
    let session = request.params.get("session_id").map(|id| workspace.sessions.get_even_if_deleted(id)).transpose()?;
    let (span, portion) = match (query.after, query.before) {
        (None, None) => (Span::Latest, FIRST_PORTION),
        (None, Some(time)) => (Span::Before(time), LATER_PORTION),
        (Some(cursor), None) => (Span::After(Cursor::parse(&cursor)?), LATER_PORTION),
        (Some(_), Some(_)) => return Err(ApiError::invalid("give after or before, and not both")),
    };
    let subject = Subject { workspace: &workspace, session };
    Ok(subject.timeline(span, portion, subject.findings()))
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

/// For programs. The page reads [`timeline`].
pub fn session(
    request: &Request,
    Query(LogPosition { from }): Query<LogPosition>,
) -> ApiResult<LongJson<SessionDetails<'static>>> {
    let workspace = find_workspace(request)?;
    let live = workspace.sessions.get(request.param("session_id")?)?;
    let findings = Subject { workspace: &workspace, session: Some(live.clone()) }.findings();
    let mut counts = FindingCounts::default();
    for finding in &findings {
        counts.add(finding);
    }
    let summary = SessionSummary::of(&live, counts);
    Ok(live.inspect(|session| {
        let log = session.log(PRIMARY).entries();
        let start = from.map_or(log.len().saturating_sub(LATEST), |from| log.len().min(from as usize));
        let next = log.len().min(start + LATEST);
        let listed = log[start..next].iter().filter(|entry| entry.is_listed());
        let events: Vec<_> = listed.map(|entry| entry.json.clone().into_raw()).collect();
        let calls = live.clone().decisions((0..session.calls().count()).rev().take(LATEST));
        let frame = SessionDetails { session: summary, events: Vec::new(), start, next, calls: Vec::new(), findings };
        LongJson::of(&frame).with_list("events", events.into_iter()).with_list("calls", calls)
    }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Meant {
    /// That of the timeline. After a reset under `--seed`, another session has the same ids.
    created_at: Option<i64>,
}

pub fn send(
    request: &Request,
    (Query(meant), Body(SendEvents { events })): (Query<Meant>, Body<SendEvents>),
) -> ApiResult<Json<Data<Json<SessionEvent>>>> {
    let live = session_to_act_on(request, &meant)?;
    request.admit(&events)?;
    Ok(Json::of(&Data { data: send::send(&live, events, Sender::Inspector, Author::Inspector)? }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Release {
    /// That of the hold.
    id: String,
}

pub fn release(
    request: &Request,
    (Query(meant), Body(Release { id })): (Query<Meant>, Body<Release>),
) -> ApiResult<Json<Nothing>> {
    send::release(&session_to_act_on(request, &meant)?, &id)?;
    Ok(Json::of(&Nothing {}))
}

fn session_to_act_on(request: &Request, meant: &Meant) -> ApiResult<Arc<LiveSession>> {
    let workspace = find_workspace(request)?;
    let live = workspace.sessions.get(request.param("session_id")?)?;
    ensure(meant.created_at.is_none_or(|time| time == live.created_at.0), || {
        ApiError::mock(409, "a reset has ended that session, and another has its id")
    })?;
    request.mock.take_up_latest_fixtures(&workspace);
    Ok(live)
}

fn find_workspace(request: &Request) -> ApiResult<Arc<Workspace>> {
    let id = request.param("workspace_id")?;
    let workspace = request.mock.workspaces().into_iter().find(|workspace| workspace.id.as_str() == id);
    let workspace = workspace.ok_or_else(|| ApiError::new(404, "Workspace not found"))?;
    workspace.usage.note_use();
    Ok(workspace)
}
