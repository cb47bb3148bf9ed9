//! The inspector: a page for looking at sessions, and for answering a call by hand.
//!
//! It crosses workspaces, so every route needs the token. Nothing that it reads counts as shown to the client.

use axum::http::{HeaderName, HeaderValue};
use axum::response::Response;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::operation::{Access, Body, Call, Query, Routes};
use super::reply::{Json, response};
use crate::api::session::client_event::SendEvents;
use crate::contract::Sender;
use crate::engine::{PRIMARY, Session};
use crate::runtime::{Mock, SessionHandle, Workspace};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::Object;
use crate::wire::text::clip;

/// The most workspaces, sessions in each, events in one answer, or calls that the page is sent.
const SHOWN: usize = 200;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub fn inspector_path(mock: &Mock) -> String {
    format!("/_mock/inspector/{}/", mock.inspector_token)
}

pub fn register(routes: &mut Routes) {
    let first = routes.operations.len();
    routes.add("GET /_mock/inspector/{token}/", "The page", |_, ()| {
        asset("text/html; charset=utf-8", include_str!("index.html"))
    });
    routes
        .add("GET /_mock/inspector/{token}/page.css", "Its style", |_, ()| asset("text/css", include_str!("page.css")));
    routes.add("GET /_mock/inspector/{token}/page.js", "Its script", |_, ()| {
        asset("text/javascript", include_str!("page.js"))
    });
    routes.add("GET /_mock/inspector/{token}/workspaces", "Workspaces and their sessions", workspaces);
    routes.add("GET /_mock/inspector/{token}/workspaces/{workspace_id}/{session_id}", "One session", session);
    routes.add("POST /_mock/inspector/{token}/workspaces/{workspace_id}/{session_id}", "Send events as a person", send);
    routes.operations[first..].iter_mut().for_each(|operation| operation.access = Access::InspectorToken);
}

fn asset(kind: &'static str, text: &'static str) -> ApiResult<Response> {
    let mut response = response(HeaderValue::from_static(kind), text);
    for (name, value) in
        [("content-security-policy", POLICY), ("referrer-policy", "no-referrer"), ("cache-control", "no-store")]
    {
        response.headers_mut().insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    Ok(response)
}

fn summary(session: &Session) -> Value {
    let (record, waiting) = (&session.record, session.unanswered().count());
    let title = record.body.title.as_deref().map(|title| clip(title, 200));
    json!({ "id": record.id, "title": title, "agent": record.body.agent.primary.config.name, "status": session.status(), "waiting": waiting })
}

/// Waiting first, then newest first.
fn workspaces(call: &mut Call, (): ()) -> ApiResult<Json<Object>> {
    let is_waiting = |session: &SessionHandle| session.peek(|state| state.session.unanswered().next().is_some());
    let mut all: Vec<_> = call
        .mock
        .workspaces()
        .into_iter()
        .rev()
        .map(|workspace| {
            let mut sessions: Vec<_> =
                workspace.all_sessions().into_iter().rev().map(|session| (!is_waiting(&session), session)).collect();
            sessions.sort_by_key(|(is_quiet, _)| *is_quiet);
            (workspace, sessions)
        })
        .collect();
    all.sort_by_key(|(_, sessions)| (sessions.is_empty(), sessions.first().is_some_and(|(is_quiet, _)| *is_quiet)));
    let data = all.iter().take(SHOWN).map(|(workspace, sessions)| {
        let shown: Vec<Value> = sessions.iter().take(SHOWN).map(|(_, session)| session.peek(|state| summary(&state.session))).collect();
        json!({ "id": workspace.id, "label": workspace.label, "sessions": shown, "more": sessions.len().saturating_sub(SHOWN) })
    });
    Ok(Json::of(&json!({ "data": data.collect::<Vec<_>>(), "more": all.len().saturating_sub(SHOWN) })))
}

fn find(call: &Call) -> ApiResult<(std::sync::Arc<Workspace>, SessionHandle)> {
    let workspace =
        call.mock.workspaces().into_iter().find(|workspace| Some(workspace.id.as_str()) == call.params().nth(1));
    let workspace = workspace.ok_or_else(|| ApiError::new(404, "Workspace not found"))?;
    workspace.session(call.ids()[1]).map(|session| (workspace, session))
}

#[derive(Deserialize, JsonSchema)]
struct Position {
    /// Where the last answer ended. Without it, the latest events are given.
    from: Option<u64>,
}

fn session(call: &mut Call, Query(Position { from }): Query<Position>) -> ApiResult<Json<Object>> {
    let (workspace, handle) = find(call)?;
    Ok(handle.peek(|state| {
        let (session, log) = (&state.session, state.session.log(PRIMARY).entries());
        let start = from.map_or(log.len().saturating_sub(SHOWN), |from| log.len().min(from as usize));
        let entries = &log[start..log.len().min(start + SHOWN)];
        let events: Vec<_> = entries.iter().filter(|entry| entry.is_listed()).map(|entry| &entry.json).collect();
        let mut findings = workspace.past_findings(session.record.id);
        findings.extend(crate::contract::findings_if_stopped(&state.tracker, session));
        let calls: Vec<_> = crate::engine::view::decisions(session).rev().take(SHOWN).collect();
        Json::of(&json!({ "session": summary(session), "events": events, "start": start, "next": start + entries.len(), "calls": calls, "findings": findings }))
    }))
}

fn send(call: &mut Call, Body(SendEvents { events }): Body<SendEvents>) -> ApiResult<Json<Object>> {
    let receipt = find(call)?.1.send(events, Sender::Inspector, false).map_err(|refusal| refusal.error)?;
    Ok(Json::of(&json!({ "data": receipt.echoes })))
}
