//! The raw events that a scenario places in the session's log, and how far the log has come towards the next.

use std::sync::Arc;

use crate::model::Insertion;
use crate::wire::json::Object;

#[derive(Debug, Default)]
pub struct Insertions {
    all: Arc<[Insertion]>,
    next: usize,
    /// How many events of the type that the next one follows have come.
    seen: u32,
}

impl Insertions {
    pub fn new(all: Arc<[Insertion]>) -> Self {
        Self { all, next: 0, seen: 0 }
    }

    pub fn note_event(&mut self, kind: &str) {
        if self.all.get(self.next).is_some_and(|next| next.after.as_deref() == Some(kind)) {
            self.seen += 1;
        }
    }

    pub fn take_due(&mut self) -> Option<Object> {
        let due = self.all.get(self.next).filter(|next| next.after.is_none() || self.seen >= next.nth.get())?;
        self.next += 1;
        self.seen = 0;
        Some(due.event.clone())
    }
}
