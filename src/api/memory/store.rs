//! A memory store's own fields.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::record::{Metadata, MetadataPatch, Record, Resource};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};
use crate::wire::shapes::Patch;
use crate::wire::time::Timestamp;

pub const MOUNT_ROOT: &str = "/mnt/memory";

#[derive(Debug, Clone, PartialEq)]
pub struct MemoryStore {
    pub name: String,
    pub description: String,
}

impl Resource for MemoryStore {
    const TYPE: &'static str = "memory_store";
    const PREFIX: Prefix = Prefix::new("memstore");
    const NOUN: &'static str = "Memory store";
    const REPEATS_ID_WHEN_DELETED: bool = false;
    const ARCHIVING_MOVES_UPDATED_AT: bool = true;
}

impl MemoryStore {
    pub fn new(name: String, description: String) -> ApiResult<Self> {
        check::length("name", &name, 1, 255)?;
        ensure(!name.contains(char::is_control), || ApiError::field("name", "cannot contain control characters"))?;
        check::length("description", &description, 0, 1024)?;
        Ok(Self { name, description })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct MemoryStoreCreate {
    pub name: String,
    pub description: Option<String>,
    #[serde(default)]
    pub metadata: Metadata,
}

#[derive(Deserialize, JsonSchema)]
pub struct MemoryStoreUpdate {
    name: Option<String>,
    #[serde(default)]
    description: Patch<String>,
    metadata: Option<MetadataPatch>,
}

impl MemoryStoreUpdate {
    /// `None` if it changes nothing.
    pub fn apply(self, store: &Record<MemoryStore>, now: Timestamp) -> ApiResult<Option<Record<MemoryStore>>> {
        let Self { name, description, metadata } = self;
        // Observed: null metadata counts as none.
        ensure(name.is_some() || description != Patch::Keep || metadata.is_some(), || {
            ApiError::invalid("At least one of name, description and metadata must be provided")
        })?;
        store.revised(now, metadata, |store| {
            let description = description.replacement().unwrap_or_else(|| store.description.clone());
            *store = MemoryStore::new(name.unwrap_or_else(|| store.name.clone()), description)?;
            Ok(())
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct MemoryStoreView<'a> {
    /// Observed: it is left out until it is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    archived_at: Option<Timestamp>,
    created_at: Timestamp,
    description: &'a str,
    id: Id,
    metadata: &'a Metadata,
    name: &'a str,
    #[serde(rename = "type")]
    kind: &'static str,
    updated_at: Timestamp,
}

impl Record<MemoryStore> {
    pub fn view(&self) -> MemoryStoreView<'_> {
        let Self { archived_at, created_at, id, updated_at, .. } = *self;
        let (MemoryStore { name, description }, metadata) = (&self.body, &self.metadata);
        MemoryStoreView {
            archived_at,
            created_at,
            description,
            id,
            metadata,
            name,
            kind: MemoryStore::TYPE,
            updated_at,
        }
    }

    /// The name of its folder in a session, unless another store has taken that.
    pub fn slug(&self) -> String {
        let words = self.body.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let slug = words.collect::<Vec<_>>().join("-");
        let slug = if slug.is_empty() { self.id.as_str().replace('_', "-") } else { slug };
        slug.to_ascii_lowercase()
    }
}
