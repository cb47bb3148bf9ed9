//! A session: its parts, the writing of events, and the questions that span parts.

use std::sync::Arc;
use std::time::Duration;

use super::parts::{
    Activity, AnswerKind, Call, Calls, Entry, Inbox, Insertions, Log, Outcomes, PRIMARY, Queued, Recipient, Role,
    Thread, ThreadIndex, ThreadKind, Threads, WorkflowRun,
};
use super::setup::Settings;
use crate::api::agent::model::Switch;
use crate::api::environment::Sandbox;
use crate::api::record::{Record, Resource};
use crate::api::session::event::{EVENT_PREFIX, Event, ThreadLabel};
use crate::api::session::usage::{ModelUsage, Tokens, Totals};
use crate::api::session::{SessionSpec, Status, ThreadView};
use crate::model::Insertion;
use crate::permission::auto::Intent;
use crate::wire::error::ApiResult;
use crate::wire::id::{Id, IdSource, Prefix};
use crate::wire::json::Object;
use crate::wire::time::Timestamp;

#[derive(Debug)]
pub struct Session {
    pub record: Record<SessionSpec>,
    pub sandbox: Sandbox,
    pub(super) threads: Threads,
    pub(super) calls: Calls,
    pub(super) inbox: Inbox,
    pub(super) outcomes: Outcomes,
    /// Those that are open, oldest first.
    pub(super) runs: Vec<WorkflowRun>,
    pub(super) totals: Totals,
    /// How many turns have begun.
    pub(super) turn: u32,
    /// How many prompts have taken effect.
    pub(super) prompts: u32,
    /// Documented: the webhook is sent once for each value of the budget.
    pub(super) has_announced_budget: bool,
    /// A thread has stopped since the session last said that it was idle.
    pub(super) owes_idle_event: bool,
    insertions: Insertions,
    activity: Activity,
    /// When it last went from working to idle.
    idle_since: Option<Timestamp>,
    intent: Arc<Intent>,
    ids: IdSource,
    last_event_time: Timestamp,
}

/// A call that the client has yet to answer.
pub struct Unanswered<'a> {
    pub call: &'a Call,
    pub owed: AnswerKind,
}

impl Session {
    pub fn new(record: Record<SessionSpec>, sandbox: Sandbox, mut ids: IdSource) -> Self {
        let now = record.created_at;
        let primary =
            Thread::new(ids.next(ThreadView::PREFIX), ThreadKind::Primary, record.body.agent.primary.clone(), now);
        Self {
            record,
            sandbox,
            threads: Threads::new(primary),
            calls: Calls::default(),
            inbox: Inbox::default(),
            outcomes: Outcomes::default(),
            runs: Vec::new(),
            totals: Totals::default(),
            turn: 0,
            prompts: 0,
            has_announced_budget: false,
            insertions: Insertions::default(),
            owes_idle_event: false,
            activity: Activity::idle(now),
            idle_since: None,
            intent: Arc::default(),
            ids,
            last_event_time: now,
        }
    }

    pub fn status(&self) -> Status {
        self.activity.status()
    }

    /// The status of the session object, which can trail the stream.
    pub fn shown_status(&self, now: Timestamp, settings: &Settings) -> Status {
        let lag_ms = settings.status_lag_ms;
        let lags = lag_ms > 0 && self.idle_since.is_some_and(|since| now < since.plus_ms(lag_ms));
        if self.status() == Status::Idle && lags { Status::Running } else { self.status() }
    }

    pub fn thread_indexes(&self) -> impl DoubleEndedIterator<Item = ThreadIndex> + ExactSizeIterator + use<> {
        self.threads.indexes()
    }

    /// How many messages and outcomes have taken effect.
    pub fn prompts(&self) -> u32 {
        self.prompts
    }

    /// How many turns have begun.
    pub fn turn(&self) -> u32 {
        self.turn
    }

    pub fn find_thread(&self, id: &str) -> ApiResult<ThreadIndex> {
        self.threads.find(ThreadView::parse_id(id)?).ok_or_else(|| ThreadView::not_found(id))
    }

