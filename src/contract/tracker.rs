//! What one session's client has sent and been shown.

use std::collections::HashMap;
use std::sync::Arc;

use super::failure::FailedRequest;
use super::interventions::Interventions;
use super::lists::PageRead;
use super::reading::{Reading, StreamStart};
use crate::api::session::Status;
use crate::api::session::event::EVENT_PREFIX;
use crate::engine::{Accepted, AnswerKind, Entry, Role, Session};
use crate::scenario::Scenario;
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sender {
    Client,
    /// The client, in a request that a fault delayed or whose response it will lose. It may send the same again.
    Faulted,
    /// The client's SDK, sending a request again by itself.
    Retrying,
    /// A person, who is not under test.
    Inspector,
}

#[derive(Debug, Default)]
pub struct ClientTracker {
    pub reading: Reading,
    pub interventions: Interventions,
    /// The client's answers, each with how it was last sent.
    pub(super) answers: HashMap<(Id, AnswerKind), Sender>,
    pub(super) last_prompt_sender: Option<Sender>,
    /// A message was refused because the answer to this call had not taken effect, and none has been accepted since.
    pub(super) message_refused_after: Option<Id>,
    /// For each open call, the last failed send that named it.
    pub(super) failed_answers: HashMap<Id, Arc<FailedRequest>>,
    /// The last send, if it failed and named no open call.
    pub(super) other_failed_send: Option<Arc<FailedRequest>>,
    pub(super) coverage: Coverage,
    /// The scenarios with expected calls, once for each time at which one was started.
    pub(super) expecting: Vec<(Arc<Scenario>, Timestamp)>,
    /// The client's last list of the session's files lacked outputs that `output_lag_ms` held back.
    pub has_missed_outputs: bool,
    /// A turn was ended because the mock had no memory for it.
    pub has_run_out_of_room: bool,
}

/// How a session ended its last turn.
#[derive(Debug, Clone)]
pub struct Finish {
    /// How many it has ended.
    pub turns: usize,
    /// The stop reason, or the type of the event that ended the session.
    pub reason: String,
}

/// Whether the client can have missed the start of a turn.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Coverage {
    #[default]
    Complete,
    /// This message was sent with no stream open.
    SentWithoutStream(Id),
    /// A stream was opened after this message, and the history has not been listed since.
    SubscribedLate(Id),
}

impl ClientTracker {
    pub fn note_stream_opened(&mut self, stream: StreamStart) {
        self.reading.note_stream_opened(stream);
        if let Coverage::SentWithoutStream(message) = self.coverage {
            self.coverage = Coverage::SubscribedLate(message);
        }
    }

    pub fn note_history_page(&mut self, read: PageRead, last_event: Option<&Entry>, now: Timestamp) {
        self.reading.note_history_page(read, last_event, now);
        self.coverage = Coverage::Complete;
    }

    pub fn note_accepted(&mut self, accepted: &Accepted, sender: Sender, now: Timestamp) {
        if sender == Sender::Inspector {
            if !accepted.echoes.is_empty() {
                self.interventions.begin(now);
            }
            return;
        }
        self.reading.note_send();
        self.other_failed_send = None;
        for answer in &accepted.answers {
            self.answers.insert(*answer, sender);
            self.failed_answers.remove(&answer.0);
        }
        let Some(prompt) = accepted.first_prompt else { return };
        self.interventions.end(now);
        self.last_prompt_sender = Some(sender);
        self.message_refused_after = None;
        if !self.reading.has_open_stream() && !matches!(self.coverage, Coverage::SubscribedLate(_)) {
            self.coverage = Coverage::SentWithoutStream(prompt);
        }
    }

    /// The body may be one that could not be read, so it is only searched for ids.
    pub fn note_failed_send(&mut self, session: &Session, body: &[u8], failed: FailedRequest) {
        self.reading.note_send();
        let failed = Arc::new(failed);
        let words = body.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        let ids = words.filter_map(|word| Id::parse(EVENT_PREFIX, str::from_utf8(word).ok()?));
        self.other_failed_send = Some(failed.clone());
        for call in ids.filter_map(|id| session.call(id)).filter(|call| call.owed().is_some()) {
            self.failed_answers.insert(call.id, failed.clone());
            self.other_failed_send = None;
        }
    }

    pub fn note_scenario(&mut self, scenario: Arc<Scenario>, now: Timestamp) {
        if !scenario.expected_calls.is_empty() {
            self.expecting.push((scenario, now));
        }
    }

    /// Whether the session's last turn has ended, and the client was shown that.
    pub fn was_shown_the_ending(&self, session: &Session) -> bool {
        session.stops().next_back().is_some_and(|stop| stop.role == Role::Ending && self.reading.was_shown(stop.id))
    }

    /// `None` unless the client was shown the ending.
    pub fn finish(&self, session: &Session) -> Option<Finish> {
        let last = session.stops().next_back().filter(|_| self.was_shown_the_ending(session))?;
        let reason = last.json.value()["stop_reason"]["type"].as_str().unwrap_or(&last.kind).into();
        Some(Finish { turns: session.stops().filter(|stop| stop.role == Role::Ending).count(), reason })
    }

    /// A session object that says `terminated` tells as much as the event does.
    pub fn note_session_read(&mut self, session: &Session) {
        if session.status() == Status::Terminated
            && let Some(stop) = session.stops().next_back().filter(|stop| stop.kind == "session.status_terminated")
        {
            self.reading.note_shown(stop);
        }
    }

    /// A send or a read that only the mock refuses, with none like it going through since.
    pub(super) fn refusal_by_the_mock(&self) -> Option<&FailedRequest> {
        let sends = self.failed_answers.values().chain(&self.other_failed_send).map(Arc::as_ref);
        let by_the_mock = sends.chain(&self.reading.failed_read).filter(|failed| failed.is_refused_by_the_mock);
        by_the_mock.max_by_key(|failed| failed.at)
    }

    pub(super) fn has_answered(&self, call: Id) -> bool {
        AnswerKind::ALL.into_iter().any(|kind| self.answers.contains_key(&(call, kind)))
    }
}
