//! The rows of a timeline: every thread's events and the client's requests, in the order of time.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::json::{Bounded, without_secrets};
use super::parts::subagent;
use crate::api::session::event::ThreadLabel;
use crate::engine::{Entry, Role, Session};
use crate::findings::{Exchange, ExchangeView, SessionFacts};
use crate::wire::id::Id;
use crate::wire::json::RawJson;
use crate::wire::limits::SHOWN_JSON_BYTES;
use crate::wire::page::Keys;
use crate::wire::text::clip;

/// About what a row takes besides the JSON in it.
const FRAME_BYTES: usize = 250;

/// It shares all that is large with the state, and is written out later.
pub enum Row {
    Event(EventRow),
    /// With its number in the request log.
    Request(u64, Arc<Exchange>),
}

#[derive(Serialize, JsonSchema)]
pub struct EventRow {
    /// In microseconds.
    at: i64,
    pub id: Id,
    #[serde(rename = "type")]
    event_type: String,
    /// Null for the primary thread.
    thread: Option<ThreadLabel>,
    /// To the client, by a stream or a list.
    was_shown: bool,
    event: Bounded,
    /// Set for the result of a call, even if the event is too large to show.
    result: Option<ResultOfCall>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ResultOfCall {
    #[serde(alias = "tool_use_id", alias = "mcp_tool_use_id", alias = "custom_tool_use_id")]
    call_id: String,
    is_error: Option<bool>,
}

impl ResultOfCall {
    fn of(entry: &Entry) -> Option<Self> {
        // A test can write an event of any shape.
        entry.event_type.name().ends_with("tool_result").then(|| serde_json::from_str(entry.json.text()).ok())?
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RowView {
    Event(EventRow),
    Request { at: i64, number: u64, request: ExchangeView },
}

/// The most that one answer holds. It has one row at least.
#[derive(Clone, Copy)]
pub struct Portion {
    pub rows: usize,
    pub bytes: usize,
}

/// From which end of a span of time rows are taken.
#[derive(Clone, Copy)]
pub enum End {
    Oldest,
    Latest,
}

impl Row {
    pub fn at(&self) -> i64 {
        match self {
            Self::Event(event) => event.at,
            Self::Request(_, exchange) => exchange.began_at.0,
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Event(row) => FRAME_BYTES + row.event.kept_bytes(),
            Self::Request(_, exchange) => FRAME_BYTES + exchange.kept_bytes(),
        }
    }

    pub fn into_json(self) -> RawJson {
        let at = self.at();
        let view = match self {
            Self::Event(event) => RowView::Event(event),
            Self::Request(number, exchange) => RowView::Request { at, number, request: exchange.view() },
        };
        without_secrets(&view).into_raw()
    }
}

/// Oldest first. Of each thread it gives more than `count`, if there are, so that [`Portion`] can tell what is left.
pub fn events(session: &Session, facts: &SessionFacts, times: &Keys, end: End, count: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for thread in session.thread_indexes() {
        let entries = session.log(thread).between(times).iter().filter(|entry| !matches!(entry.role, Role::Preview(_)));
        let taken: Vec<_> = match end {
            End::Oldest => entries.take(count + 1).collect(),
            End::Latest => entries.rev().take(count + 1).collect(),
        };
        rows.extend(taken.into_iter().map(|entry| {
            Row::Event(EventRow {
                at: entry.at.0,
                id: entry.id,
                event_type: clip(entry.event_type.name(), 200).into(),
                thread: subagent(session, thread),
                was_shown: facts.reads.was_shown_entry(entry),
                event: Bounded::of(&entry.json, SHOWN_JSON_BYTES),
                result: ResultOfCall::of(entry),
            })
        }));
    }
    rows.sort_by_key(Row::at);
    rows
}

impl Portion {
    /// Keeps the first rows, and says whether it dropped any.
    pub fn keep_oldest(self, rows: &mut Vec<Row>) -> bool {
        let (all, fitting) = (rows.len(), self.count_fitting(rows.iter()));
        rows.truncate(fitting);
        fitting < all
    }

    /// Keeps the last rows. If it dropped any, it gives the time of the first that it kept.
    pub fn keep_latest(self, rows: &mut Vec<Row>) -> Option<i64> {
        let start = rows.get(rows.len() - self.count_fitting(rows.iter().rev()))?.at();
        // An event and a request can have the same time.
        let dropped = rows.drain(..rows.partition_point(|row| row.at() < start)).count();
        (dropped > 0).then_some(start)
    }

    fn count_fitting<'a>(self, rows: impl Iterator<Item = &'a Row>) -> usize {
        let bytes_before = rows.scan(0, |sum, row| Some(std::mem::replace(sum, *sum + row.bytes())));
        bytes_before.take(self.rows).take_while(|bytes| *bytes <= self.bytes).count()
    }
}
