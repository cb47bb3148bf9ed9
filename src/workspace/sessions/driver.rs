//! Plays one session: it advances the engine, carries out the effects, and feeds the streams.

use std::collections::HashMap;
use std::sync::Arc;

use super::subscription::{StreamSource, Subscription};
use super::table::LiveSession;
use crate::api::environment::Sandbox;
use crate::api::file::NewFile;
use crate::api::memory::Actor;
use crate::api::session::SessionView;
use crate::api::webhook::{SessionChange, Webhook};
use crate::engine;
use crate::engine::{
    Call, Context, CredentialState, Effect, EngineWarning, EvaluatorRequest, Host, Session, ThreadIndex, lifecycle,
    view,
};
use crate::findings::{ClientAction, SessionAction, SessionFacts, finding_of};
use crate::model::{ImprovisingModel, ScriptedModel};
use crate::permission::Decision;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::limits;
use crate::wire::redact::text_for_a_person;
use crate::wire::text::{clip, one_line};
use crate::wire::time::Timestamp;
use crate::workspace::clock::TimerId;
use crate::workspace::meter::TurnRoom;
use crate::workspace::outbound::EvaluatorContext;
use crate::workspace::resources::{Resources, WorkQueue, files, vaults};
use crate::workspace::state::Workspace;

/// Every change to a session goes through one. It lasts for one job, and sees one moment in time.
pub struct SessionDriver<'w> {
    pub workspace: &'w mut Workspace,
    pub id: Id,
    pub now: Timestamp,
    room: TurnRoom,
}

impl Workspace {
    pub fn drive(&mut self, session_id: &str) -> ApiResult<SessionDriver<'_>> {
        let id = self.sessions.get(session_id)?.id;
        Ok(SessionDriver::new(self, id))
    }

    pub fn catch_up_all_sessions(&mut self) {
        for id in self.sessions.all().map(|live| live.id).collect::<Vec<_>>() {
            SessionDriver::new(self, id).catch_up();
        }
    }

    /// Does nothing if the session is gone by then.
    fn drive_at(&mut self, due: Timestamp, id: Id, act: impl FnOnce(SessionDriver) + Send + 'static) -> TimerId {
        self.timers.set(due, move |workspace| {
            if let Some(driver) = SessionDriver::if_present(workspace, id) {
                act(driver);
            }
        })
    }

    /// Terminates each session whose turn has not ended, with the event that tells a client to let go of it.
    #[cfg(feature = "cli")]
    pub fn terminate_unfinished_sessions(&mut self) {
        self.faults.clear();
        let unfinished = self.sessions.all().filter(|live| super::stop::Ending::of(&live.session).is_none());
        for id in unfinished.map(|live| live.id).collect::<Vec<_>>() {
            SessionDriver::new(self, id).change(lifecycle::fail_session);
        }
    }

    /// Ends its streams and all that waits for it, with no event and no webhook.
    pub fn close(&mut self) {
        self.is_closed = true;
        for id in self.sessions.all().map(|live| live.id).collect::<Vec<_>>() {
            SessionDriver::new(self, id).change(|session, cx| lifecycle::terminate_silently(session, cx));
        }
        self.timers.close().into_iter().for_each(|action| action(self));
    }
}

impl<'w> SessionDriver<'w> {
    /// The session must be in the table.
    pub fn new(workspace: &'w mut Workspace, id: Id) -> Self {
        Self { now: workspace.clock.now(), workspace, id, room: TurnRoom::new() }
    }

    pub(super) fn if_present(workspace: &'w mut Workspace, id: Id) -> Option<Self> {
        workspace.sessions.by_id(id).is_some().then(|| Self::new(workspace, id))
    }

    pub fn session(&self) -> &Session {
        &self.workspace.sessions[self.id].session
    }

    pub(super) fn live(&mut self) -> &mut LiveSession {
        &mut self.workspace.sessions[self.id]
    }

    pub fn facts(&self) -> &SessionFacts {
        self.workspace.client.session(self.id)
    }

    pub fn observe(&mut self, action: SessionAction) {
        let Workspace { client, sessions, .. } = self.workspace;
        client.observe(self.now, ClientAction::InSession(&sessions[self.id].session, action));
    }

