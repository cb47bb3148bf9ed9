//! The bodies that create and update a memory.

use schemars::JsonSchema;
use serde::Deserialize;

use super::text::Text;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::shapes::tagged;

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
