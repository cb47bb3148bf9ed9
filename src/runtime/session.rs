//! One session behind its lock: feeds the engine, and carries out its effects.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Workspace;
use super::meter::Charge;
use super::outbound::Hearing;
use super::store::Stored;
use crate::api::file::{File, NewFile, Scope};
use crate::api::session::SessionSpec;
use crate::api::session::client_event::ClientEvent;
use crate::contract::{ClientTracker, Finding, FindingRule, Sender};
use crate::engine::{Accepted, Call, Context, Effect, Refusal, Session};
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::text::{clip, one_line};
use crate::wire::time::Timestamp;

pub struct Live {
    pub(super) id: Id,
    pub(super) created_at: Timestamp,
    pub(super) environment: Id,
    pub(super) state: Mutex<State>,
    /// Wakes the streams.
    pub(super) changed: Notify,
}

pub struct State {
    pub session: Session,
    pub tracker: ClientTracker,
    /// The start grace: what was sent with no stream open is not played before this.
    pub(super) deferred_until: Option<Timestamp>,
    pub(super) previewing_streams: usize,
    /// The mounted copies and the outputs, which go when the session does.
    pub(super) files: Vec<Id>,
    pub(super) charge: Charge,
}

impl Stored for Arc<Live> {
    type Kind = SessionSpec;

    fn key(&self) -> (Id, Timestamp) {
        (self.id, self.created_at)
    }
}

#[derive(Clone)]
pub struct SessionHandle {
    pub(super) workspace: Arc<Workspace>,
    pub(super) live: Arc<Live>,
}

impl SessionHandle {
    pub(super) fn new(workspace: &Arc<Workspace>, live: &Arc<Live>) -> Self {
        Self { workspace: workspace.clone(), live: live.clone() }
    }

    pub fn environment(&self) -> Id {
        self.live.environment
    }