    pub fn json(&self) -> Json<SessionView<'static>> {
        view::session_json(self.session(), self.now, &self.workspace.setup.current.settings)
    }

    /// Plays what was waiting out a start grace, as every request about the session does.
    pub fn catch_up(&mut self) -> &mut Self {
        self.catch_up_but_for_new_threads();
        let session = &mut self.live().session;
        let ended = session.thread_indexes().filter(|thread| lifecycle::end_start_grace(session, *thread)).count();
        if ended > 0 {
            // A thread that starts while catching up must not wait either.
            self.with_engine(|session, cx| {
                cx.has_stream = false;
                engine::advance(session, cx);
            });
            self.feed_streams();
        }
        self
    }

    /// A client may look at a new thread before it opens the thread's stream, so that thread still waits.
    pub fn catch_up_but_for_new_threads(&mut self) -> &mut Self {
        let (streams, mut source) = self.streams();
        streams.iter_mut().for_each(|stream| stream.end_if_abandoned(&mut source));
        if self.end_start_grace() {
            self.advance();
        }
        self
    }

    /// What follows from the change is played after `change` has given its result, and after the start grace.
    pub fn catch_up_and_change<T>(&mut self, change: impl FnOnce(&mut Session, &mut Context) -> T) -> T {
        let result = self.catch_up().with_engine(change);
        self.advance_after_start_grace();
        result
    }

    /// What follows from the change is played at once, unless a start grace is under way.
    pub(super) fn change(&mut self, change: impl FnOnce(&mut Session, &mut Context)) {
        self.with_engine(change);
        self.advance();
    }

    /// The service takes a moment to start, so a client that subscribes just after sending misses nothing there.
    pub(super) fn advance_after_start_grace(&mut self) {
        let grace_ms = self.workspace.setup.current.settings.start_grace_ms;
        if grace_ms > 0 && !self.facts().reads.has_open_stream() {
            self.end_start_grace();
            let until = self.now.plus_ms(grace_ms);
            let timer = self.workspace.drive_at(until, self.id, |mut driver| driver.advance());
            self.live().start_grace = Some((until, timer));
        }
        self.advance();
    }

    /// Says whether there was one.
    pub(super) fn end_start_grace(&mut self) -> bool {
        let grace = self.live().start_grace.take();
        grace.inspect(|(_, timer)| self.workspace.timers.cancel(*timer)).is_some()
    }

    pub(super) fn advance(&mut self) {
        let now = self.now;
        if self.live().start_grace.is_none_or(|(until, _)| until <= now) {
            self.end_start_grace();
            self.room.allow_for_input();
            self.with_engine(engine::advance);
        }
        self.feed_streams();
    }

    /// Writes to each stream what it has room for.
    pub(super) fn feed_streams(&mut self) {
        let (streams, mut source) = self.streams();
        let wake_times: Vec<_> = streams.iter_mut().filter_map(|stream| stream.feed(&mut source)).collect();
        for due in wake_times {
            self.workspace.drive_at(due, self.id, |mut driver| driver.feed_streams());
        }
    }

    fn streams(&mut self) -> (&mut [Subscription], StreamSource<'_>) {
        let Workspace { sessions, client, faults, .. } = self.workspace;
        let LiveSession { session, streams, .. } = &mut sessions[self.id];
        (streams, StreamSource { session, client, faults, now: self.now })
    }

    /// Hands the session to a function of the engine, and then carries out its effects.
    pub(super) fn with_engine<T>(&mut self, act: impl FnOnce(&mut Session, &mut Context) -> T) -> T {
        let Workspace { sessions, setup, resources, client, .. } = self.workspace;
        let live = &mut sessions[self.id];
        let scripted = ScriptedModel { scenarios: &setup.scenarios };
        let mut cx = Context {
            now: self.now,
            setup: &setup.current,
            has_stream: client.session(self.id).reads.has_open_stream(),
            wants_previews: live.streams.iter().any(Subscription::wants_previews),
            model: if setup.current.settings.improvise { &ImprovisingModel(scripted) } else { &scripted },
            host: &mut SessionHost { resources, session: self.id, now: self.now, room: &self.room },
            effects: Vec::new(),
        };
        let result = act(&mut live.session, &mut cx);
        // The calls of one step share one view of the session so far.
        let mut contexts = HashMap::new();
        for effect in cx.effects {
            self.carry_out(effect, &mut contexts);
        }
        result
    }

    fn carry_out(&mut self, effect: Effect, contexts: &mut HashMap<ThreadIndex, Arc<EvaluatorContext>>) {
        match effect {
            Effect::WakeAt(due) => drop(self.workspace.drive_at(due, self.id, |mut driver| driver.advance())),
            Effect::Decided(call) => {
                self.workspace.turns.has_made_a_call = true;
                self.session().call(call).into_iter().for_each(|call| log_decision(self.id, call));
            }
            Effect::Improvised(scenario) => self.workspace.turns.note_improvised(scenario),
            Effect::Changed(change) => self.announce(change),
            Effect::Prompted(scenario) => {
                self.workspace.setup.note_prompt(scenario.as_ref());
                let Workspace { turns, sessions, setup, .. } = self.workspace;
                match scenario {
                    Some(scenario) => self.observe(SessionAction::Started(scenario)),
                    None if setup.current.settings.improvise => {}
                    None => turns.note_unscripted(&sessions[self.id].session.record.body.agent),
                }
            }
            Effect::Warned(warning) => {
                self.live().has_run_out_of_room |= matches!(warning, EngineWarning::RefusedByHost { .. });
                if !self.facts().interventions.is_under_way() {
                    self.workspace.add_finding(finding_of(warning, self.session()));
                }
            }
            Effect::Output(file) if self.workspace.setup.current.settings.output_lag_ms > 0 => {
                self.live().late_outputs.push(file);
                self.live().unlisted_outputs += 1;
            }
            Effect::Output(file) => self.store_output(file),
            Effect::Evaluate(request) => {
                let (thread, live) = (request.id.thread, self.live());
                let parsed = live.parsed_logs.entry(thread).or_default();
                let new_context = || Arc::new(EvaluatorContext::of(&live.session, thread, parsed.clone()));
                let context = contexts.entry(thread).or_insert_with(new_context).clone();
                self.ask_evaluator(request, context);
            }
        }
    }

    fn announce(&mut self, change: SessionChange) {
        let id = self.id;
        self.workspace.resources.unsent_webhooks.push(Webhook::about_session(id, change));
        if matches!(change, SessionChange::Idled | SessionChange::Terminated) {
            self.store_late_outputs();
        }
        if matches!(change, SessionChange::Terminated | SessionChange::Deleted)
            && let Some(queue) = self.work_queue()
        {
            queue.withdraw(id);
            if change == SessionChange::Deleted {
                queue.remove_if_stopped(id);
            }
        }
    }

    /// `None` unless the session is self-hosted.
    pub(super) fn work_queue(&mut self) -> Option<&mut WorkQueue> {
        let live = &self.workspace.sessions[self.id];
        let environment = (live.session.sandbox == Sandbox::SelfHosted).then(|| live.environment())?;
        self.workspace.resources.work_queue(environment.as_str()).ok()
    }

    fn store_output(&mut self, file: NewFile) {
        if !self.live().is_deleted && self.workspace.check_room_for("An output file") {
            let stored = files::store_output(&mut self.workspace.resources, self.id, file);
            self.live().files.extend(stored);
        }
    }

    fn store_late_outputs(&mut self) {
        let outputs = std::mem::take(&mut self.live().late_outputs);
        if !outputs.is_empty() {
            let due = self.now.plus_ms(self.workspace.setup.current.settings.output_lag_ms);
            self.workspace.drive_at(due, self.id, |mut driver| {
                driver.live().unlisted_outputs -= outputs.len();
                outputs.into_iter().for_each(|file| driver.store_output(file));
            });
        }
    }

    fn ask_evaluator(&mut self, request: EvaluatorRequest, context: Arc<EvaluatorContext>) {
        let (id, url) = (self.id, self.workspace.setup.evaluator_url.clone());
        let asking =
            self.workspace.evaluators.clone().ask(url, context.clone(), request.tool.clone(), request.input.clone());
        self.workspace.call_out(asking, move |workspace, answer| {
            let judgement = context.judgement(&request, answer);
            if let Some(mut driver) = SessionDriver::if_present(workspace, id) {
                driver.change(|session, _| engine::handle_verdict(session, request.id, judgement));
            }
        });
    }
}

