//! How much of a timeline the page has, so that a poll fetches only what is new.

use std::fmt;

use crate::wire::error::{ApiError, ApiResult};

#[derive(Clone, Copy, Default)]
pub struct Cursor {
    /// In microseconds. Under `--seed`, this is all that tells a session from the one before a reset.
    pub created_at: u64,
    pub last_event_at: u64,
    pub last_request: u64,
    pub last_note: u64,
    pub calls_revision: u64,
    pub events_shown: u64,
    pub state_version: u64,
    pub findings_version: u64,
}

impl Cursor {
    fn fields(&mut self) -> [&mut u64; 8] {
        [
            &mut self.created_at,
            &mut self.last_event_at,
            &mut self.last_request,
            &mut self.last_note,
            &mut self.calls_revision,
            &mut self.events_shown,
            &mut self.state_version,
            &mut self.findings_version,
        ]
    }

    pub fn parse(text: &str) -> ApiResult<Self> {
        let (mut cursor, mut numbers) = (Self::default(), text.split('.'));
        for field in cursor.fields() {
            let number = numbers.next().and_then(|number| number.parse().ok());
            *field = number.ok_or_else(|| ApiError::field("after", "expected the cursor of an earlier answer"))?;
        }
        Ok(cursor)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&{ *self }.fields().map(|number| number.to_string()).join("."))
    }
}
