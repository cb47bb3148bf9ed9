//! What one session's client has sent and been shown.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::action::{
    AnswerContent, FailedRequest, Sender, SentAnswer, SentEvent, SessionAction, StreamStart, event_ids_in,
};
use super::contradictions::Contradictions;
use super::interventions::Interventions;
use super::notes::{NoteKind, StreamEnd, TimelineNotes};
use super::reading::EventReads;
use crate::api::session::Status;
use crate::api::session::event_type::EventType;
use crate::engine::{Accepted, AnswerKind, Call, Role, Session, Violation};
use crate::findings::diagnosis::Diagnosis;
use crate::model::Scenario;
use crate::wire::error::ErrorSource;
use crate::wire::fault::StreamFault;
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

#[derive(Debug, Default)]
pub struct SessionFacts {
    pub reads: EventReads,
    pub interventions: Interventions,
    pub notes: TimelineNotes,
    /// The answers that the session accepted.
    pub answers: HashMap<(Id, AnswerKind), AcceptedAnswer>,
    /// For each open call, the last failed send that named it.
    pub failed_answers: HashMap<Id, FailedAnswer>,
    /// The last send, if it failed and named no open call.
    pub other_failed_send: Option<Arc<FailedRequest>>,
    /// As in the facts of the whole client.
    pub innocent_refusal: Option<Diagnosis>,
    pub contradictions: Contradictions,
    /// The client's interrupts that cut a turn short.
    pub interruptions: Vec<Interruption>,
    pub last_prompt_sender: Option<Sender>,
    /// Of the last send that the session accepted or that failed.
    pub last_send_at: Option<Timestamp>,
    pub last_prompt_at: Option<Timestamp>,
    /// A message was refused because the answer to this call had not taken effect, and none has been accepted since.
    pub message_refused_after: Option<Id>,
    pub coverage: Coverage,
    /// The scenarios with expected calls, once for each time at which one was started.
    pub expecting: Vec<(Arc<Scenario>, Timestamp)>,
    /// The client's last list of the session's files lacked outputs that `output_lag_ms` held back.
    pub has_missed_outputs: bool,
    /// The response with the session's id was lost, and no request has named the session since.
    pub is_unknown_to_the_client: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct AcceptedAnswer {
    pub content: AnswerContent,
    /// How it was last sent.
    pub sender: Sender,
}

#[derive(Debug)]
pub struct FailedAnswer {
    /// `None` if the body could not be decoded.
    pub content: Option<AnswerContent>,
    pub failure: Arc<FailedRequest>,
}

#[derive(Debug)]
pub struct Interruption {
    pub at: Timestamp,
    /// From 1.
    pub turn: u32,
    /// Those that were waiting, each with the answer that it never got.
    pub calls: Vec<(Id, AnswerKind)>,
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
pub enum Coverage {
    #[default]
    Complete,
    /// This message was sent with no stream open.
    SentWithoutStream(Id),
    /// A stream was opened after this message, and the history has not been listed since.
    SubscribedLate(Id),
}

impl SessionFacts {
    pub(super) fn observe(&mut self, now: Timestamp, session: &Session, action: SessionAction) {
        match action {
            SessionAction::MissedTheId => self.is_unknown_to_the_client = true,
            SessionAction::Sent { events, accepted, sender: Sender::Inspector } => {
                if let Some(first) = events.first().filter(|_| !accepted.echoes.is_empty()) {
                    self.interventions.begin(now);
                    self.notes.add(now, NoteKind::SentByAPerson { event_type: first.event_type.name() });
                }
            }
            SessionAction::Sent { events, accepted, sender } => self.note_send(now, session, events, accepted, sender),
            SessionAction::InnocentRefusal(diagnosis) => self.innocent_refusal = Some(diagnosis),
            SessionAction::BrokeProtocol(violation, sender) => self.note_violation(session, violation, sender),
            SessionAction::SendFailed { body, events, failure } => {
                self.note_failed_send(session, body, events, failure)
            }
            SessionAction::ReadFailed(failure) => self.reads.note_failed_read(failure),
            SessionAction::WasDelayed { request_id, delay_ms } => {
                self.notes.add(now, NoteKind::RequestDelayed { request_id, delay_ms });
            }
            SessionAction::Started(scenario) if scenario.expected_calls.is_empty() => {}
            SessionAction::Started(scenario) => self.expecting.push((scenario, now)),
            SessionAction::OpenedStream(stream) => self.note_stream_opened(stream),
            SessionAction::Received { entry: Some(entry), .. } => self.reads.note_shown(entry),
            SessionAction::Received { entry: None, .. } => {}
            SessionAction::LostStream { stream, fault, after } => {
                self.reads.note_stream_fault(stream, fault, after);
                self.reads.note_stream_closed(stream);
                // The log can be far ahead. What counts is where the stream stood.
                self.notes.add(after.at, NoteKind::StreamEnded { opened_at: stream.at.0, how: fault.into() });
            }
            SessionAction::LeftStream { stream, fault: None | Some(StreamFault::Stall) } => {
                self.reads.note_stream_closed(stream);
                let has_ended = session.is_thread_terminated(stream.thread);
                let how = if has_ended { StreamEnd::ThreadEnded } else { StreamEnd::ClientLeft };
                self.notes.add(now, NoteKind::StreamEnded { opened_at: stream.at.0, how });
            }
            SessionAction::LeftStream { fault: Some(StreamFault::Cut | StreamFault::Close), .. } => {}
            SessionAction::ReadHistory { entries, read } => {
                entries.iter().for_each(|entry| self.reads.note_shown(entry));
                self.reads.note_history_page(read, entries.last().copied(), now);
                self.coverage = Coverage::Complete;
            }
            SessionAction::ReadSession => self.note_session_read(session),
            SessionAction::HadEffect(call, effect) => self.contradictions.note_effect(call, effect),
            SessionAction::ListedFiles { has_missed_outputs } => self.has_missed_outputs = has_missed_outputs,
            SessionAction::ReleasedHold => {
                self.interventions.begin(now);
                self.notes.add(now, NoteKind::ReleasedByAPerson);
            }
        }
    }

