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

fn list(request: &Request, Query(query): Query<ListQuery>) -> ApiResult<Page<ThreadView<'static>>> {
    let ListQuery { limit, page, statuses } = query;
    request.page(List::oldest_first("thread"), PageQuery { limit, page }, |paging| {
        Ok(request.session()?.read_threads(|session, cx| {
            let threads = session.thread_indexes().enumerate().map(|(key, thread)| (key as i64, thread));
            let kept =
                threads.filter(|(_, thread)| statuses.is_empty() || statuses.contains(&session.thread_status(*thread)));
            paging.cut_short_list(kept).into_page(|thread| view::thread_json(session, thread, cx.now))
        }))
    })
}

fn retrieve(request: &Request, (): ()) -> ApiResult<Json<ThreadView<'static>>> {
    request.session()?.read_threads(|session, cx| {
        let thread = session.find_thread(request.param("thread_id")?)?;
        Ok(view::thread_json(session, thread, cx.now))
    })
}

fn archive(request: &Request, (): ()) -> ApiResult<Json<ThreadView<'static>>> {
    request.session()?.catch_up_and_change(|session, cx| {
        let thread = session.find_thread(request.param("thread_id")?)?;
        lifecycle::archive_thread(session, thread, cx)?;
        Ok(view::thread_json(session, thread, cx.now))
    })
}
