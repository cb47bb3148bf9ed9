//! What the engine shows of a session. Nothing here changes it.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::parts::{Answer, AnswerKind, Call, CallProgress, PRIMARY, ThreadIndex};
use super::session::Session;
use super::setup::Settings;
use crate::api::agent::multiagent::Member;
use crate::api::agent::tools::Policy;
use crate::api::record::Resource;
use crate::api::session::event::Permission;
use crate::api::session::event_type::EventType;
use crate::api::session::logged::SessionEvent;
use crate::api::session::{SessionView, Stats, Status, ThreadView};
use crate::permission::ToolKind;
use crate::wire::id::Id;
use crate::wire::json::{Json, RawJson};
use crate::wire::time::{Timestamp, seconds};

pub fn session_json(session: &Session, now: Timestamp, settings: &Settings) -> Json<SessionView<'static>> {
    Json::sorted(&session_view(session, now, settings))
}

pub fn session_view<'a>(session: &'a Session, now: Timestamp, settings: &Settings) -> SessionView<'a> {
    let record = &session.record;
    let active: Duration = session.threads.iter().map(|thread| thread.running_time(now)).sum();
    let is_under_way = session.turn > 0 && session.status() != Status::Terminated;
    let end = if is_under_way { now } else { record.updated_at };
    SessionView {
        record,
        outcome_evaluations: session.outcomes.evaluations(),
        stats: Stats {
            active_seconds: seconds(active),
            duration_seconds: seconds(end.since(record.created_at)),
            startup_seconds: None,
        },
        status: session.shown_status(now, settings),
        usage: session.totals.usage(session.running_time(now)),
    }
}

pub fn thread_json(session: &Session, index: ThreadIndex, now: Timestamp) -> Json<ThreadView<'static>> {
    let thread = &session.threads[index];
    let active = thread.running_time(now);
    let duration = thread.archived_at.unwrap_or(now).since(thread.created_at);
    let has_started = index != PRIMARY || session.turn > 0;
    let stats =
        Stats { active_seconds: seconds(active), duration_seconds: seconds(duration), startup_seconds: Some(0.0) };
    let is_advisor = thread.is_advisor();
    let agent =
        if is_advisor { Member::advisor(thread.agent.config.model.id.clone()) } else { Member::Agent(&thread.agent) };
    Json::sorted(&ThreadView {
        agent,
        archived_at: thread.archived_at,
        created_at: thread.created_at,
        id: thread.id,
        parent_thread_id: (index != PRIMARY).then(|| session.threads[PRIMARY].id),
        session_id: session.record.id,
        stats: has_started.then_some(stats),
        status: thread.status(),
        kind: ThreadView::TYPE,
        updated_at: thread.updated_at(),
        usage: thread.has_been_idle.then(|| thread.totals.usage(active)),
        workflow_run_id: thread.run(),
    })
}

/// An event that was accepted and has not taken effect.
pub struct QueuedView<'a> {
    /// Rises with each event that the session accepts.
    pub sequence: i64,
    pub event_type: EventType,
    pub json: &'a Json<SessionEvent>,
}

pub fn queued(session: &Session) -> impl DoubleEndedIterator<Item = QueuedView<'_>> {
    session.inbox.iter().map(|queued| QueuedView {
        sequence: queued.sequence,
        event_type: queued.event.event_type(),
        json: &queued.echo,
    })
}

/// What was decided about one call, and why. It shares all that is large with the session.
#[derive(Serialize, JsonSchema)]
pub struct DecisionView {
    pub event_id: Id,
    pub session_thread_id: Id,
    pub tool: String,
    pub kind: ToolKind,
    pub input: RawJson,
    pub policy: Option<&'static str>,
    /// `toolset_default`, `default_config`, `configs`, `custom_tool`, `no_policy` or `not_enabled`.
    pub source: &'static str,
    pub verdict: Option<Permission>,
    pub reason_code: Option<String>,
    pub reason: String,
    pub state: CallProgress,
    pub waiting_for: Option<AnswerKind>,
    /// Null until one is accepted.
    pub answer: Option<Arc<Answer>>,
}

/// Oldest first.
pub fn decisions(session: &Session) -> impl Iterator<Item = DecisionView> {
    session.calls().map(|call| decision(session, call))
}

pub fn decision(session: &Session, call: &Call) -> DecisionView {
    DecisionView {
        event_id: call.id,
        session_thread_id: session.threads[call.thread].id,
        tool: call.tool.clone(),
        kind: call.decision.kind,
        input: call.input.clone(),
        policy: call.decision.resolution.policy().map(Policy::name),
        source: call.decision.resolution.source(),
        verdict: call.decision.permission(),
        reason_code: call.decision.reason_code().map(String::from),
        reason: call.decision.reason().into(),
        state: call.progress(),
        waiting_for: call.owed(),
        answer: call.answer.clone(),
    }
}
