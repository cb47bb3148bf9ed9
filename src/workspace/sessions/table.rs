//! A workspace's sessions: storing, finding and listing them.

use std::collections::{HashMap, VecDeque};

use super::stop::Ending;
use super::subscription::Subscription;
use crate::api::file::NewFile;
use crate::api::record::Resource;
use crate::api::session::{SessionSpec, SessionView};
use crate::engine::{Session, Settings, ThreadIndex, view};
use crate::findings::Finish;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::limits::keep_latest;
use crate::wire::page::{ALL_KEYS, Page, Paging};
use crate::wire::time::Timestamp;
use crate::workspace::clock::TimerId;
use crate::workspace::outbound::ParsedLog;
use crate::workspace::resources::{Collection, Item};

const DELETED_KEPT: usize = 16;

/// The engine's session, and what the server keeps beside it.
pub struct LiveSession {
    pub id: Id,
    pub session: Session,
    pub is_deleted: bool,
    /// No client drives such a session, so it has no findings, and no test waits for it.
    pub is_of_a_dream: bool,
    /// A turn was ended because the mock had no memory for it.
    pub has_run_out_of_room: bool,
    /// How many outputs wait for `output_lag_ms` to pass.
    pub unlisted_outputs: usize,
    pub(super) streams: Vec<Subscription>,
    /// What was sent with no stream open is not played before this time, at which the timer fires.
    pub(super) start_grace: Option<(Timestamp, TimerId)>,
    /// The mounted copies and the outputs, which go when the session does.
    pub(super) files: Vec<Id>,
    /// Under `output_lag_ms`, the outputs since the last idle event.
    pub(super) late_outputs: Vec<NewFile>,
    /// The key of each mount in the list, which is never used twice.
    pub(super) mounts_made: i64,
    pub(super) parsed_logs: HashMap<ThreadIndex, ParsedLog>,
}

impl LiveSession {
    pub(super) fn new(session: Session, files: Vec<Id>) -> Self {
        Self {
            id: session.record.id,
            mounts_made: session.record.body.resources.len() as i64,
            session,
            is_deleted: false,
            is_of_a_dream: false,
            has_run_out_of_room: false,
            unlisted_outputs: 0,
            streams: Vec::new(),
            start_grace: None,
            files,
            late_outputs: Vec::new(),
            parsed_logs: HashMap::new(),
        }
    }

    pub fn environment(&self) -> Id {
        self.session.record.body.environment_id
    }

    pub fn created_at(&self) -> Timestamp {
        self.session.record.created_at
    }
}

pub struct Sessions {
    /// With the deleted ones that a stream or a page still needs.
    by_id: HashMap<Id, Box<LiveSession>>,
    listed: Collection<ListedSession>,
    /// The latest that were deleted, for a page that is to be saved. Clients tidy up, and it must still show them.
    kept_for_a_page: Option<VecDeque<Id>>,
    /// Of the last session that was deleted after its client had been shown the end of its last turn.
    pub finish_of_deleted: Option<Finish>,
    /// Of the latest that were deleted, oldest first. A client can delete one before its test has begun to wait.
    pub(super) endings_of_deleted: VecDeque<Ending>,
}

#[derive(Clone)]
struct ListedSession {
    id: Id,
    created_at: Timestamp,
}

impl Item for ListedSession {
    type Kind = SessionSpec;

    fn id(&self) -> Id {
        self.id
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }
}

impl Sessions {
    pub fn new(keeps_deleted: bool) -> Self {
        Self {
            by_id: HashMap::new(),
            listed: Collection::default(),
            kept_for_a_page: keeps_deleted.then(VecDeque::new),
            finish_of_deleted: None,
            endings_of_deleted: VecDeque::new(),
        }
    }

    pub fn keep_deleted(&mut self) {
        self.kept_for_a_page.get_or_insert_default();
    }

    pub(super) fn insert(&mut self, live: LiveSession) {
        self.listed.push(ListedSession { id: live.id, created_at: live.created_at() });
        self.by_id.insert(live.id, Box::new(live));
    }

    /// For a session whose creation has failed.
    pub(super) fn discard(&mut self, id: Id) {
        self.listed.remove(id.as_str()).ok();
        self.by_id.remove(&id);
    }

    /// Gives the ids of the sessions that nothing needs any more.
    pub(super) fn mark_deleted(&mut self, id: Id) -> Vec<Id> {
        self.listed.remove(id.as_str()).ok();
        self[id].is_deleted = true;
        let ending = Ending::of(&self[id].session);
        keep_latest(&mut self.endings_of_deleted, ending, DELETED_KEPT);
        let Some(kept) = &mut self.kept_for_a_page else { return vec![id] };
        kept.push_back(id);
        kept.drain(..kept.len().saturating_sub(DELETED_KEPT)).collect()
    }

    /// Says whether it was freed: it must be deleted, and of no use to a stream or a page.
    pub(super) fn free_if_unused(&mut self, id: Id) -> bool {
        let is_unused =
            self.by_id(id).is_some_and(|live| live.is_deleted && live.streams.is_empty()) && !self.is_kept(id);
        is_unused && self.by_id.remove(&id).is_some()
    }

    fn is_kept(&self, id: Id) -> bool {
        self.kept_for_a_page.as_ref().is_some_and(|kept| kept.contains(&id))
    }

    /// Also one that is deleted.
    pub fn by_id(&self, id: Id) -> Option<&LiveSession> {
        self.by_id.get(&id).map(Box::as_ref)
    }

    pub fn get(&self, id: &str) -> ApiResult<&LiveSession> {
        self.by_id(SessionSpec::parse_id(id)?).filter(|live| !live.is_deleted).ok_or_else(|| SessionSpec::not_found(id))
    }

    pub fn get_for_a_page(&self, id: &str) -> ApiResult<&LiveSession> {
        let live = self.by_id(SessionSpec::parse_id(id)?);
        live.filter(|live| !live.is_deleted || self.is_kept(live.id)).ok_or_else(|| SessionSpec::not_found(id))
    }

    /// Oldest first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &LiveSession> {
        self.listed.items().map(|listed| &self[listed.id])
    }

    /// Oldest first, with the deleted ones that are kept.
    pub fn all_for_a_page(&self) -> Vec<&LiveSession> {
        let mut sessions: Vec<_> =
            self.all().chain(self.kept_for_a_page.iter().flatten().map(|id| &self[*id])).collect();
        sessions.sort_by_key(|live| live.created_at());
        sessions
    }

    pub fn page(
        &self,
        paging: &Paging,
        now: Timestamp,
        settings: &Settings,
        keep: impl Fn(&Session) -> bool,
    ) -> Page<SessionView<'static>> {
        let cut = self.listed.cut(paging, ALL_KEYS, |listed| keep(&self[listed.id].session));
        cut.into_page(|listed| view::session_json(&self[listed.id].session, now, settings))
    }
}

impl std::ops::Index<Id> for Sessions {
    type Output = LiveSession;

    fn index(&self, id: Id) -> &LiveSession {
        &self.by_id[&id]
    }
}

impl std::ops::IndexMut<Id> for Sessions {
    fn index_mut(&mut self, id: Id) -> &mut LiveSession {
        self.by_id.get_mut(&id).expect("an id is used only while its session is in the table")
    }
}