    pub fn thread_or_primary(&self, id: Option<&str>) -> ApiResult<ThreadIndex> {
        id.map_or(Ok(PRIMARY), |id| self.find_thread(id))
    }

    pub fn thread_label(&self, thread: ThreadIndex) -> ThreadLabel {
        self.threads[thread].label()
    }

    pub fn thread_status(&self, thread: ThreadIndex) -> Status {
        self.threads[thread].status()
    }

    /// The nth that was started, from 0.
    pub fn subagent(&self, number: usize) -> Option<ThreadIndex> {
        self.threads.subagent(number)
    }

    pub fn is_thread_active(&self, thread: ThreadIndex) -> bool {
        self.threads[thread].is_active()
    }

    /// Whether the thread's log can grow no more.
    pub fn is_thread_terminated(&self, thread: ThreadIndex) -> bool {
        self.threads[thread].is_terminated()
    }

    /// How many of a subagent's reports the primary has not received.
    pub fn reports_waiting(&self, thread: ThreadIndex) -> usize {
        self.threads[thread].outbox.len()
    }

    pub fn log(&self, thread: ThreadIndex) -> &Log {
        &self.threads[thread].log
    }

    /// Its pauses and endings, oldest first.
    pub fn stops(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.log(PRIMARY).entries().iter().filter(|entry| matches!(entry.role, Role::Pause | Role::Ending))
    }

    pub fn call(&self, id: Id) -> Option<&Call> {
        self.calls.find(id).map(|index| &self.calls[index])
    }

