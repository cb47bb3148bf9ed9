//! What the engine shows of a session. Nothing here changes it.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::call::{Ending, State};
use super::{Call, Log, Need, PRIMARY, Session, Settings};
use crate::api::agent::tools::Policy;
use crate::api::record::Resource;
use crate::api::session::event::Permission;
use crate::api::session::{SessionView, Stats, Status, ThreadView};
use crate::permission::ToolKind;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::json::RawJson;
use crate::wire::page::Keys;
use crate::wire::time::{Timestamp, seconds};

/// Queued events are listed after all others, under keys that no time reaches.
const FIRST_QUEUED_KEY: i64 = i64::MAX / 2;

/// What was decided about one call, and why.
#[derive(Serialize, JsonSchema)]
pub struct DecisionView<'a> {
    pub event_id: Id,
    pub session_thread_id: Id,
    pub tool: &'a str,
    pub kind: ToolKind,
    pub input: Value,
    pub policy: Option<&'static str>,
    /// `toolset_default`, `default_config`, `configs`, `custom_tool`, `no_policy` or `not_enabled`.
    pub source: &'static str,
    pub verdict: Option<Permission>,
    pub reason_code: Option<&'a str>,
    pub reason: &'a str,
    /// `waiting`, `pending`, `ran`, `denied` or `interrupted`.
    pub state: &'static str,
    pub waiting_for: Option<Need>,
}

impl Session {
    pub fn status(&self) -> Status {
        self.status
    }

    /// The status of the session object, which can trail the stream.
    pub fn shown_status(&self, now: Timestamp, settings: &Settings) -> Status {
        let lags = settings.status_lag_ms > 0
            && self.idle_since.is_some_and(|since| now < since.plus_ms(settings.status_lag_ms));
        if self.status == Status::Idle && lags { Status::Running } else { self.status }
    }

    pub fn view(&self, now: Timestamp, settings: &Settings) -> SessionView<'_> {
        let active: std::time::Duration = self.threads.iter().map(|thread| thread.active.elapsed(now)).sum();
        let end = if self.status == Status::Terminated || self.turn == 0 { self.record.updated_at } else { now };
        SessionView {
            record: &self.record,
            outcome_evaluations: &self.outcomes,
            stats: Stats {
                active_seconds: seconds(active),
                duration_seconds: seconds(end.since(self.record.created_at)),
                startup_seconds: None,
            },
            status: self.shown_status(now, settings),
            usage: self.totals.usage(self.active.elapsed(now)),
        }
    }

    pub fn thread_count(&self) -> usize {
        self.threads.len()
    }

    pub fn find_thread(&self, id: &str) -> ApiResult<usize> {
        let wanted = ThreadView::parse_id(id)?;
        self.threads.iter().position(|thread| thread.id == wanted).ok_or_else(|| ThreadView::not_found(id))
    }

    pub fn thread_view(&self, index: usize, now: Timestamp) -> ThreadView<'_> {
        let thread = &self.threads[index];
        let active = thread.active.elapsed(now);
        let duration = thread.archived_at.unwrap_or(now).since(thread.created_at);
        let has_started = index != PRIMARY || self.turn > 0;
        let stats =
            Stats { active_seconds: seconds(active), duration_seconds: seconds(duration), startup_seconds: Some(0.0) };
        ThreadView {
            agent: &thread.agent,
            archived_at: thread.archived_at,
            created_at: thread.created_at,
            id: thread.id,
            parent_thread_id: (index != PRIMARY).then(|| self.threads[PRIMARY].id),
            session_id: self.record.id,
            stats: has_started.then_some(stats),
            status: thread.status,
            kind: ThreadView::TYPE,
            updated_at: thread.updated_at,
            usage: has_started.then(|| thread.totals.usage(active)),
            workflow_run_id: None,
        }
    }

    pub fn log(&self, thread: usize) -> &Log {
        &self.threads[thread].log
    }

    /// Whether the thread's log can grow no more.
    pub fn has_ended(&self, thread: usize) -> bool {
        self.threads[thread].status == Status::Terminated
    }

    /// Observed: the list shows events that are not consumed yet at its end.
    pub fn queued(&self, keys: Keys) -> impl DoubleEndedIterator<Item = (i64, &'static str, &RawJson)> {
        let queued =
            self.inbox.iter().map(|queued| (FIRST_QUEUED_KEY + queued.serial, queued.input.kind(), &queued.echo));
        queued.filter(move |(key, ..)| keys.contains(key))
    }

    pub fn call(&self, id: Id) -> Option<&Call> {
        self.call_index.get(&id).map(|index| &self.calls[*index])
    }

    /// The calls that the client has yet to answer, each with the calls that were made beside it.
    pub fn unanswered(&self) -> impl Iterator<Item = (&Call, &[Call])> {
        let steps = self.threads.iter().flat_map(|thread| thread.waits()).map(|wait| &self.calls[wait.calls.clone()]);
        steps.flat_map(|step| step.iter().filter(|call| call.owed.is_some()).map(move |call| (call, step)))
    }

    pub fn decisions(&self) -> impl DoubleEndedIterator<Item = DecisionView<'_>> {
        self.calls.iter().map(|call| DecisionView {
            event_id: call.id,
            session_thread_id: self.threads[call.thread].id,
            tool: &call.tool,
            kind: call.decision.kind,
            input: call.event.value()["input"].take(),
            policy: call.decision.resolution.policy().map(Policy::name),
            source: call.decision.resolution.source(),
            verdict: call.decision.permission(),
            reason_code: call.decision.reason_code(),
            reason: call.decision.reason(),
            state: match call.state {
                State::Awaiting(_) if call.owed.is_some() => "waiting",
                State::Awaiting(_) | State::Cleared => "pending",
                State::Refused(_) | State::Closed(Ending::Refused) => "denied",
                State::Closed(Ending::Ran) => "ran",
                State::Closed(Ending::Interrupted) => "interrupted",
            },
            waiting_for: call.owed,
        })
    }

    pub fn intent(&self) -> &[String] {
        &self.intent
    }

    pub fn is_self_hosted(&self) -> bool {
        self.self_hosted
    }

    pub fn weight(&self) -> usize {
        self.weight
    }
}
