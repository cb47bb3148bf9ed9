//! What went on around a session and is in no log: which events reached its client, its streams, and a person's doings.

use std::collections::{HashMap, VecDeque};

use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::Entry;
use crate::runtime::latest::keep_latest;
use crate::wire::id::Id;
use crate::wire::limits::SIDELINE_NOTES;
use crate::wire::time::Timestamp;

#[derive(Default)]
pub struct Sidelines {
    /// By its time, which no other entry of the session has, how many entries had been shown before each.
    shown: HashMap<Timestamp, u64>,
    /// The latest.
    notes: VecDeque<Note>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Note {
    /// It counts from 1.
    pub number: u64,
    /// In microseconds.
    at: i64,
    #[serde(flatten)]
    happening: Happening,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Happening {
    StreamOpened,
    StreamEnded { opened_at: i64, how: StreamEnd },
    RequestDelayed { request_id: Id, delay_ms: u64 },
    SentByAPerson { event_type: &'static str },
    ReleasedByAPerson,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StreamEnd {
    ClientLeft,
    ThreadEnded,
    /// These three are faults.
    Cut,
    Closed,
    Stalled,
}

impl Sidelines {
    pub fn note_shown(&mut self, entry: &Entry) {
        let shown_before = self.shown_count();
        self.shown.entry(entry.at).or_insert(shown_before);
    }

    pub fn was_shown(&self, entry: &Entry) -> bool {
        self.shown.contains_key(&entry.at)
    }

    pub fn shown_count(&self) -> u64 {
        self.shown.len() as u64
    }

    /// The times of those that were shown after the first `count`.
    pub fn shown_after(&self, count: u64) -> Vec<i64> {
        if count >= self.shown_count() {
            return Vec::new();
        }
        self.shown.iter().filter(|(_, shown_before)| **shown_before >= count).map(|(at, _)| at.0).collect()
    }

    pub fn note(&mut self, at: Timestamp, happening: Happening) {
        let number = self.notes.back().map_or(1, |last| last.number + 1);
        keep_latest(&mut self.notes, [Note { number, at: at.0, happening }], SIDELINE_NOTES);
    }

    pub fn notes_after(&self, number: u64) -> Vec<Note> {
        self.notes.iter().filter(|note| note.number > number).cloned().collect()
    }
}