    /// Oldest first.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.calls.iter()
    }

    /// An interrupt settles its calls as soon as it is accepted.
    pub fn unanswered(&self) -> impl Iterator<Item = Unanswered<'_>> {
        let calls = &self.calls;
        let interrupts = self.inbox.interrupts();
        let goes_on =
            move |thread: &ThreadIndex| !interrupts.iter().any(|recipient| self.is_reached_by(*recipient, *thread));
        let awaited = self.threads.indexes().filter(goes_on).flat_map(|thread| self.threads[thread].awaited());
        let steps = awaited.map(|awaited| awaited.calls.as_slice());
        steps.flat_map(move |step| {
            step.iter().filter_map(move |index| {
                let call = &calls[*index];
                Some(Unanswered { call, owed: call.owed()? })
            })
        })
    }

    /// Whether an interrupt of the whole session is accepted, and has yet to take effect.
    pub fn is_being_interrupted(&self) -> bool {
        self.inbox.iter().any(|queued| queued.recipient == Recipient::AllThreads)
    }

    /// Whether a message or an outcome is accepted, and has yet to take effect.
    pub fn has_queued_prompt(&self) -> bool {
        self.inbox.iter().any(|queued| queued.event.is_prompt())
    }

    pub fn intent(&self) -> &Arc<Intent> {
        &self.intent
    }

    /// Documented: an interrupt leaves the threads of a workflow run alone.
    pub(super) fn is_reached_by(&self, interrupt: Recipient, thread: ThreadIndex) -> bool {
        interrupt.interrupts(thread) && self.threads[thread].run().is_none()
    }

    pub(super) fn has_async_tools(&self) -> bool {
        self.record.body.async_tools == Switch::Enabled
    }

    pub(super) fn is_over_budget(&self) -> bool {
        self.record.body.budget.as_ref().is_some_and(|budget| self.totals.exhausts(budget))
    }

    pub(super) fn running_time(&self, now: Timestamp) -> Duration {
        self.activity.running_time(now)
    }

    /// The calls of every thread that wait for an answer to take effect.
    pub(super) fn blocking_ids(&self) -> Vec<Id> {
        let calls = self.threads.iter().flat_map(Thread::current_calls).map(|index| &self.calls[index]);
        calls.filter(|call| call.is_blocking()).map(|call| call.id).collect()
    }

    pub(super) fn set_status(&mut self, status: Status, now: Timestamp) {
        if status == Status::Idle && self.status() != Status::Idle {
            self.idle_since = Some(now);
        }
        self.activity.set(status, now);
        self.record.updated_at = now.max(self.last_event_time);
    }

    pub(super) fn add_intent(&mut self, text: Arc<str>) {
        Arc::make_mut(&mut self.intent).add(text);
    }

    pub(super) fn new_id(&mut self, prefix: Prefix) -> Id {
        self.ids.next(prefix)
    }

    pub(super) fn new_event_id(&mut self) -> Id {
        self.new_id(EVENT_PREFIX)
    }

    /// Observed: events that are written together are a microsecond apart.
    pub(super) fn new_event_time(&mut self, now: Timestamp) -> Timestamp {
        self.last_event_time = now.max(Timestamp(self.last_event_time.0 + 1));
        self.last_event_time
    }

    /// Writes a new event to the thread's log, and gives its id.
    pub(super) fn write(&mut self, thread: ThreadIndex, event: &Event, now: Timestamp) -> Id {
        self.write_as(Role::Plain, thread, event, now)
    }

    pub(super) fn write_as(&mut self, role: Role, thread: ThreadIndex, event: &Event, now: Timestamp) -> Id {
        let id = self.new_event_id();
        self.write_with_id(id, role, thread, event, now);
        id
    }

    pub(super) fn write_with_id(&mut self, id: Id, role: Role, thread: ThreadIndex, event: &Event, now: Timestamp) {
        let entry = Entry::of_event(id, self.new_event_time(now), event, role);
        self.push(thread, entry, now);
    }

    /// Ends a model request with its span, and counts its tokens.
    pub(super) fn write_request_end(
        &mut self,
        thread: ThreadIndex,
        request: Id,
        is_error: bool,
        tokens: Tokens,
        now: Timestamp,
    ) {
        self.totals.add(tokens);
        self.threads[thread].totals.add(tokens);
        let model_usage = ModelUsage::new(tokens, self.threads[thread].agent.config.model.speed);
        self.write(thread, &Event::RequestEnd { is_error, model_request_start_id: request, model_usage }, now);
    }

    /// Writes an event that is no [`Event`]: a test's raw one, or a preview.
    pub(super) fn append(&mut self, thread: ThreadIndex, id: Id, fields: Object, role: Role, now: Timestamp) -> &Entry {
        let entry = Entry::of_fields(id, self.new_event_time(now), fields, role);
        self.push(thread, entry, now)
    }

    fn push(&mut self, thread: ThreadIndex, entry: Entry, now: Timestamp) -> &Entry {
        let position = self.threads[thread].log.entries().len();
        let entry = self.threads[thread].log.push(entry);
        if thread == PRIMARY {
            self.insertions.note_event(entry.event_type.name());
            self.write_due_insertions(now);
        }
        &self.threads[thread].log.entries()[position]
    }

    /// Writes an event of the client's, which takes effect now. The primary's log gets a subagent's too.
    pub(super) fn append_queued(&mut self, thread: ThreadIndex, queued: Queued, now: Timestamp) {
        for thread in (thread != PRIMARY).then_some(PRIMARY).into_iter().chain([thread]) {
            let entry = Entry::of_echo(queued.id, self.new_event_time(now), queued.event.event_type(), &queued.echo);
            self.push(thread, entry, now);
        }
        self.threads[PRIMARY].log.note_sequence(queued.id, queued.sequence);
    }

    /// They replace those of the scenario before.
    pub(super) fn set_insertions(&mut self, insertions: Arc<[Insertion]>, now: Timestamp) {
        self.insertions = Insertions::new(insertions);
        self.write_due_insertions(now);
    }

    fn write_due_insertions(&mut self, now: Timestamp) {
        while let Some(fields) = self.insertions.take_due() {
            let (id, at) = (self.new_event_id(), self.new_event_time(now));
            self.threads[PRIMARY].log.push(Entry::of_fields(id, at, fields, Role::Plain));
        }
    }
}
