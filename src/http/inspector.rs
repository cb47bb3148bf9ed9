//! The inspector's routes. They cross workspaces, so each needs the token.

use axum::http::header::ACCEPT;
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::Response;
use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;

use super::app::AppState;
use super::handling::{Authorization, BodyLimit, Handling};
use super::operation::Operation;
use super::reply::{Download, Later};
use super::response::response;
use crate::api::session::client_event::SendEvents;
use crate::api::session::logged::SessionEvent;
use crate::engine::Author;
use crate::findings::Sender;
use crate::http::extract::{Body, Query};
use crate::http::reply::Data;
use crate::http::request::Request;
use crate::inspector::list::WorkspaceList;
use crate::inspector::timeline::{Cursor, Span, Subject, Timeline};
use crate::inspector::{Portion, html, list};
use crate::wire::chunks::LongJson;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Json;
use crate::wire::limits::MIB;
use crate::wire::shapes::Nothing;
use crate::workspace::Workspace;
use crate::workspace::sessions::{SessionDriver, send};

const INSPECTOR: Handling = Handling { authorization: Authorization::InspectorToken, ..Handling::CONTROL };
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub fn inspector_path(app: &AppState) -> String {
    format!("/_mock/inspector/{}/", app.inspector_token)
}

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::without_workspace("GET /_mock/inspector/{token}/", "The page", INSPECTOR, |_, ()| {
            asset("text/html; charset=utf-8", html::HTML)
        }),
        Operation::without_workspace("GET /_mock/inspector/{token}/page.css", "Its style", INSPECTOR, |_, ()| {
            asset("text/css; charset=utf-8", html::STYLE)
        }),
        Operation::without_workspace("GET /_mock/inspector/{token}/page.js", "Its script", INSPECTOR, |_, ()| {
            asset("text/javascript; charset=utf-8", html::SCRIPT)
        }),
        Operation::without_workspace(
            "GET /_mock/inspector/{token}/workspaces",
            "Workspaces and their sessions",
            INSPECTOR,
            workspaces,
        ),
        Operation::new(
            "POST /_mock/inspector/{token}/workspaces/{workspace_id}/{session_id}",
            "Send events as a person",
            Handling { body_limit: BodyLimit::Service, ..INSPECTOR },
            send,
        )
        .needs_no_room(),
        Operation::new(
            "POST /_mock/inspector/{token}/workspaces/{workspace_id}/{session_id}/release",
            "End one hold as a person",
            INSPECTOR,
            release,
        )
        .needs_no_room(),
        Operation::new(
            "GET /_mock/inspector/{token}/timelines/{workspace_id}",
            "A workspace's requests, and the findings of no session",
            INSPECTOR,
            timeline,
        ),
        Operation::new(
            "GET /_mock/inspector/{token}/timelines/{workspace_id}/{session_id}",
            "A session's timeline",
            INSPECTOR,
            timeline,
        ),
    ]
}

/// For a person who opens a wrong address. It is the same with any token, so it tells nothing about the right one.
pub fn page_for_a_wrong_address(head: &Parts) -> Option<Response> {
    let wants_a_page = head.headers.get(ACCEPT)?.to_str().ok()?.contains("text/html");
    (wants_a_page && head.uri.path().starts_with("/_mock/inspector")).then(|| {
        let mut page = response(HeaderValue::from_static("text/html; charset=utf-8"), html::NOT_FOUND);
        *page.status_mut() = StatusCode::NOT_FOUND;
        page
    })
}

fn asset(kind: &'static str, text: &'static str) -> ApiResult<Download> {
    let mut response = response(HeaderValue::from_static(kind), text);
    for (name, value) in
        [("content-security-policy", CONTENT_POLICY), ("referrer-policy", "no-referrer"), ("cache-control", "no-store")]
    {
        response.headers_mut().insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    Ok(Download(response))
}

/// What opens a timeline has to be quick.
const FIRST_PORTION: Portion = Portion { rows: 300, bytes: MIB };
const LATER_PORTION: Portion = Portion { rows: 2000, bytes: 2 * MIB };

#[derive(Deserialize, JsonSchema)]
struct ListQuery {
    /// Words that a session's title, agent, id or state, or its workspace's name, must have.
    #[serde(default)]
    filter: String,
    /// The `version` of an earlier answer.
    unless: Option<String>,
}

fn workspaces(request: &Request, Query(query): Query<ListQuery>) -> ApiResult<Later<WorkspaceList>> {
    Ok(Later(list::list(request.app.registry.clone(), query.filter, query.unless).map(Ok).boxed()))
}

#[derive(Deserialize, JsonSchema)]
struct TimelineQuery {
    /// The `cursor` of an earlier answer.
    after: Option<String>,
    /// The `start` of an earlier answer.
    before: Option<i64>,
}

fn timeline(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<TimelineQuery>,
) -> ApiResult<LongJson<Timeline>> {
    let session = request.params.get("session_id").map(|id| workspace.sessions.get_for_a_page(id)).transpose()?;
    let (span, portion) = match (query.after, query.before) {
        (None, None) => (Span::Latest, FIRST_PORTION),
        (None, Some(time)) => (Span::Before(time), LATER_PORTION),
        (Some(cursor), None) => (Span::After(Cursor::parse(&cursor)?), LATER_PORTION),
        (Some(_), Some(_)) => return Err(ApiError::invalid("give after or before, and not both")),
    };
    let subject = Subject { workspace, session };
    Ok(subject.timeline(span, portion, subject.findings()))
}

#[derive(Deserialize, JsonSchema)]
struct MeantSession {
    /// That of the timeline. After a reset under `--seed`, another session has the same ids.
    created_at: Option<i64>,
}

fn send(
    workspace: &mut Workspace,
    request: &Request,
    (Query(meant), Body(SendEvents { events })): (Query<MeantSession>, Body<SendEvents>),
) -> ApiResult<Json<Data<Json<SessionEvent>>>> {
    let driver = session_to_act_on(workspace, request, &meant)?;
    request.admit(&events)?;
    Ok(Json::of(&Data { data: send::send(driver, events, Sender::Inspector, Author::Inspector)? }))
}

#[derive(Deserialize, JsonSchema)]
struct Release {
    /// That of the hold.
    id: String,
}

fn release(
    workspace: &mut Workspace,
    request: &Request,
    (Query(meant), Body(Release { id })): (Query<MeantSession>, Body<Release>),
) -> ApiResult<Json<Nothing>> {
    send::release(session_to_act_on(workspace, request, &meant)?, &id)?;
    Ok(Json::of(&Nothing {}))
}

fn session_to_act_on<'w>(
    workspace: &'w mut Workspace,
    request: &Request,
    meant: &MeantSession,
) -> ApiResult<SessionDriver<'w>> {
    let driver = workspace.drive(request.param("session_id")?)?;
    ensure(meant.created_at.is_none_or(|time| time == driver.session().record.created_at.0), || {
        ApiError::mock(409, "a reset has ended that session, and another has its id")
    })?;
    Ok(driver)
}
