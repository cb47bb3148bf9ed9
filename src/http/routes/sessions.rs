//! Sessions.

use crate::api::deleted::Deleted;
use crate::api::record::Record;
use crate::api::session::{SessionCreate, SessionSpec, SessionUpdate, SessionView, Status};
use crate::engine::{lifecycle, view};
use crate::findings::SessionAction;
use crate::http::extract::{Body, ListingQuery};
use crate::http::handling::{Authorization, Handling};
use crate::http::operation::Operation;
use crate::http::request::{Request, use_current_id};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::Json;
use crate::wire::page::{List, Order, Page, PageQuery, timed_list_query};
use crate::workspace::Workspace;

const API: Handling = Handling::API;

type SessionJson = Json<SessionView<'static>>;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/sessions", "Create a session", API, create),
        Operation::new("GET /v1/sessions", "List sessions", API, list),
        Operation::new("GET /v1/sessions/{session_id}", "Get a session", API, retrieve)
            .authorization(Authorization::AnyKey),
        Operation::new("POST /v1/sessions/{session_id}", "Update a session", API, update),
        Operation::new("DELETE /v1/sessions/{session_id}", "Delete a session", API, delete),
        Operation::new("POST /v1/sessions/{session_id}/archive", "Archive a session", API, archive).needs_no_room(),
    ]
}

fn create(workspace: &mut Workspace, request: &Request, Body(create): Body<SessionCreate>) -> ApiResult<SessionJson> {
    let (id, json) = workspace.create_session(create)?;
    if !request.reaches_client {
        workspace.observe_in_session(id, SessionAction::MissedTheId);
    }
    Ok(json)
}

fn retrieve(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<SessionJson> {
    let mut driver = request.session(workspace)?;
    driver.catch_up();
    if request.reaches_client {
        driver.observe(SessionAction::ReadSession);
    }
    Ok(driver.json())
}

fn update(workspace: &mut Workspace, request: &Request, Body(update): Body<SessionUpdate>) -> ApiResult<SessionJson> {
    request.session(workspace)?.update(update)
}

fn archive(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<SessionJson> {
    request.session(workspace)?.catch_up_and_change(|session, cx| {
        lifecycle::archive(session, cx)?;
        Ok(view::session_json(session, cx.now, &cx.setup.settings))
    })
}

fn delete(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<Deleted<SessionSpec>>> {
    let id = request.session(workspace)?.delete()?;
    Ok(Json::of(&Deleted::new(id)))
}

timed_list_query!(
    struct ListQuery {
        agent_id: Option<String>,
        agent_version: Option<i64>,
        deployment_id: Option<String>,
        include_archived: bool,
        memory_store_id: Option<String>,
        #[serde(rename = "statuses[]")]
        statuses: Vec<Status>,
    }
);

impl ListQuery {
    fn keeps(&self, record: &Record<SessionSpec>, status: Status) -> bool {
        let SessionSpec { agent, deployment_id, .. } = &record.body;
        let is_of_agent = |id: &String| {
            agent.primary.id.is_some_and(|own| own.as_str() == id)
                && (self.agent_version.is_none() || self.agent_version == agent.primary.version)
        };
        let mounts_store = |id: &String| record.body.memory_mounts().any(|mount| mount.memory_store_id == *id);
        let is_of_deployment = |id: &String| deployment_id.is_some_and(|own| own.as_str() == id);
        (self.include_archived || !record.is_archived())
            && (self.statuses.is_empty() || self.statuses.contains(&status))
            && self.agent_id.as_ref().is_none_or(is_of_agent)
            && self.memory_store_id.as_ref().is_none_or(mounts_store)
            && self.deployment_id.as_ref().is_none_or(is_of_deployment)
    }
}

fn list(
    workspace: &mut Workspace,
    request: &Request,
    ListingQuery(mut query): ListingQuery<ListQuery>,
) -> ApiResult<Page<SessionView<'static>>> {
    use_current_id(workspace, &mut query.agent_id);
    use_current_id(workspace, &mut query.deployment_id);
    let list = List { pages_backwards: true, ..List::newest_first("session") };
    let times = query.times();
    request.page(workspace, list.ordered(query.order), query.paging(), |workspace, paging| {
        let cursor_time = paging.cursor().and_then(|cursor| cursor.created_at);
        if cursor_time.is_some_and(|time| !times.keeps(time)) {
            return Err(ApiError::invalid("page token is outside the created_at range of the request"));
        }
        let (now, settings) = (workspace.clock.now(), &workspace.setup.current.settings);
        Ok(workspace.sessions.page(paging, now, settings, |session| {
            times.keeps(session.record.created_at) && query.keeps(&session.record, session.shown_status(now, settings))
        }))
    })
}
