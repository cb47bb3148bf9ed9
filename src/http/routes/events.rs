//! Sending, listing and streaming events.

use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::session::client_event::SendEvents;
use crate::api::session::event::PreviewKind;
use crate::api::session::logged::SessionEvent;
use crate::http::extract::{Body, ListingQuery, Query};
use crate::http::handling::{Authorization, EventTraffic, Handling};
use crate::http::operation::Operation;
use crate::http::reply::{Data, EventStream};
use crate::http::request::Request;
use crate::wire::check;
use crate::wire::chunks::LongJson;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{List, Order, Page, PageQuery, timed_list_query};
use crate::workspace::Workspace;
use crate::workspace::sessions::history::HistoryFilter;
use crate::workspace::sessions::{history, send, stream};

/// Workers use these routes too.
const SENDS: Handling =
    Handling { authorization: Authorization::AnyKey, events: Some(EventTraffic::Send), ..Handling::API };
const READS: Handling = Handling { events: Some(EventTraffic::Read), ..SENDS };

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/sessions/{session_id}/events", "Send events", SENDS, send).needs_no_room(),
        Operation::new("GET /v1/sessions/{session_id}/events", "List events", READS, list),
        Operation::new("GET /v1/sessions/{session_id}/events/stream", "Stream events", READS, stream),
        Operation::new(
            "GET /v1/sessions/{session_id}/threads/{thread_id}/events",
            "List a thread's events",
            READS,
            list_of_thread,
        ),
        Operation::new(
            "GET /v1/sessions/{session_id}/threads/{thread_id}/stream",
            "Stream a thread's events",
            READS,
            stream,
        ),
    ]
}

fn send(
    workspace: &mut Workspace,
    request: &Request,
    Body(SendEvents { events }): Body<SendEvents>,
) -> ApiResult<LongJson<Data<Json<SessionEvent>>>> {
    let session = request.session(workspace)?;
    request.admit(&events)?;
    let echoes = send::send(session, events, request.sender, request.author())?;
    Ok(Data::long(echoes.into_iter().map(Json::into_raw)))
}

timed_list_query!(
    struct ListQuery {
        #[serde(rename = "types[]")]
        types: Vec<String>,
    }
);

fn list(
    workspace: &mut Workspace,
    request: &Request,
    ListingQuery(query): ListingQuery<ListQuery>,
) -> ApiResult<Page<SessionEvent>> {
    let session = request.session(workspace)?;
    let paging = request.paging(session.workspace, List::oldest_first("event").ordered(query.order), query.paging())?;
    let filter = HistoryFilter { times: query.times(), types: query.types };
    history::list(session, request.params.get("thread_id"), &paging, &filter, request.reaches_client)
}

fn list_of_thread(
    workspace: &mut Workspace,
    request: &Request,
    Query(PageQuery { limit, page }): Query<PageQuery>,
) -> ApiResult<Page<SessionEvent>> {
    list(workspace, request, ListingQuery(ListQuery { limit, page, ..ListQuery::default() }))
}

#[derive(Deserialize, JsonSchema)]
struct StreamQuery {
    #[serde(default, rename = "event_deltas[]", alias = "event_deltas")]
    event_deltas: Vec<PreviewKind>,
}

fn stream(
    workspace: &mut Workspace,
    request: &Request,
    Query(StreamQuery { event_deltas }): Query<StreamQuery>,
) -> ApiResult<EventStream> {
    check::count("event_deltas", event_deltas.len(), 0, 100)?;
    Ok(EventStream(
        stream::open(
            request.session(workspace)?,
            request.handle()?.executor.clone(),
            request.params.get("thread_id"),
            event_deltas,
            Box::new(request.peer.watcher()),
        )?
        .boxed(),
    ))
}
