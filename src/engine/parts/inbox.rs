//! The client's events that were accepted and have not taken effect. An event enters the log only when it does.

use std::collections::VecDeque;

use super::index::{CallIndex, ThreadIndex};
use crate::api::session::client_event::ClientEvent;
use crate::api::session::logged::SessionEvent;
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::time::Timestamp;

/// What an event is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Recipient {
    /// A prompt, or the system message that trails one.
    Model,
    /// An answer.
    Call(CallIndex),
    /// An interrupt of one thread.
    Thread(ThreadIndex),
    /// An interrupt of the session.
    AllThreads,
}

impl Recipient {
    pub fn is_interrupt(self) -> bool {
        matches!(self, Self::Thread(_) | Self::AllThreads)
    }

    pub fn interrupts(self, thread: ThreadIndex) -> bool {
        self == Self::AllThreads || self == Self::Thread(thread)
    }
}

#[derive(Debug)]
pub struct Queued {
    pub id: Id,
    /// Rises with each event that the session accepts.
    pub sequence: i64,
    /// It takes effect no earlier than this.
    pub due: Timestamp,
    pub recipient: Recipient,
    pub event: ClientEvent,
    /// What the client got back.
    pub echo: Json<SessionEvent>,
}

impl Queued {}

#[derive(Debug, Default)]
pub struct Inbox {
    queue: VecDeque<Queued>,
    last_sequence: i64,
}

impl Inbox {
    pub fn next_sequence(&mut self) -> i64 {
        self.last_sequence += 1;
        self.last_sequence
    }

    pub fn push(&mut self, queued: Queued) {
        self.queue.push_back(queued);
    }

    /// Removes the oldest event that is wanted.
    pub fn take_first(&mut self, is_wanted: impl Fn(&Queued) -> bool) -> Option<Queued> {
        let position = self.queue.iter().position(is_wanted)?;
        self.queue.remove(position)
    }

    pub fn make_all_due(&mut self, now: Timestamp) {
        for queued in &mut self.queue {
            queued.due = now;
        }
    }

    /// Oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Queued> + ExactSizeIterator {
        self.queue.iter()
    }

    pub fn interrupts(&self) -> Vec<Recipient> {
        self.queue.iter().map(|queued| queued.recipient).filter(|recipient| recipient.is_interrupt()).collect()
    }

    /// The sequence number of the oldest event that is wanted.
    pub fn first_sequence(&self, is_wanted: impl Fn(&Queued) -> bool) -> Option<i64> {
        self.queue.iter().find(|queued| is_wanted(queued)).map(|queued| queued.sequence)
    }
}
