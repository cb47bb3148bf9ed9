//! One session behind its lock: it advances the engine, and carries out the effects.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::services::Services;
use super::sidelines::{Happening, Sidelines};
use super::stores::SessionStores;
use crate::api::file::NewFile;
use crate::api::session::{SessionSpec, SessionView, Status};
use crate::api::webhook::{SessionChange, Webhook};
use crate::contract::{ClientTracker, Finding, finding_of, findings_if_stopped, permissions_exceeded};
use crate::engine::{self, Call, Context, Effect, EvaluatorRequest, Notice, Session, ThreadIndex, lifecycle, view};
use crate::runtime::meter::TurnRoom;
use crate::runtime::outbound::{EvaluatorContext, ParsedLog};
use crate::runtime::resources::{Item, WorkQueue, files};
use crate::wire::id::Id;
use crate::wire::json::{Json, RawJson};
use crate::wire::text::{clip, one_line};
use crate::wire::time::Timestamp;

pub struct LiveSession {
    pub id: Id,
    pub environment: Id,
    pub created_at: Timestamp,
    /// Set in a self-hosted environment.
    pub(super) work_queue: Option<Arc<WorkQueue>>,
    pub(super) services: Arc<Services>,
    pub(super) state: Mutex<LiveState>,
    /// Wakes the streams.
    pub(super) changed: Notify,
}

pub(super) struct LiveState {
    pub session: Session,
    pub tracker: ClientTracker,
    pub sidelines: Sidelines,
    /// What was sent with no stream open is not played before this.
    pub start_grace_until: Option<Timestamp>,
    pub previewing_streams: usize,
    /// The mounted copies and the outputs, which go when the session does.
    pub files: Vec<Id>,
    /// Under `output_lag_ms`, the outputs since the last idle event.
    late_outputs: Vec<NewFile>,
    /// How many outputs wait for their lag to pass, with those.
    unlisted_outputs: usize,
    pub is_deleted: bool,
    /// No client drives such a session, so it has no findings, and no test waits for it.
    pub is_of_a_dream: bool,
    /// The key of each mount in the list, which is never used twice.
    pub mounts_made: i64,
    parsed_logs: HashMap<ThreadIndex, ParsedLog>,
}

impl LiveState {
    /// The service takes a moment to start, so a client that subscribes just after sending misses nothing there.
    pub fn begin_start_grace(&mut self, cx: &mut Context) {
        if !self.tracker.reading.has_open_stream() {
            self.start_grace_until = Some(cx.wake_after(cx.setup.settings.start_grace_ms));
        }
    }
}

impl LiveSession {
    pub(super) fn new(
        session: Session,
        files: Vec<Id>,
        work_queue: Option<Arc<WorkQueue>>,
        services: Arc<Services>,
    ) -> Arc<Self> {
        let record = &session.record;
        let (id, environment, created_at) = (record.id, record.body.environment_id, record.created_at);
        let state = LiveState {
            mounts_made: record.body.resources.len() as i64,
            session,
            tracker: ClientTracker::default(),
            sidelines: Sidelines::default(),
            start_grace_until: None,
            previewing_streams: 0,
            files,
            late_outputs: Vec::new(),
            unlisted_outputs: 0,
            is_deleted: false,
            is_of_a_dream: false,
            parsed_logs: HashMap::new(),
        };
        Arc::new(Self {
            id,
            environment,
            created_at,
            work_queue,
            services,
            state: Mutex::new(state),
            changed: Notify::new(),
        })
    }

    /// Looks, and has no effect.
    pub fn inspect<T>(&self, look: impl FnOnce(&Session) -> T) -> T {
        look(&self.state.lock().session)
    }

    pub fn inspect_with_sidelines<T>(&self, look: impl FnOnce(&Session, &Sidelines) -> T) -> T {
        let state = self.state.lock();
        look(&state.session, &state.sidelines)
    }

    pub fn note(&self, happening: Happening) {
        self.state.lock().sidelines.note(self.services.clock.now(), happening);
    }

    pub fn is_deleted(&self) -> bool {
        self.state.lock().is_deleted
    }

    /// Of the calls with these places in the session, each as it is when its turn comes.
    pub fn decisions(self: Arc<Self>, places: impl Iterator<Item = usize>) -> impl Iterator<Item = RawJson> {
        places.filter_map(move |place| {
            self.inspect(|session| Some(RawJson::of(&view::decision(session, session.calls().nth(place)?))))
        })
    }

    /// Call it whenever the session has a new agent.
    pub fn hold_to_expectations(&self) {
        let fixtures = self.services.setup.fixtures();
        for finding in self.inspect(|session| permissions_exceeded(session, &fixtures.expectations)) {
            self.services.findings.add_and_log(finding);
        }
    }

