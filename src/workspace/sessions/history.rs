//! The list of a thread's events.

use super::driver::SessionDriver;
use crate::api::session::logged::SessionEvent;
use crate::engine::{Entry, PRIMARY, Session, ThreadIndex, view};
use crate::findings::{ClientAction, PageRead, SessionAction};
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, Cut, Keys, Order, Page, Paging, Position, TimeFilter};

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
    mut driver: SessionDriver,
    thread_id: Option<&str>,
    paging: &Paging,
    filter: &HistoryFilter,
    reaches_client: bool,
) -> ApiResult<Page<SessionEvent>> {
    if thread_id.is_none() {
        driver.catch_up()
    } else {
        driver.catch_up_but_for_new_threads()
    };
    let session = &driver.workspace.sessions[driver.id].session;
    let cut = cut(session, session.thread_or_primary(thread_id)?, paging, filter);
    if reaches_client {
        let logged =
            cut.items.iter().filter_map(|listed| if let Listed::Logged(entry) = listed { Some(*entry) } else { None });
        // Newest first, one page is a fair thing to want.
        let read = PageRead::of(paging, cut.has_more() && paging.order() == Order::Asc);
        let action = SessionAction::ReadHistory { entries: &logged.collect::<Vec<_>>(), read };
        driver.workspace.client.observe(driver.now, ClientAction::InSession(session, action));
    }
    Ok(cut.of_any_size().into_page(|listed| match listed {
        Listed::Logged(entry) => entry.json.clone(),
        Listed::Queued(json) => json.clone(),
    }))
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
            .filter(|entry| entry.is_listed() && filter.keeps_type(entry.event_type.name()))
            .filter(move |entry| entry.sequence.is_none_or(|sequence| sequence.get() > shown))
            .map(move |entry| (Position { queued_shown: shown, ..entry.at.0.into() }, Listed::Logged(entry)));
        let queued = view::queued(session)
            .filter(move |queued| {
                shows_queued && queued.sequence > shown && filter.keeps_type(queued.event_type.name())
            })
            .map(move |queued| (position_of_queued(queued.sequence), Listed::Queued(queued.json)))
            .filter(move |(position, _)| position.key <= last_key);
        logged.chain(queued)
    })
}