    /// Looks without letting a deferred send play.
    pub fn peek<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.live.state.lock())
    }

    /// Serves a request: plays what was deferred, acts, and plays what follows from that.
    pub fn play<T>(&self, act: impl FnOnce(&mut State, &mut Context) -> T) -> T {
        self.drive(None, |state, cx| {
            if state.deferred_until.take().is_some() {
                crate::engine::advance(&mut state.session, cx);
                self.carry_out(state, cx);
            }
            act(state, cx)
        })
    }

    /// A timer can fire a little early by the wall clock, so it says what time it stands for.
    pub(super) fn drive<T>(&self, not_before: Option<Timestamp>, act: impl FnOnce(&mut State, &mut Context) -> T) -> T {
        let (shared, setup) = (&self.workspace.shared, self.workspace.setup());
        let state = &mut *self.live.state.lock();
        let mut cx = Context {
            now: not_before.map_or(shared.now(), |time| time.max(shared.now())),
            setup: &setup,
            wants_previews: state.previewing_streams > 0,
            max_bytes: state.session.estimated_bytes().saturating_add(shared.meter.room_for_a_turn()),
            effects: Vec::new(),
        };
        let outcome = act(state, &mut cx);
        state.deferred_until.take_if(|until| *until <= cx.now);
        if state.deferred_until.is_none() {
            crate::engine::advance(&mut state.session, &mut cx);
        }
        // Still under the lock, so that an output file exists before anyone reads of the turn's end.
        self.carry_out(state, &mut cx);
        state.charge.set(state.session.estimated_bytes());
        self.live.changed.notify_waiters();
        outcome
    }

    pub fn send(&self, inputs: Vec<ClientEvent>, sender: Sender, from_worker: bool) -> Result<Accepted, Refusal> {
        self.workspace.resources.lock().check_files(&inputs)?;
        self.play(|state, cx| {
            let outcome = crate::engine::accept(
                &mut state.session,
                inputs,
                if from_worker { crate::engine::KeyKind::Environment } else { crate::engine::KeyKind::Api },
                cx,
            );
            let findings = match &outcome {
                Ok(receipt) => {
                    state.tracker.note_accepted(receipt, sender, cx.now);
                    receipt
                        .dropped
                        .iter()
                        .filter_map(|violation| {
                            crate::contract::diagnose(&mut state.tracker, &state.session, violation, sender)
                        })
                        .collect()
                }
                Err(refusal) => Vec::from_iter(refusal.violation.as_ref().and_then(|violation| {
                    crate::contract::diagnose(&mut state.tracker, &state.session, violation, sender)
                })),
            };
            let hint =
                findings.first().map(|finding| format!("{}: {} {}", finding.rule.name(), finding.message, finding.fix));
            findings.into_iter().for_each(|finding| self.workspace.warn(finding));
            if outcome.is_ok() {
                state.defer(cx);
                if state.session.is_self_hosted && !from_worker {
                    self.workspace.enqueue(self.live.environment, self.live.id);
                }
            }
            outcome.map_err(|refusal| match hint {
                Some(hint) => Refusal { error: refusal.error.hint(hint), ..refusal },
                None => refusal,
            })
        })
    }

    /// Ends the session's streams and timers, with no event.
    pub(super) fn abandon(&self) {
        self.drive(None, |state, cx| crate::engine::lifecycle::terminate_silently(&mut state.session, cx));
    }

    fn carry_out(&self, state: &mut State, cx: &mut Context) {
        let session = self.live.id;
        let mut hearings: Vec<(crate::engine::ThreadIndex, Arc<Hearing>)> = Vec::new();
        for effect in cx.effects.drain(..) {
            match effect {
                Effect::WakeAt(time) => self.wake_at(time),
                Effect::Decided(call) => {
                    state.session.call(call).into_iter().for_each(|call| log_decision(session, call))
                }
                Effect::Changed(change) => {
                    let (kind, thread) = (change.webhook_type(), change.thread());
                    self.workspace.deliver(kind, session, thread.map(|thread| ("session_thread_id", thread)));
                    if state.session.is_self_hosted && matches!(kind, "session.deleted" | "session.status_terminated") {
                        self.workspace.withdraw(self.live.environment, session, kind == "session.deleted");
                    }
                }
                Effect::Unmatched { event, closest } => {
                    let finding = Finding::new(
                        FindingRule::UnmatchedMessage,
                        format!("No scenario matched the message. {closest}."),
                    );
                    self.workspace.warn(finding.about(&state.session, Some(event)));
                }
                Effect::Unplayable { event, cause } => {
                    let finding =
                        Finding::new(FindingRule::InvalidRequest, format!("The turn could not be played: {cause}."));
                    self.workspace.warn(finding.about(&state.session, Some(event)));
                }
                Effect::Output(file) => state.files.extend(self.store_output(file).ok()),
                Effect::Evaluate { id: ticket, tool, kind, input } => {
                    let (is_builtin, input) = (kind == crate::permission::ToolKind::Builtin, input.value());
                    // The calls of one step share one copy of the session so far.
                    if hearings.last().is_none_or(|(thread, _)| *thread != ticket.thread) {
                        hearings.push((ticket.thread, Arc::new(Hearing::of(&state.session, ticket.thread))));
                    }
                    let (handle, hearing) = (self.clone(), hearings[hearings.len() - 1].1.clone());
                    tokio::spawn(async move {
                        let judgement = hearing.judge(&handle.workspace, tool, is_builtin, input).await;
                        handle.drive(None, |state, _| {
                            crate::engine::handle_verdict(&mut state.session, ticket, judgement)
                        });
                    });
                }
            }
        }
    }

    /// The timer does not keep a deleted session alive.
    fn wake_at(&self, time: Timestamp) {
        let (workspace, live) = (Arc::downgrade(&self.workspace), Arc::downgrade(&self.live));
        let delay = time.since(self.workspace.shared.now());
        tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            if let Some((workspace, live)) = workspace.upgrade().zip(live.upgrade()) {
                Self { workspace, live }.drive(Some(time), |_, _| ());
            }
        });
    }

    fn store_output(&self, file: NewFile) -> ApiResult<Id> {
        let mut resources = self.workspace.resources.lock();
        let mut file = File::new(resources.mint::<File>(), file)?;
        (file.downloadable, file.scope) = (true, Scope::session(self.live.id));
        let id = file.id;
        resources.files.insert(file);
        Ok(id)
    }
}

impl State {
    /// The service takes a moment to start, so a client that subscribes just after sending misses nothing there.
    pub(super) fn defer(&mut self, cx: &mut Context) {
        if !self.tracker.has_open_stream() {
            self.deferred_until = Some(cx.wake_after(cx.setup.settings.start_grace_ms));
        }
    }
}

fn log_decision(session: Id, call: &Call) {
    tracing::info!(
        "{session} {}: policy {} ({}) -> {}; {}",
        one_line(&clip(&call.tool, 200)),
        call.decision.resolution.policy().map_or("none", |policy| policy.name()),
        call.decision.resolution.source(),
        call.decision.permission().map_or("client", |permission| permission.name()),
        one_line(call.decision.reason()),
    );
}
