//! What the inspector shows beside a session's events: its streams, its delays, and what a person did.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::Serialize;

use crate::wire::fault::StreamFault;
use crate::wire::id::Id;
use crate::wire::limits::{SESSION_NOTES, keep_latest};
use crate::wire::time::Timestamp;

/// Only the latest are kept.
#[derive(Debug, Default)]
pub struct TimelineNotes(VecDeque<Note>);

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Note {
    /// It counts from 1.
    pub number: u64,
    /// In microseconds.
    at: i64,
    #[serde(flatten)]
    kind: NoteKind,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum NoteKind {
    StreamOpened,
    StreamEnded { opened_at: i64, how: StreamEnd },
    RequestDelayed { request_id: Id, delay_ms: u64 },
    SentByAPerson { event_type: &'static str },
    ReleasedByAPerson,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StreamEnd {
    ClientLeft,
    ThreadEnded,
    /// These three are faults.
    Cut,
    Closed,
    Stalled,
}

impl TimelineNotes {
    pub(super) fn add(&mut self, at: Timestamp, kind: NoteKind) {
        let number = self.0.back().map_or(1, |last| last.number + 1);
        keep_latest(&mut self.0, [Note { number, at: at.0, kind }], SESSION_NOTES);
    }

    pub fn after(&self, number: u64) -> Vec<Note> {
        self.0.iter().filter(|note| note.number > number).cloned().collect()
    }
}

impl From<StreamFault> for StreamEnd {
    fn from(fault: StreamFault) -> Self {
        match fault {
            StreamFault::Cut => Self::Cut,
            StreamFault::Close => Self::Closed,
            StreamFault::Stall => Self::Stalled,
        }
    }
}
