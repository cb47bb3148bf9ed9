//! The timeline of a session, or of a workspace's requests: its latest part, an earlier one, or what is new.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::json::{version_of, without_secrets};
use super::parts::{CallView, FindingView, Pending};
use super::rows;
use super::rows::{End, Portion, Row, RowView};
use super::summary::{FindingCounts, SessionSummary};
use crate::engine::Session;
use crate::findings::{Finding, Note, SessionFacts};
use crate::wire::chunks::LongJson;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::time::Timestamp;
use crate::workspace::Workspace;
use crate::workspace::sessions::table::LiveSession;

pub struct Subject<'a> {
    pub workspace: &'a Workspace,
    /// `None` for the workspace as a whole.
    pub session: Option<&'a LiveSession>,
}

pub enum Span {
    Latest,
    /// In microseconds.
    Before(i64),
    After(Cursor),
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Timeline {
    /// In microseconds. If it differs from the last answer's, this is another session with the same id.
    created_at: i64,
    /// Pass it as `after`.
    cursor: String,
    /// Set if there are earlier rows. Pass it as `before`.
    start: Option<i64>,
    /// More is new than this answer holds.
    has_more: bool,
    /// Null if it has not changed, as is `findings`.
    state: Option<Json<State>>,
    findings: Option<Json<Vec<FindingView>>>,
    notes: Vec<Note>,
    /// The times of the events that the client has been shown since the cursor.
    shown: Vec<i64>,
    /// Those of the rows, those that wait, and those that have changed.
    calls: Vec<CallView>,
    rows: Vec<RowView>,
}

#[derive(Serialize, JsonSchema)]
struct State {
    session: Option<SessionSummary>,
    #[serde(flatten)]
    pending: Pending,
    /// Whether the request log has dropped any of the workspace's.
    lacks_requests: bool,
}

impl Subject<'_> {
    fn created_at(&self) -> Timestamp {
        self.session.as_ref().map_or(self.workspace.created_at, |live| live.created_at())
    }

    /// As they would be if the client stopped now.
    pub fn findings(&self) -> Vec<Finding> {
        let workspace = self.workspace;
        let Some(live) = &self.session else {
            let mut findings: Vec<Finding> =
                workspace.findings.iter().filter(|finding| self.shows(finding)).cloned().collect();
            findings.extend(workspace.findings_beside_sessions());
            return findings;
        };
        let mut findings: Vec<Finding> = workspace.findings.of_session(live.id).cloned().collect();
        findings.extend(workspace.unfinished_in(live));
        findings
    }

    /// A workspace shows the findings that no session does.
    pub fn shows(&self, finding: &Finding) -> bool {
        match &self.session {
            Some(live) => finding.session_id == Some(live.id),
            None => finding.session_id.is_none_or(|id| self.workspace.sessions.get_for_a_page(id.as_str()).is_err()),
        }
    }

    pub fn timeline(&self, span: Span, portion: Portion, findings: Vec<Finding>) -> LongJson<Timeline> {
        let created_at = self.created_at().0;
        let mut draft = Draft::new(span, portion, created_at);
        let lacks_requests = draft.add_requests(self);
        let summary = self.session.as_ref().map(|live| SessionSummary::of(live, FindingCounts::default()));
        let pending = match &self.session {
            Some(live) => draft.add_session(&live.session, self.workspace.client.session(live.id)),
            None => Pending::default(),
        };
        draft.cut_to_portion();
        let Draft { mut cursor, mut frame, rows, mut calls, .. } = draft;
        calls.extend(rows.iter().filter_map(|row| if let Row::Event(event) = row { Some(event.id) } else { None }));

        frame.state = if_changed(&State { session: summary, pending, lacks_requests }, &mut cursor.state_version);
        frame.findings =
            if_changed(&FindingView::of_all(findings, self.session.is_some()), &mut cursor.findings_version);
        let view = |id| self.session.and_then(|live| Some(CallView::of(&live.session, live.session.call(id)?)));
        let calls: Vec<CallView> = calls.into_iter().filter_map(view).collect();
        LongJson::of(&Timeline { created_at, cursor: cursor.to_string(), ..frame })
            .with_list("calls", calls.into_iter().map(|call| without_secrets(&call).into_raw()))
            .with_list("rows", rows.into_iter().map(Row::into_json))
    }
}

fn if_changed<T: Serialize>(value: &T, version: &mut u64) -> Option<Json<T>> {
    let known = std::mem::replace(version, version_of(value));
    (known != *version).then(|| without_secrets(value))
}

/// An answer while it is put together.
struct Draft {
    /// `None` for a poll. Otherwise the rows end before this time.
    before: Option<i64>,
    portion: Portion,
    /// It moves on with each part that is added.
    cursor: Cursor,
    frame: Timeline,
    rows: Vec<Row>,
    calls: BTreeSet<Id>,
}

