//! A session's threads.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::session::{Status, ThreadView};
use crate::engine::{lifecycle, view};
use crate::http::extract::Query;
use crate::http::handling::{Authorization, Handling};
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{List, Page, PageQuery};
use crate::workspace::Workspace;

const ALSO_FOR_WORKERS: Handling = Handling { authorization: Authorization::AnyKey, ..Handling::API };

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("GET /v1/sessions/{session_id}/threads", "List a session's threads", ALSO_FOR_WORKERS, list),
        Operation::new("GET /v1/sessions/{session_id}/threads/{thread_id}", "Get a thread", ALSO_FOR_WORKERS, retrieve),
        Operation::new(
            "POST /v1/sessions/{session_id}/threads/{thread_id}/archive",
            "Archive a thread",
            Handling::API,
            archive,
        )
        .needs_no_room(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct ListQuery {
    limit: Option<i64>,
    page: Option<String>,
    #[serde(default, rename = "statuses[]", alias = "statuses")]
    statuses: Vec<Status>,
}

fn list(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<ListQuery>,
) -> ApiResult<Page<ThreadView<'static>>> {
    let ListQuery { limit, page, statuses } = query;
    request.page(workspace, List::oldest_first("thread"), PageQuery { limit, page }, |workspace, paging| {
        let mut driver = request.session(workspace)?;
        let (now, session) = (driver.now, driver.catch_up_but_for_new_threads().session());
        let threads = session.thread_indexes().enumerate().map(|(key, thread)| (key as i64, thread));
        let kept =
            threads.filter(|(_, thread)| statuses.is_empty() || statuses.contains(&session.thread_status(*thread)));
        Ok(paging.cut_short_list(kept).into_page(|thread| view::thread_json(session, thread, now)))
    })
}

fn retrieve(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<ThreadView<'static>>> {
    let mut driver = request.session(workspace)?;
    let (now, session) = (driver.now, driver.catch_up_but_for_new_threads().session());
    Ok(view::thread_json(session, session.find_thread(request.param("thread_id")?)?, now))
}

fn archive(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<ThreadView<'static>>> {
    request.session(workspace)?.catch_up_and_change(|session, cx| {
        let thread = session.find_thread(request.param("thread_id")?)?;
        lifecycle::archive_thread(session, thread, cx)?;
        Ok(view::thread_json(session, thread, cx.now))
    })
}
