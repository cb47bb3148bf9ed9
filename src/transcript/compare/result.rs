//! What a comparison has found.

use std::fmt;

use serde::Serialize;

use crate::transcript::event::Recorded;
use crate::wire::redact::excerpt;
use crate::wire::text::{clip, counted, one_line};

const DIFFERENCES_KEPT: usize = 1000;
const DIFFERENCES_IN_TEXT: usize = 20;

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    pub file: String,
    pub events: usize,
    pub differences: Vec<Difference>,
    /// How many more there were.
    pub omitted: usize,
    pub set_aside: Vec<String>,
    /// What the engine was played with because the transcript shows it: race settings, and `async_tools`.
    pub settings: Vec<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub line: usize,
    /// The recorded event at which it shows.
    pub event_id: String,
    pub kind: DifferenceKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DifferenceKind {
    Order,
    Key,
    Permission,
    Value,
    /// The engine does not take what the client did.
    Refusal,
}

impl Comparison {
    pub(super) fn add(&mut self, at: &Recorded, kind: DifferenceKind, message: impl fmt::Display) {
        if self.differences.len() == DIFFERENCES_KEPT {
            self.omitted += 1;
            return;
        }
        let message = excerpt(&message.to_string(), 500);
        self.differences.push(Difference { line: at.line, event_id: clip(at.text("id"), 100).into(), kind, message });
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = one_line(&self.file);
        let total = self.differences.len() + self.omitted;
        let found = if total == 0 { "no difference".into() } else { counted(total, "difference") };
        write!(f, "{file}: {found} in {}", counted(self.events, "event"))?;
        for difference in self.differences.iter().take(DIFFERENCES_IN_TEXT) {
            write!(f, "\n  line {}: {}", difference.line, one_line(&difference.message))?;
        }
        if total > DIFFERENCES_IN_TEXT {
            write!(f, "\n  and {} more; later ones often follow from the first", total - DIFFERENCES_IN_TEXT)?;
        }
        if !self.settings.is_empty() {
            write!(f, "\n  played with: {}", self.settings.join(", "))?;
        }
        write!(f, "\n  set aside: {}", one_line(&self.set_aside.join("; ")))
    }
}