impl Draft {
    fn new(span: Span, portion: Portion, created_at: i64) -> Self {
        let fresh = Cursor { created_at: created_at as u64, ..Cursor::default() };
        let (before, cursor) = match span {
            Span::After(cursor) if cursor.created_at == fresh.created_at => (None, cursor),
            Span::After(_) | Span::Latest => (Some(i64::MAX), fresh),
            Span::Before(time) => (Some(time), fresh),
        };
        Self { before, portion, cursor, frame: Timeline::default(), rows: Vec::new(), calls: BTreeSet::new() }
    }

    /// Says whether the request log lacks any.
    fn add_requests(&mut self, subject: &Subject) -> bool {
        let log = &subject.workspace.client.log;
        let (mut exchanges, has_dropped) = (log.after(self.cursor.last_request), log.dropped() > 0);
        self.cursor.last_request = exchanges.last().map_or(self.cursor.last_request, |(number, _)| *number);
        exchanges.retain(|(_, exchange)| {
            self.before.is_none_or(|before| exchange.began_at.0 < before)
                && subject.session.as_ref().is_none_or(|live| exchange.is_about(live.id, live.created_at()))
        });
        self.rows = exchanges.into_iter().map(|(number, exchange)| Row::Request(number, exchange)).collect();
        if self.before.is_none()
            && self.portion.keep_oldest(&mut self.rows)
            && let Some(Row::Request(number, _)) = self.rows.last()
        {
            (self.cursor.last_request, self.frame.has_more) = (*number, true);
        }
        has_dropped
    }

    fn add_session(&mut self, session: &Session, facts: &SessionFacts) -> Pending {
        let pending = Pending::of(session);
        match self.before {
            Some(before) => {
                let times = 0..=before.saturating_sub(1);
                self.rows.extend(rows::events(session, facts, &times, End::Latest, self.portion.rows));
                self.calls.extend(pending.calls());
                let last_entries = session.thread_indexes().filter_map(|thread| session.log(thread).entries().last());
                self.cursor.last_event_at = last_entries.map(|entry| entry.at.0 as u64).max().unwrap_or(0);
            }
            None => self.add_what_is_new(session, facts),
        }
        self.frame.notes = facts.notes.after(self.cursor.last_note);
        self.cursor.last_note = self.frame.notes.last().map_or(self.cursor.last_note, |note| note.number);
        self.cursor.calls_revision = session.calls().map(|call| call.revision).max().unwrap_or(0);
        self.cursor.events_shown = facts.reads.shown_count();
        pending
    }

    fn add_what_is_new(&mut self, session: &Session, facts: &SessionFacts) {
        let times = (self.cursor.last_event_at as i64).saturating_add(1)..=i64::MAX;
        let mut events = rows::events(session, facts, &times, End::Oldest, self.portion.rows);
        self.frame.has_more |= self.portion.keep_oldest(&mut events);
        self.cursor.last_event_at = events.last().map_or(self.cursor.last_event_at, |row| row.at() as u64);
        self.rows.extend(events);
        let changed = session.calls().filter(|call| call.revision > self.cursor.calls_revision);
        self.calls.extend(changed.map(|call| call.id));
        self.frame.shown = facts.reads.shown_after(self.cursor.events_shown);
    }

    fn cut_to_portion(&mut self) {
        self.rows.sort_by_key(Row::at);
        if self.before.is_some() {
            self.frame.start = self.portion.keep_latest(&mut self.rows);
        }
    }
}

/// How much of a timeline the page has, so that a poll fetches only what is new.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    /// In microseconds. Under `--seed`, this is all that tells a session from the one before a reset.
    pub created_at: u64,
    pub last_event_at: u64,
    pub last_request: u64,
    pub last_note: u64,
    pub calls_revision: u64,
    pub events_shown: u64,
    pub state_version: u64,
    pub findings_version: u64,
}

impl Cursor {
    fn fields(&mut self) -> [&mut u64; 8] {
        [
            &mut self.created_at,
            &mut self.last_event_at,
            &mut self.last_request,
            &mut self.last_note,
            &mut self.calls_revision,
            &mut self.events_shown,
            &mut self.state_version,
            &mut self.findings_version,
        ]
    }

    pub fn parse(text: &str) -> ApiResult<Self> {
        let (mut cursor, mut numbers) = (Self::default(), text.split('.'));
        for field in cursor.fields() {
            let number = numbers.next().and_then(|number| number.parse().ok());
            *field = number.ok_or_else(|| ApiError::field("after", "expected the cursor of an earlier answer"))?;
        }
        Ok(cursor)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&{ *self }.fields().map(|number| number.to_string()).join("."))
    }
}
