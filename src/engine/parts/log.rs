//! A thread's events. The log only grows, so a stream is a position in it.

use std::borrow::Cow;
use std::num::NonZeroI64;

use serde_json::Value;

use crate::api::session::event::{EVENT_TYPES, PreviewKind};
use crate::api::session::logged::SessionEvent;
use crate::wire::id::Id;
use crate::wire::json::{Json, Object};
use crate::wire::page::Keys;
use crate::wire::time::Timestamp;

#[derive(Debug, Clone)]
pub struct Entry {
    pub id: Id,
    /// Rises strictly along the log.
    pub at: Timestamp,
    /// The event's `type`.
    pub kind: Cow<'static, str>,
    pub role: Role,
    /// For a client's event, the sequence number that it had in the inbox.
    pub sequence: Option<NonZeroI64>,
    pub json: Json<SessionEvent>,
}

/// What an entry means, for readers who would otherwise parse it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// The session is idle on `requires_action`.
    Pause,
    /// The turn or the session is over.
    Ending,
    /// An error that the server retries by itself.
    Retrying,
    /// Not an event, but the start of the one with this id. Its JSON holds the `text`.
    Preview(PreviewKind),
    /// Never listed.
    StreamOnly,
    /// Never streamed.
    ListOnly,
}

impl Entry {
    pub fn is_listed(&self) -> bool {
        !matches!(self.role, Role::Preview(_) | Role::StreamOnly)
    }
}

#[derive(Debug, Default)]
pub struct Log {
    entries: Vec<Entry>,
    estimated_bytes: usize,
}

impl Log {
    /// Adds `id` and `processed_at`, unless a raw event brings its own.
    pub fn append(&mut self, id: Id, at: Timestamp, mut fields: Object, role: Role) -> &Entry {
        fields.entry("id").or_insert_with(|| id.as_str().into());
        fields.entry("processed_at").or_insert_with(|| at.to_string().into());
        let kind = kind_of(&fields);
        let json = Json::of(&SessionEvent(fields));
        self.estimated_bytes += json.text().len() + 2 * size_of::<Entry>();
        self.entries.push(Entry { id, at, kind, role, sequence: None, json });
        &self.entries[self.entries.len() - 1]
    }

    /// Notes that the entry with this id, which is among the latest, came from the inbox.
    pub fn note_sequence(&mut self, id: Id, sequence: i64) {
        if let Some(entry) = self.entries.iter_mut().rfind(|entry| entry.id == id) {
            entry.sequence = NonZeroI64::new(sequence);
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries whose times, in microseconds, lie in the range.
    pub fn between(&self, times: &Keys) -> &[Entry] {
        let start = self.entries.partition_point(|entry| entry.at.0 < *times.start());
        let end = self.entries.partition_point(|entry| entry.at.0 <= *times.end());
        &self.entries[start..end.max(start)]
    }

    pub fn estimated_bytes(&self) -> usize {
        self.estimated_bytes
    }
}

/// A known type takes no memory of its own.
fn kind_of(fields: &Object) -> Cow<'static, str> {
    let kind = fields.get("type").and_then(Value::as_str).unwrap_or_default();
    match EVENT_TYPES.into_iter().find(|known| *known == kind) {
        Some(known) => Cow::Borrowed(known),
        None => Cow::Owned(kind.to_owned()),
    }
}
