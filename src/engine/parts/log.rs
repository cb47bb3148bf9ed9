//! A thread's events. The log only grows, so a stream is a position in it.

use std::num::NonZeroI64;

use serde::Serialize;
use serde_json::Value;

use crate::api::session::event::{Event, PreviewKind};
use crate::api::session::event_type::EventType;
use crate::api::session::logged::SessionEvent;
use crate::wire::id::Id;
use crate::wire::json::{Json, Object, RawJson};
use crate::wire::page::Keys;
use crate::wire::time::Timestamp;

#[derive(Debug, Clone)]
pub struct Entry {
    pub id: Id,
    /// Rises strictly along the log.
    pub at: Timestamp,
    pub event_type: LoggedType,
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
    /// An error, such as an MCP server's, after which the turn goes on.
    SurvivedError,
    /// Not an event, but the start of the one with this id. Its JSON holds the `text`, and its `delta_delay_ms`.
    Preview(PreviewKind),
    /// Never listed.
    StreamOnly,
    /// Never streamed.
    ListOnly,
}

/// An event of the server's, with the fields that the log adds.
#[derive(Serialize)]
struct Stamped<'a> {
    #[serde(flatten)]
    event: &'a Event<'a>,
    id: Id,
    processed_at: Timestamp,
}

/// A test can write an event of any type.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum LoggedType {
    Known(EventType),
    Other(Box<str>),
}

impl LoggedType {
    pub fn named(name: &str) -> Self {
        name.parse().map_or_else(|_| Self::Other(name.into()), Self::Known)
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Known(event_type) => event_type.name(),
            Self::Other(name) => name,
        }
    }
}

impl Entry {
    /// It builds no tree, since an event can hold a whole roster of agents.
    pub fn of_event(id: Id, at: Timestamp, event: &Event, role: Role) -> Self {
        let json = Json::from_raw(RawJson::sorted(&Stamped { event, id, processed_at: at }));
        Self { id, at, event_type: LoggedType::Known(event.event_type()), role, sequence: None, json }
    }

    /// An event of the client's, which takes effect at this time. `echo` is what the response to its send showed.
    pub fn of_echo(id: Id, at: Timestamp, event_type: EventType, echo: &RawJson) -> Self {
        let json = Json::from_raw(echo.with_field("processed_at", &at));
        Self { id, at, event_type: LoggedType::Known(event_type), role: Role::Plain, sequence: None, json }
    }

    /// Adds `id` and `processed_at`, unless a raw event brings its own.
    pub fn of_fields(id: Id, at: Timestamp, mut fields: Object, role: Role) -> Self {
        fields.entry("id").or_insert_with(|| id.as_str().into());
        fields.entry("processed_at").or_insert_with(|| at.to_string().into());
        let event_type = LoggedType::named(fields.get("type").and_then(Value::as_str).unwrap_or_default());
        Self { id, at, event_type, role, sequence: None, json: Json::of(&SessionEvent(fields)) }
    }

    pub fn is(&self, event_type: EventType) -> bool {
        self.event_type == LoggedType::Known(event_type)
    }

    pub fn is_call(&self) -> bool {
        matches!(self.event_type, LoggedType::Known(event_type) if event_type.is_call())
    }

    pub fn is_listed(&self) -> bool {
        !matches!(self.role, Role::Preview(_) | Role::StreamOnly)
    }
}

#[derive(Debug, Default)]
pub struct Log {
    entries: Vec<Entry>,
}

impl Log {
    pub fn push(&mut self, entry: Entry) -> &Entry {
        self.entries.push(entry);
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
}
