//! The deltas that a stream has yet to write for a preview.

use std::collections::VecDeque;

use crate::api::session::content::TextBlock;
use crate::api::session::deltas::deltas;
use crate::api::session::logged::{Delta, Preview};
use crate::engine::Entry;
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

pub struct PendingDeltas {
    event_id: Id,
    texts: VecDeque<String>,
    delay_ms: u64,
    next_due: Timestamp,
}

impl PendingDeltas {
    pub fn of(preview: &Entry) -> Self {
        let fields = preview.json.value();
        let delay_ms = fields["delta_delay_ms"].as_u64().unwrap_or(0);
        let texts = deltas(fields["text"].as_str().unwrap_or_default()).collect();
        Self { event_id: preview.id, texts, delay_ms, next_due: preview.at.plus_ms(delay_ms) }
    }

    /// `None` if all are written.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.texts.front().map(|_| self.next_due)
    }

    /// The next delta, if it comes ahead of `upcoming`, which is the next entry of the log.
    pub fn take_ahead_of(&mut self, upcoming: Option<&Entry>, now: Timestamp) -> Option<Preview> {
        let is_ahead = match upcoming {
            Some(entry) => entry.id == self.event_id || self.next_due <= entry.at,
            None => self.delay_ms == 0 || self.next_due <= now,
        };
        if !is_ahead {
            // The request was cut short, and its message will never come.
            if upcoming.is_some_and(|entry| entry.kind == "span.model_request_end") {
                self.texts.clear();
            }
            return None;
        }
        let content = TextBlock::Text { text: self.texts.pop_front()? };
        self.next_due = self.next_due.plus_ms(self.delay_ms);
        Some(Preview::EventDelta { delta: Delta::ContentDelta { content, index: 0 }, event_id: self.event_id })
    }
}
