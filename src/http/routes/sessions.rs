//! Sessions and their threads.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::session::mount::Mount;
use crate::api::session::{SessionCreate, SessionSpec, SessionUpdate, SessionView, Status, ThreadView};
use crate::engine::{Context, Session};
use crate::http::operation::{Access, Body, Call, Query, Routes};
use crate::http::reply::Json;
use crate::runtime::render;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Object;
use crate::wire::page::{ALL_KEYS, Keys, List, Order, Page, PageQuery, timed_list_query};

type SessionJson = Json<SessionView<'static>>;

pub fn register(routes: &mut Routes) {
    routes.add("POST /v1/sessions", "Create a session", create);
    routes.add("GET /v1/sessions", "List sessions", list);
    routes
        .add("GET /v1/sessions/{session_id}", "Get a session", |call, ()| change(call, |_, _| Ok(())))
        .access(Access::AnyKey);
    routes.add("POST /v1/sessions/{session_id}", "Update a session", update);
    routes.add("DELETE /v1/sessions/{session_id}", "Delete a session", delete);
    routes.add("POST /v1/sessions/{session_id}/archive", "Archive a session", |call, ()| {
        change(call, crate::engine::lifecycle::archive)
    });
    routes
        .add("GET /v1/sessions/{session_id}/threads", "List a session's threads", list_threads)
        .access(Access::AnyKey);
    routes
        .add("GET /v1/sessions/{session_id}/threads/{thread_id}", "Get a thread", retrieve_thread)
        .access(Access::AnyKey);
    routes.add("POST /v1/sessions/{session_id}/threads/{thread_id}/archive", "Archive a thread", archive_thread);
}

fn create(call: &mut Call, Body(create): Body<SessionCreate>) -> ApiResult<SessionJson> {
    call.workspace()?.create_session(create).map(Json::from)
}

fn change(call: &Call, change: impl FnOnce(&mut Session, &mut Context) -> ApiResult<()>) -> ApiResult<SessionJson> {
    call.session()?.play(|state, cx| {
        change(&mut state.session, cx)
            .map(|()| render(&crate::engine::view::session(&state.session, cx.now, &cx.setup.settings)).into())
    })
}

fn update(call: &mut Call, Body(update): Body<SessionUpdate>) -> ApiResult<SessionJson> {
    change(call, |session, cx| crate::engine::lifecycle::update(session, update, cx))
}

fn delete(call: &mut Call, (): ()) -> ApiResult<Json<Object>> {
    call.session()?.delete().map(super::deleted::<SessionSpec>)
}

timed_list_query!(
    struct ListQuery {
        agent_id: Option<String>,
        agent_version: Option<i64>,
        deployment_id: Option<String>,
        include_archived: bool,
        memory_store_id: Option<String>,
        statuses: Vec<Status>,
    }
);

impl ListQuery {
    fn keeps(&self, session: &Session, status: Status) -> bool {
        let SessionSpec { agent, resources, .. } = &session.record.body;
        let is_of_agent = |id: &String| {
            agent.primary.id.is_some_and(|own| own.as_str() == id)
                && (self.agent_version.is_none() || self.agent_version == agent.primary.version)
        };
        let mounts = |id: &String| {
            resources
                .iter()
                .any(|mount| matches!(mount, Mount::MemoryStore { memory_store_id, .. } if memory_store_id == id))
        };
        (self.include_archived || !session.record.is_archived())
            && (self.statuses.is_empty() || self.statuses.contains(&status))
            && self.agent_id.as_ref().is_none_or(is_of_agent)
            && self.memory_store_id.as_ref().is_none_or(mounts)
            // No session here comes from a deployment.
            && self.deployment_id.is_none()
    }
}

fn list(call: &mut Call, Query(query): Query<ListQuery>) -> ApiResult<Page> {
    let keys = query.keys();
    let list = List { pages_backwards: true, ..List::newest_first("session") };
    call.page(list, query.paging(), query.order, |paging| {
        ensure(paging.cursor.is_none_or(|cursor| keys.contains(&cursor.key)), || {
            ApiError::invalid("page token is outside the created_at range of the request")
        })?;
        Ok(call.workspace()?.list_sessions(paging, keys, |session, status| query.keeps(session, status)))
    })
}

#[derive(Deserialize, JsonSchema)]
struct ThreadQuery {
    limit: Option<i64>,
    page: Option<String>,
    #[serde(default)]
    statuses: Vec<Status>,
}

fn list_threads(call: &mut Call, Query(ThreadQuery { limit, page, statuses }): Query<ThreadQuery>) -> ApiResult<Page> {
    call.page(List::oldest_first("thread"), PageQuery { limit, page }, None, |paging| {
        Ok(call.session()?.play(|state, cx| {
            let all = state
                .session
                .thread_indexes()
                .enumerate()
                .map(|(key, index)| (key as i64, crate::engine::view::thread(&state.session, index, cx.now)));
            let kept = all.filter(|(_, thread)| statuses.is_empty() || statuses.contains(&thread.status));
            paging.cut(ALL_KEYS, |keys: Keys| kept.filter(move |(key, _)| keys.contains(key)), |thread| render(&thread))
        }))
    })
}

fn change_thread(
    call: &Call,
    change: impl FnOnce(&mut Session, crate::engine::ThreadIndex, &mut Context) -> ApiResult<()>,
) -> ApiResult<Json<ThreadView<'static>>> {
    call.session()?.play(|state, cx| {
        let thread = state.session.find_thread(call.ids()[1])?;
        change(&mut state.session, thread, cx)?;
        Ok(render(&crate::engine::view::thread(&state.session, thread, cx.now)).into())
    })
}

fn retrieve_thread(call: &mut Call, (): ()) -> ApiResult<Json<ThreadView<'static>>> {
    change_thread(call, |_, _, _| Ok(()))
}

fn archive_thread(call: &mut Call, (): ()) -> ApiResult<Json<ThreadView<'static>>> {
    change_thread(call, crate::engine::lifecycle::archive_thread)
}
