//! The list of a thread's events.

use std::sync::Arc;

use super::live::LiveSession;
use crate::api::session::logged::SessionEvent;
use crate::contract::PageRead;
use crate::engine::{Entry, PRIMARY, Session, ThreadIndex, view};
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, Cut, Keys, Order, Page, Paging, Position, TimeFilter};

/// An event's key is its time. Observed: queued events are listed last, so they get keys that no time reaches.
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

/// With no `thread_id`, the primary's.
pub fn list(
    live: &Arc<LiveSession>,
    thread_id: Option<&str>,
    paging: &Paging,
    filter: &HistoryFilter,
) -> ApiResult<Page<SessionEvent>> {
    live.catch_up_with_state(|state, _| {
        let thread = state.session.thread_or_primary(thread_id)?;
        let cut = cut(&state.session, thread, paging, filter);
        let mut last_logged = None;
        for listed in &cut.items {
            if let Listed::Logged(entry) = listed {
                state.tracker.note_shown(entry);
                last_logged = Some(entry.id);
            }
        }
        // Newest first, one page is a fair thing to want.
        let ought_to_go_on = cut.has_more() && paging.order() == Order::Asc;
        state.tracker.note_history_page(PageRead::of(paging, ought_to_go_on), last_logged);
        Ok(cut.into_page(|listed| match listed {
            Listed::Logged(entry) => entry.json.clone(),
            Listed::Queued(json) => json.clone(),
        }))
    })
}

fn cut<'a>(session: &'a Session, thread: ThreadIndex, paging: &Paging, filter: &HistoryFilter) -> Cut<Listed<'a>> {
    let times = filter.times.microseconds();
    // A queued event has no time, so no filter by time matches it.
    let shows_queued = thread == PRIMARY && times == ALL_KEYS;
    paging.cut(times, |keys: Keys| {
        let logged = (session.log(thread).between(&keys).iter())
            .filter(|entry| entry.is_listed() && filter.keeps_type(&entry.kind))
            .map(|entry| (Position::from(entry.at.0), Listed::Logged(entry)));
        let queued = view::queued(session)
            .filter(|queued| shows_queued && filter.keeps_type(queued.kind))
            .map(|queued| (Position::from(FIRST_QUEUED_KEY + queued.sequence), Listed::Queued(queued.json)))
            .filter(move |(position, _)| keys.contains(&position.key));
        logged.chain(queued)
    })
}