    pub fn findings_if_stopped(&self) -> Vec<Finding> {
        self.findings_in(&self.state.lock())
    }

    pub(super) fn findings_in(&self, state: &LiveState) -> Vec<Finding> {
        // Those of a deleted session were noted as it went.
        if state.is_of_a_dream || state.is_deleted {
            return Vec::new();
        }
        let work = self.work_queue.as_ref().and_then(|queue| queue.get(self.id.as_str()).ok());
        findings_if_stopped(&state.tracker, &state.session, work.map(|work| work.state))
    }

    /// The service refuses to archive, delete or change a session that runs.
    pub fn is_kept_running_by_a_person(&self) -> bool {
        let state = self.state.lock();
        state.tracker.interventions.is_under_way() && state.session.status() == Status::Running
    }

    /// For what the client did besides the requests that a session handles.
    pub fn track(&self, note: impl FnOnce(&mut ClientTracker, &Session)) {
        let state = &mut *self.state.lock();
        note(&mut state.tracker, &state.session);
    }

    /// Plays what was waiting out a start grace, as every request about the session does.
    pub fn catch_up(self: &Arc<Self>) {
        self.catch_up_with_state(|_, _| ());
    }

    pub fn catch_up_and_read<T>(self: &Arc<Self>, read: impl FnOnce(&Session, &Context) -> T) -> T {
        self.catch_up_with_state(|state, cx| read(&state.session, cx))
    }