    fn note_stream_opened(&mut self, stream: StreamStart) {
        self.reads.note_stream_opened(stream);
        self.notes.add(stream.at, NoteKind::StreamOpened);
        if let Coverage::SentWithoutStream(message) = self.coverage {
            self.coverage = Coverage::SubscribedLate(message);
        }
    }

    fn note_send(
        &mut self,
        now: Timestamp,
        session: &Session,
        events: &[SentEvent],
        accepted: &Accepted,
        sender: Sender,
    ) {
        self.contradictions.note_send(session, events, false);
        let is_interrupt = |event: &SentEvent| event.event_type == EventType::UserInterrupt;
        if events.iter().any(is_interrupt) {
            self.note_interrupt(now, session, events.last().is_some_and(is_interrupt));
        }
        // An interrupt alone is often how a client tidies up, after what really went wrong.
        if !events.iter().all(is_interrupt) {
            (self.last_send_at, self.other_failed_send, self.innocent_refusal) = (Some(now), None, None);
        }
        for (call, index) in &accepted.answers {
            let Some(SentAnswer { kind, content, .. }) = events[*index].answer else { continue };
            self.answers.insert((*call, kind), AcceptedAnswer { content, sender });
            self.failed_answers.remove(call);
        }
        let Some(prompt) = accepted.first_prompt else { return };
        self.interventions.end(now);
        (self.last_prompt_sender, self.last_prompt_at) = (Some(sender), Some(now));
        self.message_refused_after = None;
        if !self.reads.has_open_stream() && !matches!(self.coverage, Coverage::SubscribedLate(_)) {
            self.coverage = Coverage::SentWithoutStream(prompt);
        }
    }

