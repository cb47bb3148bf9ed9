//! The list of a thread's events.

use std::sync::Arc;

use super::live::LiveSession;
use super::sidelines::Sidelines;
use crate::api::session::logged::SessionEvent;
use crate::contract::{ClientTracker, PageRead};
use crate::engine::{Entry, PRIMARY, Session, ThreadIndex, view};
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, Cut, Keys, Order, Page, Paging, Position, TimeFilter};
use crate::wire::time::Timestamp;

/// An event's key is its time. Observed: queued events are listed last, so newest first they get keys that no time
/// reaches.
const FIRST_QUEUED_KEY: i64 = i64::MAX / 2;

pub struct HistoryFilter {
    pub times: TimeFilter,
    /// Empty for all.
    pub types: Vec<String>,
}

impl HistoryFilter {
    fn keeps_type(&self, kind: &str) -> bool {
        self.types.is_empty() || self.types.iter().any(|wanted| wanted == kind)
    }
}

enum Listed<'a> {
    Logged(&'a Entry),
    Queued(&'a Json<SessionEvent>),
}

/// With no `thread_id`, the primary's. A page that will not reach the client shows it nothing.
pub fn list(
    live: &Arc<LiveSession>,
    thread_id: Option<&str>,
    paging: &Paging,
    filter: &HistoryFilter,
    reaches_client: bool,
) -> ApiResult<Page<SessionEvent>> {
    if thread_id.is_none() {
        live.catch_up();
    }
    live.catch_up_for_threads(|state, cx| {
        let thread = state.session.thread_or_primary(thread_id)?;
        let cut = cut(&state.session, thread, paging, filter);
        if reaches_client {
            note_page(&mut state.tracker, &mut state.sidelines, &cut, paging, cx.now);
        }
        Ok(cut.of_any_size().into_page(|listed| match listed {
            Listed::Logged(entry) => entry.json.clone(),
            Listed::Queued(json) => json.clone(),
        }))
    })
}

fn note_page(
    tracker: &mut ClientTracker,
    sidelines: &mut Sidelines,
    cut: &Cut<Listed>,
    paging: &Paging,
    now: Timestamp,
) {
    let mut last_logged = None;
    for listed in &cut.items {
        if let Listed::Logged(entry) = listed {
            tracker.reading.note_shown(entry);
            sidelines.note_shown(entry);
            last_logged = Some(*entry);
        }
    }
    // Newest first, one page is a fair thing to want.
    let ought_to_go_on = cut.has_more() && paging.order() == Order::Asc;
    tracker.note_history_page(PageRead::of(paging, ought_to_go_on), last_logged, now);
}

fn cut<'a>(session: &'a Session, thread: ThreadIndex, paging: &Paging, filter: &HistoryFilter) -> Cut<Listed<'a>> {
    let times = filter.times.microseconds();
    // A queued event has no time, so no filter by time matches it.
    let shows_queued = thread == PRIMARY && times == ALL_KEYS;
    let log = session.log(thread);
    // Oldest first, the log grows behind the queued events that a page has shown. Its cursor holds both places.
    let shown = paging.cursor().map_or(0, |cursor| cursor.queued_shown);
    let end_of_log = log.entries().last().map_or(0, |entry| entry.at.0);
    let position_of_queued = move |sequence| match paging.order() {
        Order::Asc => Position { queued_shown: sequence, ..end_of_log.into() },
        Order::Desc => (FIRST_QUEUED_KEY + sequence).into(),
    };
    paging.cut(times, |keys: Keys| {
        let last_key = *keys.end();
        let logged = (log.between(&keys).iter())
            .filter(|entry| entry.is_listed() && filter.keeps_type(&entry.kind))
            .filter(move |entry| entry.sequence.is_none_or(|sequence| sequence.get() > shown))
            .map(move |entry| (Position { queued_shown: shown, ..entry.at.0.into() }, Listed::Logged(entry)));
        let queued = view::queued(session)
            .filter(move |queued| shows_queued && queued.sequence > shown && filter.keeps_type(queued.kind))
            .map(move |queued| (position_of_queued(queued.sequence), Listed::Queued(queued.json)))
            .filter(move |(position, _)| position.key <= last_key);
        logged.chain(queued)
    })
}
