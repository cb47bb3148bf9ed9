//! A workspace's sessions: creating, finding, listing and deleting them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};

use super::create::new_session;
use super::live::LiveSession;
use super::services::Services;
use super::stop::Ending;
use crate::api::environment::Sandbox;
use crate::api::network::Network;
use crate::api::record::{Metadata, Record, Stamp};
use crate::api::session::client_event::ClientEvent;
use crate::api::session::{SessionCreate, SessionSpec, SessionView, Status};
use crate::contract::{Finish, finding_of_stopped_work};
use crate::engine::{self, Session, lifecycle, view};
use crate::runtime::control::Recorder;
use crate::runtime::latest::keep_latest;
use crate::runtime::resources::{Collection, Item};
use crate::scenario::Steps;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, Page, Paging, TimeFilter};

const DELETED_KEPT: usize = 16;

pub struct Sessions {
    table: RwLock<Collection<Arc<LiveSession>>>,
    pub(super) services: Arc<Services>,
    /// Of the last session that was deleted after its client had been shown the end of its last turn.
    finish_of_deleted: Mutex<Option<Finish>>,
    /// The latest that were deleted, oldest first. A client can delete one before its test has begun to wait.
    deleted: Mutex<VecDeque<Ending>>,
    /// The latest that were deleted, whole. `None` unless a page is to be saved.
    kept_whole: Mutex<Option<VecDeque<Arc<LiveSession>>>>,
    /// By a reset, or because the server stops.
    is_closed: AtomicBool,
}

impl Sessions {
    pub fn new(services: Services) -> Self {
        Self {
            table: RwLock::default(),
            services: Arc::new(services),
            finish_of_deleted: Mutex::default(),
            deleted: Mutex::default(),
            kept_whole: Mutex::default(),
            is_closed: AtomicBool::new(false),
        }
    }