    /// The interrupt is accepted and has not taken effect, so the calls that it closes still owe their answers.
    /// It stops a prompt that is still queued, unless it was sent ahead of that.
    fn note_interrupt(&mut self, now: Timestamp, session: &Session, is_last_of_its_send: bool) {
        let spared: HashSet<Id> = session.unanswered().map(|unanswered| unanswered.call.id).collect();
        let closed = session.calls().filter(|call| !spared.contains(&call.id));
        let calls: Vec<_> = closed.filter_map(|call| Some((call.id, call.owed()?))).collect();
        let has_ended = session.stops().next_back().is_none_or(|stop| stop.role == Role::Ending);
        if !calls.is_empty() || !has_ended || session.status() != Status::Idle {
            self.interruptions.push(Interruption { at: now, turn: session.turn(), calls });
        } else if is_last_of_its_send && session.has_queued_prompt() {
            self.interruptions.push(Interruption { at: now, turn: session.turn().saturating_add(1), calls });
        }
    }

    /// A fault excuses only one resend, so the next is judged by how this one was sent.
    fn note_violation(&mut self, session: &Session, violation: &Violation, sender: Sender) {
        match *violation {
            _ if sender == Sender::Inspector => {}
            Violation::NotOwed { call, sent, .. } => {
                self.answers.entry((call, sent)).and_modify(|answer| answer.sender = sender);
            }
            Violation::MessageWhileBlocked(call) | Violation::MessageTooSoon(call)
                if session.call(call).is_some_and(|call| self.interventions.has_led_to(call)) => {}
            Violation::MessageWhileBlocked(_) => self.last_prompt_sender = Some(sender),
            Violation::MessageTooSoon(call) => self.message_refused_after = Some(call),
            _ => {}
        }
    }

    /// The body may be one that could not be decoded, so it is searched for the ids of calls.
    fn note_failed_send(&mut self, session: &Session, body: &[u8], events: &[SentEvent], failure: FailedRequest) {
        self.contradictions.note_send(session, events, failure.source != ErrorSource::Fault);
        self.last_send_at = Some(failure.at);
        let failure = Arc::new(failure);
        self.other_failed_send = Some(failure.clone());
        for call in event_ids_in(body).filter_map(|id| session.call(id)).filter(|call| call.owed().is_some()) {
            let answer = events.iter().filter_map(|event| event.answer).find(|answer| answer.call == Some(call.id));
            let content = answer.map(|answer| answer.content);
            self.failed_answers.insert(call.id, FailedAnswer { content, failure: failure.clone() });
            self.other_failed_send = None;
        }
    }

    /// A session object that says `terminated` tells as much as the event does.
    fn note_session_read(&mut self, session: &Session) {
        if session.status() == Status::Terminated
            && let Some(stop) = session.stops().next_back().filter(|stop| stop.is(EventType::SessionStatusTerminated))
        {
            self.reads.note_shown(stop);
        }
    }

    /// Whether the session's last turn has ended, and the client was shown that.
    pub fn was_shown_the_ending(&self, session: &Session) -> bool {
        session.stops().next_back().is_some_and(|stop| stop.role == Role::Ending && self.reads.was_shown(stop.id))
    }

    /// `None` unless the client was shown the ending.
    pub fn finish(&self, session: &Session) -> Option<Finish> {
        let last = session.stops().next_back().filter(|_| self.was_shown_the_ending(session))?;
        let reason = last.json.value()["stop_reason"]["type"].as_str().unwrap_or(last.event_type.name()).into();
        Some(Finish { turns: session.stops().filter(|stop| stop.role == Role::Ending).count(), reason })
    }

    /// A send or a read that only the mock refuses, with none like it going through since.
    pub fn refusal_by_the_mock(&self) -> Option<&FailedRequest> {
        let sends = self.failed_answers.values().map(|answer| &answer.failure).chain(&self.other_failed_send);
        let failures = sends.map(Arc::as_ref).chain(&self.reads.failed_read);
        failures.filter(|failure| failure.source == ErrorSource::Mock).max_by_key(|failure| failure.at)
    }

    /// Whether the call waits for an answer, or did when the client interrupted it.
    pub fn is_left_unanswered(&self, call: &Call) -> bool {
        let mut interrupted = self.interruptions.iter().flat_map(|interruption| &interruption.calls);
        call.owed().is_some() || interrupted.any(|(id, _)| *id == call.id)
    }

    pub fn has_answered(&self, call: Id) -> bool {
        AnswerKind::ALL.into_iter().any(|kind| self.answers.contains_key(&(call, kind)))
    }
}
