//! Sending, listing and streaming events.

use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::session::client_event::SendEvents;
use crate::api::session::event::PreviewKind;
use crate::engine::{Entry, PRIMARY};
use crate::http::operation::{Access, Body, Call, Query, Routes};
use crate::http::reply::{Data, EventStream, Json};
use crate::wire::check;
use crate::wire::error::ApiResult;
use crate::wire::json::RawJson;
use crate::wire::page::{ALL_KEYS, Keys, List, Order, Page, PageQuery, timed_list_query};

pub fn register(routes: &mut Routes) {
    routes.add("POST /v1/sessions/{session_id}/events", "Send events", send).access(Access::AnyKey);
    routes.add("GET /v1/sessions/{session_id}/events", "List events", list).access(Access::AnyKey);
    routes.add("GET /v1/sessions/{session_id}/events/stream", "Stream events", stream).access(Access::AnyKey);
    routes
        .add("GET /v1/sessions/{session_id}/threads/{thread_id}/events", "List a thread's events", list_of_thread)
        .access(Access::AnyKey);
    routes
        .add("GET /v1/sessions/{session_id}/threads/{thread_id}/stream", "Stream a thread's events", stream)
        .access(Access::AnyKey);
}

fn send(call: &mut Call, Body(SendEvents { events }): Body<SendEvents>) -> ApiResult<Json<Data<RawJson>>> {
    match call.session()?.send(events, call.sender, call.is_worker()) {
        Ok(receipt) => Ok(Json::of(&Data { data: receipt.echoes })),
        Err(refusal) => {
            call.is_accounted_for = refusal.violation.is_some();
            Err(refusal.error)
        }
    }
}

timed_list_query!(
    struct ListQuery {
        types: Vec<String>,
    }
);

fn list_of_thread(call: &mut Call, Query(PageQuery { limit, page }): Query<PageQuery>) -> ApiResult<Page> {
    list(call, Query(ListQuery { limit, page, ..ListQuery::default() }))
}

fn list(call: &mut Call, Query(query): Query<ListQuery>) -> ApiResult<Page> {
    let session = call.session()?;
    let paging = call.paging(List::oldest_first("event"), query.paging(), query.order)?;
    let times = query.keys();
    let is_wanted = |kind: &str| query.types.is_empty() || query.types.iter().any(|wanted| wanted == kind);
    session.play(|state, _| {
        let (session, tracker) = (&state.session, &mut state.tracker);
        let thread = call.params().nth(1).map_or(Ok(PRIMARY), |id| session.find_thread(id))?;
        // A queued event has no time, so no filter by time matches it.
        let shows_queued = thread == PRIMARY && times == ALL_KEYS;
        let items = |keys: Keys| {
            let entries =
                session.log(thread).between(&keys).iter().filter(|entry| entry.is_listed() && is_wanted(&entry.kind));
            let queued = crate::engine::view::queued(session)
                .map(|queued| (i64::MAX / 2 + queued.sequence, queued.kind, &**queued.json))
                .filter({
                    let keys = keys.clone();
                    move |(key, ..)| keys.contains(key)
                })
                .filter(|(_, kind, _)| shows_queued && is_wanted(kind));
            entries
                .map(|entry| (entry.at.0, (&*entry.json, Some(entry))))
                .chain(queued.map(|(key, _, json)| (key, (json, None))))
        };
        let mut last = None;
        let page = paging.cut(times.clone(), items, |(json, entry): (&RawJson, Option<&Entry>)| {
            entry.inspect(|entry| tracker.note_shown(entry));
            last = entry.map(|entry| entry.id).or(last);
            json.clone()
        });
        // Newest first, one page is a fair thing to want.
        tracker.note_history_page(
            if paging.cursor.is_some() {
                crate::contract::PageRead::ByCursor
            } else if page.has_more() && paging.list.order == Order::Asc {
                crate::contract::PageRead::FirstOfSeveral
            } else {
                crate::contract::PageRead::AllThatWasWanted
            },
            last,
        );
        Ok(page)
    })
}

#[derive(Deserialize, JsonSchema)]
struct StreamQuery {
    #[serde(default)]
    event_deltas: Vec<PreviewKind>,
}

fn stream(call: &mut Call, Query(StreamQuery { event_deltas }): Query<StreamQuery>) -> ApiResult<EventStream> {
    check::count("event_deltas", event_deltas.len(), 0, 100)?;
    Ok(EventStream(call.session()?.stream(call.params().nth(1), event_deltas)?.boxed()))
}
