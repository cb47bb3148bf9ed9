//! A thread's events. The log only grows, so a stream is a position in it.

use std::borrow::Cow;

use serde_json::Value;

use super::{Context, PRIMARY, Session};
use crate::api::session::event::{EVENT_TYPES, Event, PreviewKind};
use crate::wire::id::Id;
use crate::wire::json::{Object, RawJson, object_of};
use crate::wire::page::Keys;
use crate::wire::time::Timestamp;

#[derive(Debug, Clone)]
pub struct Entry {
    pub id: Id,
    /// Rises strictly along the log.
    pub at: Timestamp,
    pub kind: Cow<'static, str>,
    pub mark: Mark,
    pub json: RawJson,
}

/// What an entry means, for readers who would otherwise parse it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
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
}

impl Entry {
    pub fn is_listed(&self) -> bool {
        !matches!(self.mark, Mark::Preview(_) | Mark::StreamOnly)
    }
}

#[derive(Debug, Default)]
pub struct Log(Vec<Entry>);

impl Log {
    pub fn entries(&self) -> &[Entry] {
        &self.0
    }

    pub fn between(&self, times: &Keys) -> &[Entry] {
        let start = self.0.partition_point(|entry| entry.at.0 < *times.start());
        &self.0[start..start.max(self.0.partition_point(|entry| entry.at.0 <= *times.end()))]
    }
}

pub(super) fn kind_of(fields: &Object) -> Cow<'static, str> {
    let kind = fields.get("type").and_then(Value::as_str).unwrap_or_default();
    EVENT_TYPES.into_iter().find(|known| *known == kind).map_or_else(|| kind.to_owned().into(), Cow::Borrowed)
}

impl Session {
    pub(super) fn event_id(&mut self) -> Id {
        self.ids.next(crate::api::session::event::EVENT_PREFIX)
    }

    /// Observed: events that are written together are a microsecond apart.
    pub(super) fn tick(&mut self, cx: &Context) -> Timestamp {
        self.last_time = cx.now.max(Timestamp(self.last_time.0 + 1));
        self.last_time
    }

    pub(super) fn write(&mut self, thread: usize, event: &Event, cx: &Context) -> Id {
        self.write_marked(thread, event, Mark::Plain, cx)
    }

    pub(super) fn write_marked(&mut self, thread: usize, event: &Event, mark: Mark, cx: &Context) -> Id {
        let id = self.event_id();
        self.append(thread, id, object_of(event), mark, cx);
        id
    }

    /// Writes to the thread's log and, for a subagent, to the primary's as well.
    pub(super) fn write_shared(&mut self, thread: usize, id: Id, fields: Object, cx: &Context) {
        if thread != PRIMARY {
            self.append(PRIMARY, id, fields.clone(), Mark::Plain, cx);
        }
        self.append(thread, id, fields, Mark::Plain, cx);
    }

    /// Adds `id` and `processed_at`, unless a raw event brings its own.
    pub(super) fn append(&mut self, thread: usize, id: Id, mut fields: Object, mark: Mark, cx: &Context) -> RawJson {
        let at = self.tick(cx);
        fields.entry("id").or_insert_with(|| id.as_str().into());
        fields.entry("processed_at").or_insert_with(|| at.to_string().into());
        let json = RawJson::of(&fields);
        self.weight += json.text().len() + 2 * size_of::<Entry>();
        self.threads[thread].log.0.push(Entry { id, at, kind: kind_of(&fields), mark, json: json.clone() });
        json
    }
}
