//! What one dream does.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::dream::DreamError;
use crate::api::memory::{Text, path};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult};

const DAY_MS: u64 = 86_400_000;

/// By default, a dream completes and changes nothing.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DreamScript {
    /// What it writes to its output store, by path. Null deletes a memory.
    pub memories: BTreeMap<String, Option<String>>,
    /// Makes it fail, once it has written those.
    pub error: Option<DreamError>,
    pub pending_ms: u64,
    pub running_ms: u64,
}

impl Default for DreamScript {
    fn default() -> Self {
        Self { memories: BTreeMap::new(), error: None, pending_ms: 2000, running_ms: 6000 }
    }
}

impl DreamScript {
    pub fn check(&self) -> ApiResult<()> {
        check::range("pending_ms", self.pending_ms, 0, DAY_MS).map_err(ApiError::of_the_mock)?;
        check::range("running_ms", self.running_ms, 0, DAY_MS).map_err(ApiError::of_the_mock)?;
        for (memory, content) in &self.memories {
            let checked = path::check(memory).and_then(|()| Text::new(content.as_deref().unwrap_or_default()));
            checked.map_err(|error| error.under(format_args!("memories.{memory}")))?;
        }
        Ok(())
    }
}
