//! One change to a memory, and who made it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::object::Memory;
use super::text::{Detail, Text};
use crate::api::record::Resource;
use crate::wire::id::{Id, Prefix};
use crate::wire::time::Timestamp;

const API_KEY_PREFIX: Prefix = Prefix::new("apikey");

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type")]
pub enum Actor {
    #[serde(rename = "api_actor")]
    ApiKey { api_key_id: Id },
    #[serde(rename = "session_actor")]
    Session { session_id: Id },
}

impl Actor {
    /// A workspace has one key.
    pub fn key_of(workspace: Id) -> Self {
        Self::ApiKey { api_key_id: Id::derived(API_KEY_PREFIX, workspace.as_str().as_bytes()) }
    }

    pub fn id(self) -> Id {
        let (Self::ApiKey { api_key_id: id } | Self::Session { session_id: id }) = self;
        id
    }
}

/// A version's `operation`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Created,
    Modified,
    Deleted,
}

#[derive(Debug, Clone)]
pub struct MemoryVersion {
    pub id: Id,
    pub memory: Id,
    store: Id,
    pub created_at: Timestamp,
    pub created_by: Actor,
    pub change: Change,
    path: Option<String>,
    text: Option<Text>,
    redaction: Option<(Timestamp, Actor)>,
}

impl Resource for MemoryVersion {
    const TYPE: &'static str = "memory_version";
    const PREFIX: Prefix = Prefix::new("memver");
    const NOUN: &'static str = "Memory version";
}

impl MemoryVersion {
    /// `memory` is as the change has left it.
    pub fn of(memory: &Memory, change: Change, created_by: Actor) -> Self {
        Self {
            id: memory.version,
            memory: memory.id,
            store: memory.store,
            created_at: memory.updated_at,
            created_by,
            change,
            path: Some(memory.path.clone()),
            text: (change != Change::Deleted).then(|| memory.text.clone()),
            redaction: None,
        }
    }

    /// Redacting twice keeps the first time.
    pub fn redact(&mut self, now: Timestamp, actor: Actor) {
        (self.path, self.text) = (None, None);
        self.redaction.get_or_insert((now, actor));
    }

    pub fn view(&self, detail: Detail) -> MemoryVersionView<'_> {
        let text = self.text.as_ref();
        let (redacted_at, redacted_by) = self.redaction.unzip();
        MemoryVersionView {
            content: text.and_then(|text| text.shown(detail)),
            content_sha256: text.map(|text| &*text.sha256),
            content_size_bytes: text.map(|text| text.content.len()),
            created_at: self.created_at,
            created_by: self.created_by,
            id: self.id,
            memory_id: self.memory,
            memory_store_id: self.store,
            operation: self.change,
            path: self.path.as_deref(),
            redacted_at,
            redacted_by,
            kind: Self::TYPE,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct MemoryVersionView<'a> {
    content: Option<&'a str>,
    content_sha256: Option<&'a str>,
    content_size_bytes: Option<usize>,
    created_at: Timestamp,
    created_by: Actor,
    id: Id,
    memory_id: Id,
    memory_store_id: Id,
    operation: Change,
    path: Option<&'a str>,
    redacted_at: Option<Timestamp>,
    redacted_by: Option<Actor>,
    #[serde(rename = "type")]
    kind: &'static str,
}
