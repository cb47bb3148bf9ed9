//! What one session's client has sent and been shown.

use std::collections::{HashMap, HashSet};

use super::lists::PageRead;
use crate::engine::{Accepted, AnswerKind, Entry, PRIMARY, Role, Session};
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
    open_streams: usize,
    /// What an injected fault last did to a stream, such as "cut".
    pub(super) stream_fault: Option<&'static str>,
    /// Only the events that a finding can be about.
    shown: HashSet<Id>,
    /// The client's answers, each with how it was last sent.
    pub(super) answers: HashMap<(Id, AnswerKind), Sender>,
    pub(super) last_prompt_sender: Option<Sender>,
    /// A message was refused because the answer to this call had not taken effect, and none has been accepted since.
    pub(super) message_refused_after: Option<Id>,
    pub(super) last_send: Option<Timestamp>,
    pub(super) coverage: Coverage,
    pub(super) history_paging: HistoryPaging,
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

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum HistoryPaging {
    #[default]
    NothingLeftUnread,
    /// The last page ended at this event, and had a `next_page`.
    StoppedAt(Id),
    /// A client that has once followed a cursor knows how to page.
    FollowsCursors,
}

impl ClientTracker {
    pub fn note_shown(&mut self, entry: &Entry) {
        if matches!(entry.role, Role::Pause | Role::Ending | Role::Retrying) || entry.kind.ends_with("tool_use") {
            self.shown.insert(entry.id);
        }
    }

    pub fn note_stream_opened(&mut self) {
        self.open_streams += 1;
        if let Coverage::SentWithoutStream(message) = self.coverage {
            self.coverage = Coverage::SubscribedLate(message);
        }
    }

    pub fn note_stream_closed(&mut self) {
        self.open_streams -= 1;
    }

    pub fn note_stream_fault(&mut self, what_it_did: &'static str) {
        self.stream_fault = Some(what_it_did);
    }

    pub fn note_history_page(&mut self, read: PageRead, last_event: Option<Id>) {
        self.coverage = Coverage::Complete;
        if self.history_paging == HistoryPaging::FollowsCursors {
            return;
        }
        self.history_paging = match (read, last_event) {
            (PageRead::ByCursor, _) => HistoryPaging::FollowsCursors,
            (PageRead::FirstOfSeveral, Some(event)) => HistoryPaging::StoppedAt(event),
            (PageRead::FirstOfSeveral, None) | (PageRead::AllThatWasWanted, _) => HistoryPaging::NothingLeftUnread,
        };
    }

    pub fn note_accepted(&mut self, accepted: &Accepted, sender: Sender, now: Timestamp) {
        if sender == Sender::Inspector {
            return;
        }
        self.last_send = Some(now);
        for answer in &accepted.answers {
            self.answers.insert(*answer, sender);
        }
        let Some(prompt) = accepted.first_prompt else { return };
        self.last_prompt_sender = Some(sender);
        self.message_refused_after = None;
        if !self.has_open_stream() && !matches!(self.coverage, Coverage::SubscribedLate(_)) {
            self.coverage = Coverage::SentWithoutStream(prompt);
        }
    }

    pub fn has_open_stream(&self) -> bool {
        self.open_streams > 0
    }

    /// Whether the session's last turn has ended, and the client was shown that.
    pub fn was_shown_the_ending(&self, session: &Session) -> bool {
        stops(session).next_back().is_some_and(|stop| stop.role == Role::Ending && self.was_shown(stop.id))
    }

    pub(super) fn was_shown(&self, event: Id) -> bool {
        self.shown.contains(&event)
    }

    pub(super) fn has_answered(&self, call: Id) -> bool {
        AnswerKind::ALL.into_iter().any(|kind| self.answers.contains_key(&(call, kind)))
    }
}

/// The session's pauses and endings, oldest first.
pub(super) fn stops(session: &Session) -> impl DoubleEndedIterator<Item = &Entry> {
    session.log(PRIMARY).entries().iter().filter(|entry| matches!(entry.role, Role::Pause | Role::Ending))
}
