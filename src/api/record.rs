//! What every resource shares: an id, timestamps, metadata and archiving.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};
use crate::wire::time::Timestamp;

pub type Metadata = BTreeMap<String, String>;
/// Null removes a key.
pub type MetadataPatch = BTreeMap<String, Option<String>>;

/// How the API names one kind of resource, and how it refuses ids of that kind.
pub trait Resource {
    /// The object's `type`.
    const TYPE: &'static str;
    const PREFIX: Prefix;
    /// As it starts a sentence.
    const NOUN: &'static str;
    /// Whether the answer to a delete repeats the id under the resource's own name.
    const REPEATS_ID_WHEN_DELETED: bool = true;
    const ARCHIVING_MOVES_UPDATED_AT: bool = false;

    fn not_found(id: &str) -> ApiError {
        ApiError::new(404, format_args!("{} not found: {id}", Self::NOUN))
    }

    fn malformed(id: &str) -> ApiError {
        ApiError::invalid(format_args!("Invalid {} ID: {id}", Self::NOUN.to_lowercase()))
    }

    fn parse_id(text: &str) -> ApiResult<Id> {
        Id::parse(Self::PREFIX, text).ok_or_else(|| Self::malformed(text))
    }

    fn archived_error() -> ApiError {
        ApiError::invalid(format_args!("Cannot modify archived {}", Self::NOUN.to_lowercase()))
    }
}

/// The id and the creation time of a new resource.
#[derive(Debug, Clone, Copy)]
pub struct Stamp {
    pub id: Id,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "{T}Record")]
pub struct Record<T> {
    pub archived_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub id: Id,
    pub metadata: Metadata,
    #[serde(rename = "type")]
    kind: &'static str,
    pub updated_at: Timestamp,
    #[serde(flatten)]
    pub body: T,
}

impl<T: Resource> Record<T> {
    pub fn new(id: Id, now: Timestamp, metadata: Metadata, body: T) -> ApiResult<Self> {
        check_metadata(&metadata)?;
        Ok(Self { archived_at: None, created_at: now, id, metadata, kind: T::TYPE, updated_at: now, body })
    }

    /// A copy that was created at this time.
    pub fn created(&self, now: Timestamp) -> Self
    where
        T: Clone,
    {
        Self { created_at: now, updated_at: now, ..self.clone() }
    }

    pub fn is_archived(&self) -> bool {
        self.archived_at.is_some()
    }

    /// Archiving twice keeps the first time.
    pub fn archive(&mut self, now: Timestamp) {
        if T::ARCHIVING_MOVES_UPDATED_AT && !self.is_archived() {
            self.updated_at = now;
        }
        self.archived_at.get_or_insert(now);
    }

    /// A copy with `patch` and `edit` applied, or `None` if they change nothing.
    pub fn revised(
        &self,
        now: Timestamp,
        patch: Option<MetadataPatch>,
        edit: impl FnOnce(&mut T) -> ApiResult<()>,
    ) -> ApiResult<Option<Self>>
    where
        T: Clone + PartialEq,
    {
        if self.is_archived() {
            return Err(T::archived_error());
        }
        let mut copy = self.clone();
        copy.metadata = patched(&self.metadata, patch.unwrap_or_default())?;
        edit(&mut copy.body)?;
        if copy == *self {
            return Ok(None);
        }
        Ok(Some(Self { updated_at: now, ..copy }))
    }
}

impl<T> AsMut<Self> for Record<T> {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

pub fn patched(metadata: &Metadata, patch: MetadataPatch) -> ApiResult<Metadata> {
    let mut merged = metadata.clone();
    for (key, value) in patch {
        match value {
            Some(value) => merged.insert(key, value),
            None => merged.remove(&key),
        };
    }
    check_metadata(&merged)?;
    Ok(merged)
}

fn check_metadata(metadata: &Metadata) -> ApiResult<()> {
    let entries = metadata.len();
    ensure(entries <= 16, || {
        let problem = format!("metadata map would have {entries} entries, exceeding the maximum of 16");
        ApiError::invalid(format_args!("invalid metadata: {problem}")).at("metadata")
    })?;
    for (key, value) in metadata {
        check::length("metadata", key, 1, 64).map_err(|error| error.hint("this limit is on each key"))?;
        check::length(format_args!("metadata.{key}"), value, 0, 512)?;
    }
    Ok(())
}