    /// The session object, for its client.
    pub fn show(self: &Arc<Self>, reaches_client: bool) -> Json<SessionView<'static>> {
        self.catch_up_with_state(|state, cx| {
            if reaches_client {
                state.tracker.note_session_read(&state.session);
            }
            view::session_json(&state.session, cx.now, &cx.setup.settings)
        })
    }

    /// Call it ahead of making the list.
    pub fn note_files_listed(&self) {
        let state = &mut *self.state.lock();
        state.tracker.has_missed_outputs = state.unlisted_outputs > 0;
    }

    /// A client may look at a new thread before it opens the thread's stream, so that thread still waits.
    pub fn read_threads<T>(self: &Arc<Self>, read: impl FnOnce(&Session, &Context) -> T) -> T {
        self.catch_up_for_threads(|state, cx| read(&state.session, cx))
    }

    /// What follows from the change is played after `change` has given its result, and after the start grace.
    pub fn catch_up_and_change<T>(self: &Arc<Self>, change: impl FnOnce(&mut Session, &mut Context) -> T) -> T {
        self.catch_up_with_state(|state, cx| {
            let result = change(&mut state.session, cx);
            state.begin_start_grace(cx);
            result
        })
    }

    pub(super) fn catch_up_with_state<T>(self: &Arc<Self>, act: impl FnOnce(&mut LiveState, &mut Context) -> T) -> T {
        self.catch_up_for_threads(|state, cx| {
            let mut has_ended_a_grace = false;
            for thread in state.session.thread_indexes() {
                has_ended_a_grace |= lifecycle::end_start_grace(&mut state.session, thread);
            }
            if has_ended_a_grace {
                // A thread that starts while catching up must not wait either.
                let has_stream = std::mem::replace(&mut cx.has_stream, false);
                self.advance(state, cx);
                cx.has_stream = has_stream;
            }
            act(state, cx)
        })
    }

    pub(super) fn catch_up_for_threads<T>(self: &Arc<Self>, act: impl FnOnce(&mut LiveState, &mut Context) -> T) -> T {
        self.act_and_advance(|state, cx| {
            if state.start_grace_until.take().is_some() {
                self.advance(state, cx);
            }
            act(state, cx)
        })
    }

    /// Every change to the session comes through here.
    pub(super) fn act_and_advance<T>(self: &Arc<Self>, act: impl FnOnce(&mut LiveState, &mut Context) -> T) -> T {
        let setup = self.services.setup.current();
        let state = &mut *self.state.lock();
        let stores = SessionStores { services: &self.services, session: self.id };
        let room = TurnRoom::new(&self.services.meter);
        let mut cx = Context {
            now: self.services.clock.now(),
            setup: &setup,
            has_stream: state.tracker.reading.has_open_stream(),
            wants_previews: state.previewing_streams > 0,
            room: &|| room.left(),
            stores: Some(&stores),
            effects: Vec::new(),
        };
        let result = act(state, &mut cx);
        room.allow_for_input();
        self.advance(state, &mut cx);
        result
    }

    fn advance(self: &Arc<Self>, state: &mut LiveState, cx: &mut Context) {
        if state.start_grace_until.is_none_or(|until| until <= cx.now) {
            state.start_grace_until = None;
            engine::advance(&mut state.session, cx);
        }
        // Still under the lock, so that an output file exists before anyone reads of the turn's end.
        self.carry_out(state, cx);
        self.changed.notify_waiters();
        self.services.any_session_changed.notify_waiters();
    }

    fn carry_out(self: &Arc<Self>, state: &mut LiveState, cx: &mut Context) {
        let session = &state.session;
        // The calls of one step share one view of the session so far.
        let mut contexts: HashMap<ThreadIndex, Arc<EvaluatorContext>> = HashMap::new();
        for effect in std::mem::take(&mut cx.effects) {
            match effect {
                Effect::WakeAt(time) => self.wake_at(time),
                Effect::Decided(call) => {
                    if let Some(call) = session.call(call) {
                        self.log_decision(call);
                    }
                }
                Effect::Changed(change) => {
                    if matches!(change, SessionChange::Idled | SessionChange::Terminated) {
                        let due = cx.now.plus_ms(cx.setup.settings.output_lag_ms);
                        self.store_outputs_at(due, std::mem::take(&mut state.late_outputs));
                    }
                    self.announce(change);
                }
                Effect::Prompted(scenario) => {
                    self.services.setup.note_prompt(scenario.as_ref());
                    if let Some(scenario) = scenario {
                        state.tracker.note_scenario(scenario, cx.now);
                    }
                }
                Effect::Noticed(notice) => {
                    state.tracker.has_run_out_of_room |= matches!(notice, Notice::OutOfRoom { .. });
                    if !state.tracker.interventions.is_under_way() {
                        self.services.findings.add_and_log(finding_of(notice, session));
                    }
                }
                Effect::Output(file) if cx.setup.settings.output_lag_ms > 0 => {
                    state.late_outputs.push(file);
                    state.unlisted_outputs += 1;
                }
                Effect::Output(file) => state.files.extend(self.store_output(file)),
                Effect::Evaluate(request) => {
                    let thread = request.id.thread;
                    let parsed = state.parsed_logs.entry(thread).or_default();
                    let new_context = || Arc::new(EvaluatorContext::of(session, thread, parsed.clone()));
                    let context = contexts.entry(thread).or_insert_with(new_context);
                    self.spawn_evaluation(request, context.clone());
                }
            }
        }
    }

    /// The timer does not keep a deleted session alive.
    fn wake_at(self: &Arc<Self>, time: Timestamp) {
        let session = Arc::downgrade(self);
        self.services.clock.schedule(time, move || {
            if let Some(session) = session.upgrade() {
                session.act_and_advance(|_, _| ());
            }
        });
    }

    fn store_output(&self, file: NewFile) -> Option<Id> {
        if !self.services.findings.check_room_for("An output file") {
            return None;
        }
        files::store_output(&mut self.services.resources.lock(), self.id, file).ok()
    }

    fn store_outputs_at(self: &Arc<Self>, time: Timestamp, outputs: Vec<NewFile>) {
        if outputs.is_empty() {
            return;
        }
        let session = Arc::downgrade(self);
        self.services.clock.schedule(time, move || {
            let Some(session) = session.upgrade() else { return };
            let mut state = session.state.lock();
            state.unlisted_outputs -= outputs.len();
            if !state.is_deleted {
                state.files.extend(outputs.into_iter().filter_map(|file| session.store_output(file)));
            }
        });
    }

    fn announce(&self, change: SessionChange) {
        self.services.webhooks.send(Webhook::about_session(self.id, change));
        let Some(queue) = &self.work_queue else { return };
        if matches!(change, SessionChange::Terminated | SessionChange::Deleted) {
            queue.withdraw(self.id);
        }
        if change == SessionChange::Deleted {
            queue.remove_if_stopped(self.id);
        }
    }

    fn spawn_evaluation(self: &Arc<Self>, request: EvaluatorRequest, context: Arc<EvaluatorContext>) {
        let EvaluatorRequest { id, tool, kind, input } = request;
        let session = self.clone();
        let busy = self.services.clock.busy();
        let evaluation = async move {
            let judgement = session.services.evaluators.judge(&context, tool, kind, &input).await;
            session.act_and_advance(|state, _| engine::handle_verdict(&mut state.session, id, judgement));
            drop(busy);
        };
        self.services.clock.strand.spawn(evaluation).detach();
    }

    fn log_decision(&self, call: &Call) {
        tracing::info!(
            "{} {}: policy {} ({}) -> {}; {}",
            self.id,
            one_line(&clip(&call.tool, 200)),
            call.decision.resolution.policy().map_or("none", |policy| policy.name()),
            call.decision.resolution.source(),
            call.decision.permission().map_or("client", |permission| permission.name()),
            one_line(call.decision.reason()),
        );
    }
}

impl Item for Arc<LiveSession> {
    type Kind = SessionSpec;

    fn id(&self) -> Id {
        self.id
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }
}