    pub fn create(&self, mut create: SessionCreate) -> ApiResult<Json<SessionView<'static>>> {
        let events = create.take_initial_events()?;
        self.create_with_events(create, events).map(|(_, json)| json)
    }

    /// The events have passed the checks that need no session.
    pub fn create_with_events(
        &self,
        create: SessionCreate,
        events: Vec<ClientEvent>,
    ) -> ApiResult<(Id, Json<SessionView<'static>>)> {
        // The table stays locked, so that a webhook's receiver cannot ask for the session too early.
        let mut table = self.table.write();
        let live = new_session(&self.services, create, &events)?;
        let json = live.act_and_advance(|state, cx| -> ApiResult<Json<SessionView<'static>>> {
            if events.is_empty() {
                return Ok(view::session_json(&state.session, cx.now, &cx.setup.settings));
            }
            engine::accept_initial(&mut state.session, events, cx).map_err(|refusal| refusal.error)?;
            state.begin_start_grace(cx);
            // Documented: with initial events, the response already says `running`.
            let view = view::session_view(&state.session, cx.now, &cx.setup.settings);
            Ok(Json::sorted(&SessionView { status: Status::Running, ..view }))
        })?;
        live.hold_to_expectations();
        if let Some(queue) = &live.work_queue {
            queue.enqueue(live.id);
        }
        let id = live.id;
        table.push(live);
        Ok((id, json))
    }

    /// The session in which a dream works. It plays `steps`, and no scenario.
    pub fn create_for_dream(&self, spec: SessionSpec, steps: Steps) -> ApiResult<Arc<LiveSession>> {
        let mut table = self.table.write();
        let mut resources = self.services.resources.lock();
        let Stamp { id, created_at } = resources.new_stamp::<SessionSpec>();
        let record = Record::new(id, created_at, Metadata::new(), spec)?;
        let session = Session::new(record, Sandbox::Cloud(Network::Unrestricted), resources.fork_ids());
        drop(resources);
        let live = LiveSession::new(session, Vec::new(), None, self.services.clone());
        live.act_and_advance(|state, cx| {
            state.is_of_a_dream = true;
            lifecycle::begin_own_work(&mut state.session, steps, cx);
        });
        table.push(live.clone());
        Ok(live)
    }

    pub fn get(&self, id: &str) -> ApiResult<Arc<LiveSession>> {
        self.table.read().get(id).cloned()
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Arc<LiveSession>> {
        self.table.read().items().cloned().collect()
    }

    pub fn list(
        &self,
        paging: &Paging,
        times: TimeFilter,
        keep: impl Fn(&Record<SessionSpec>, Status) -> bool,
    ) -> Page<SessionView<'static>> {
        let now = self.services.clock.now();
        let settings = &self.services.setup.current().settings;
        let is_kept = |live: &Arc<LiveSession>| {
            times.keeps(live.created_at())
                && live.inspect(|session| keep(&session.record, session.shown_status(now, settings)))
        };
        let table = self.table.read();
        let cut = table.cut(paging, ALL_KEYS, is_kept);
        cut.into_page(|live| live.inspect(|session| view::session_json(session, now, settings)))
    }

    pub fn delete(&self, id: &str) -> ApiResult<Id> {
        let mut table = self.table.write();
        let live = table.get(id)?;
        live.catch_up_with_state(|state, cx| {
            let findings = live.findings_in(state);
            lifecycle::delete(&mut state.session, cx)?;
            self.keep_ending(&state.session);
            state.is_deleted = true;
            for finding in findings {
                self.services.findings.add(finding);
            }
            if let Some(finish) = state.tracker.finish(&state.session) {
                *self.finish_of_deleted.lock() = Some(finish);
            }
            for file in state.files.drain(..) {
                // The client may have deleted it already.
                self.services.resources.lock().files.remove(file.as_str()).ok();
            }
            ApiResult::Ok(())
        })?;
        if let Some(kept) = &mut *self.kept_whole.lock() {
            keep_latest(kept, [live.clone()], DELETED_KEPT);
        }
        Ok(table.remove(id)?.id)
    }

    /// Clients tidy up after themselves, and a saved page must still show what happened.
    pub fn keep_deleted(&self) {
        self.kept_whole.lock().get_or_insert_default();
    }

    /// Oldest first.
    pub fn all_with_deleted(&self) -> Vec<Arc<LiveSession>> {
        let mut sessions = self.all();
        sessions.extend(self.kept_whole.lock().iter().flatten().cloned());
        sessions.sort_by_key(|live| live.created_at);
        sessions
    }

    pub fn get_even_if_deleted(&self, id: &str) -> ApiResult<Arc<LiveSession>> {
        let kept = || self.kept_whole.lock().iter().flatten().find(|live| live.id.as_str() == id).cloned();
        self.get(id).or_else(|error| kept().ok_or(error))
    }

    fn keep_ending(&self, session: &Session) {
        keep_latest(&mut self.deleted.lock(), Ending::of(session), DELETED_KEPT);
    }

    pub(super) fn endings_of_deleted(&self) -> Vec<Ending> {
        self.deleted.lock().iter().cloned().collect()
    }

    pub fn note_work_stopped(&self, session: Id) {
        if let Ok(live) = self.get(session.as_str())
            && let Some(finding) = live.inspect(finding_of_stopped_work)
        {
            self.services.findings.add_and_log(finding);
        }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Acquire)
    }

    /// Of the sessions whose last ending the client was shown, the one with the most turns.
    pub fn best_finish(&self) -> Option<Finish> {
        let of_live = self.all().into_iter().filter_map(|live| {
            let state = live.state.lock();
            state.tracker.finish(&state.session)
        });
        let of_deleted = self.finish_of_deleted.lock().clone();
        of_live.chain(of_deleted).max_by_key(|finish| finish.turns)
    }

    pub fn has_open_stream(&self) -> bool {
        self.all().iter().any(|live| live.state.lock().tracker.reading.has_open_stream())
    }

    /// `None` outside a run of a case.
    pub fn recorder(&self) -> Option<&Arc<Recorder>> {
        self.services.recorder.get()
    }

    /// A workspace has one run at most.
    pub fn start_recording(&self) -> Arc<Recorder> {
        self.services.recorder.get_or_init(|| Arc::new(Recorder::new())).clone()
    }

    /// Ends every stream, with no event and no webhook.
    pub fn terminate_all(&self) {
        self.is_closed.store(true, Ordering::Release);
        self.services.any_session_changed.notify_waiters();
        for live in self.all() {
            live.act_and_advance(|state, cx| lifecycle::terminate_silently(&mut state.session, cx));
        }
    }
}