fn log_decision(session: Id, call: &Call) {
    tracing::info!(
        "{session} {}: policy {} ({}) -> {}; {}",
        one_line(&clip(&call.tool, 200)),
        call.decision.resolution.policy().map_or("none", |policy| policy.name()),
        call.decision.resolution.source(),
        call.decision.permission().map_or("client", |permission| permission.name()),
        one_line(&shown_reason(&call.decision)),
    );
}

/// Only a judge's reason can quote the call's input.
fn shown_reason(decision: &Decision) -> String {
    if decision.verdict().is_some() { text_for_a_person(decision.reason()) } else { decision.reason().into() }
}

/// The workspace's memory, memory stores and vaults, as one session reaches them.
struct SessionHost<'a> {
    resources: &'a mut Resources,
    session: Id,
    now: Timestamp,
    room: &'a TurnRoom,
}

impl Host for SessionHost<'_> {
    fn admit_output(&self, bytes: usize) -> Result<(), String> {
        // A text is copied a few times on its way into the log.
        let room = self.room.left(&self.resources.meter);
        if room == 0 || bytes > limits::BODY_BYTES.min(room / 4) {
            return Err("the turn does not fit in the mock's memory; see --max-state-mb".into());
        }
        Ok(())
    }

    fn change_memory(
        &mut self,
        store: &str,
        path: &str,
        change: &dyn Fn(Option<&str>) -> ApiResult<String>,
    ) -> ApiResult<()> {
        let meter = self.resources.meter.clone();
        let (memories, mut writer) =
            self.resources.write_memories(store, Actor::Session { session_id: self.session })?;
        let content = change(memories.at_path(path).map(|memory| &*memory.text.content))?;
        meter.admit(content.len())?;
        memories.write(path, content, &mut writer).map(drop)
    }

    fn mcp_credential(&self, vault_ids: &[Id], url: &str) -> CredentialState {
        match vaults::find_for_server(self.resources, vault_ids, url) {
            Some(credential) if credential.has_lapsed(self.now) => CredentialState::Expired,
            Some(_) => CredentialState::Valid,
            None => CredentialState::Missing,
        }
    }
}
