//! A memory, which is a text at a path in a store, and the bodies that create and update one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::{Detail, Text};
use crate::api::record::Resource;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};
use crate::wire::shapes::tagged;
use crate::wire::time::Timestamp;

#[derive(Debug, Clone)]
pub struct Memory {
    pub id: Id,
    pub store: Id,
    /// The one that holds its current path and text.
    pub version: Id,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub path: String,
    pub text: Text,
}

impl Resource for Memory {
    const TYPE: &'static str = "memory";
    const PREFIX: Prefix = Prefix::new("mem");
    const NOUN: &'static str = "Memory";
    const REPEATS_ID_WHEN_DELETED: bool = false;
}

impl Memory {
    pub fn view(&self, detail: Detail) -> MemoryView<'_> {
        MemoryView {
            content: self.text.shown(detail),
            content_sha256: &self.text.sha256,
            content_size_bytes: self.text.content.len(),
            created_at: self.created_at,
            id: self.id,
            memory_store_id: self.store,
            memory_version_id: self.version,
            path: &self.path,
            kind: Self::TYPE,
            updated_at: self.updated_at,
        }
    }

    /// The refusal of a path that this one is in the way of. Creating, and updating on a conflict, is no mistake.
    pub fn conflict_with(&self, path: &str) -> ApiError {
        ApiError::new(409, format_args!("The path {path:?} conflicts with the memory at {:?}", self.path))
            .of_type("memory_path_conflict_error")
            .with_key("conflicting_memory_id", self.id.as_str())
            .with_key("conflicting_path", self.path.as_str())
            .no_retry()
            .accounted_for()
    }
}

#[derive(Serialize, JsonSchema)]
pub struct MemoryView<'a> {
    content: Option<&'a str>,
    content_sha256: &'a str,
    content_size_bytes: usize,
    created_at: Timestamp,
    id: Id,
    memory_store_id: Id,
    memory_version_id: Id,
    path: &'a str,
    #[serde(rename = "type")]
    kind: &'static str,
    updated_at: Timestamp,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum ListedMemory<'a> {
    Memory(MemoryView<'a>),
    /// Stands for the memories below a folder.
    Prefix {
        path: &'a str,
        #[serde(rename = "type")]
        kind: &'static str,
    },
}

impl<'a> ListedMemory<'a> {
    pub fn prefix(path: &'a str) -> Self {
        Self::Prefix { path, kind: "memory_prefix" }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct MemoryCreate {
    pub content: String,
    pub path: String,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct MemoryUpdate {
    pub content: Option<String>,
    pub path: Option<String>,
    precondition: Option<Precondition>,
}

tagged!(
    enum Precondition {
        ContentSha256 { content_sha256: String },
    }
);

impl MemoryUpdate {
    pub fn of_content(content: String) -> Self {
        Self { content: Some(content), ..Self::default() }
    }

    pub fn check(&self) -> ApiResult<()> {
        ensure(self.content.is_some() || self.path.is_some(), || {
            ApiError::invalid("At least one of content and path must be provided")
        })?;
        self.expected_sha256().map_or(Ok(()), |hash| Text::check_hash_format("precondition.content_sha256", hash))
    }

    pub fn expected_sha256(&self) -> Option<&str> {
        self.precondition.as_ref().map(|Precondition::ContentSha256 { content_sha256 }| content_sha256.as_str())
    }
}
