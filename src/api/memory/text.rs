//! A memory's content, with its hash.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::text::sha256_of;

const MAX_BYTES: usize = 102_400;

/// The `view` of a request: whether the response has content.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    Basic,
    Full,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Text {
    pub content: Arc<str>,
    pub(super) sha256: Arc<str>,
}

impl Text {
    pub fn check_size(bytes: usize) -> ApiResult<()> {
        ensure(bytes <= MAX_BYTES, || {
            ApiError::field("content", format_args!("must have at most {MAX_BYTES} bytes, and has {bytes}"))
        })
    }

    pub fn new(content: &str) -> ApiResult<Self> {
        Self::check_size(content.len())?;
        let sha256 = sha256_of(content);
        Ok(Self { content: content.into(), sha256: sha256.into() })
    }

    pub(super) fn shown(&self, detail: Detail) -> Option<&str> {
        (detail == Detail::Full).then_some(&self.content)
    }

    pub fn check_hash_format(field: &str, hash: &str) -> ApiResult<()> {
        let is_hash = hash.len() == 64 && hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        ensure(is_hash, || ApiError::field(field, "must be 64 lowercase hexadecimal characters"))
    }

    /// Losing a race is what a precondition is for, so it is no mistake of the client.
    pub fn check_precondition(&self, expected_sha256: Option<&str>) -> ApiResult<()> {
        ensure(expected_sha256.is_none_or(|expected| expected == &*self.sha256), || {
            ApiError::new(409, "The memory's content_sha256 does not match the precondition")
                .of_type("memory_precondition_failed_error")
                .no_retry()
                .accounted_for()
        })
    }
}
