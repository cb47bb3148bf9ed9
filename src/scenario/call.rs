//! A call that a step makes, and the result that it gets if it runs on the server.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::expect::Expectation;
use super::words::Blocks;
use crate::api::session::content::Content;
use crate::permission::auto::{Pin, Verdict};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::RawJson;
use crate::wire::shapes::Shorthand;

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct ScriptedCall {
    /// A built-in or custom tool's name, or `SERVER/TOOL` for MCP.
    pub tool: String,
    #[serde(default)]
    pub input: RawJson,
    /// Used only if the call runs on the server.
    pub(super) result: Option<Shorthand<Arc<str>, ScriptedResult>>,
    /// Pins the verdict if the tool's policy is `auto`.
    pub(super) auto: Option<Pin>,
    /// Keeps the tool running until it is released or interrupted.
    #[serde(default)]
    pub hold: bool,
    /// What the client must answer. Anything else, or nothing, is the error `unexpected_answer`.
    pub expect: Option<Arc<Expectation>>,
}

/// It has `text` or `content`.
#[derive(Debug, Deserialize, JsonSchema)]
pub(super) struct ScriptedResult {
    text: Option<Arc<str>>,
    content: Option<Blocks>,
    #[serde(default)]
    is_error: bool,
}

#[derive(Debug, Clone, Default)]
pub struct ToolOutput {
    pub content: Content,
    pub is_error: bool,
}

impl ToolOutput {
    pub fn error(text: impl Into<Arc<str>>) -> Self {
        Self { content: Content::Text(text.into()), is_error: true }
    }
}

impl ScriptedCall {
    pub fn output(&self) -> ToolOutput {
        let (content, is_error) = match &self.result {
            None => (Content::Text("ok".into()), false),
            Some(Shorthand::Short(text)) => (Content::Text(text.clone()), false),
            Some(Shorthand::Full(ScriptedResult { content: Some(blocks), is_error, .. })) => {
                (blocks.0.clone(), *is_error)
            }
            Some(Shorthand::Full(ScriptedResult { text, is_error, .. })) => {
                (Content::Text(text.clone().unwrap_or_default()), *is_error)
            }
        };
        ToolOutput { content, is_error }
    }

    pub fn has_result(&self) -> bool {
        self.result.is_some()
    }

    pub fn pin(&self) -> Option<Verdict> {
        self.auto.clone().map(Verdict::from)
    }

    pub(super) fn check(&self) -> ApiResult<()> {
        check::length("tool", &self.tool, 1, 384)?;
        let Some(Shorthand::Full(result)) = &self.result else { return Ok(()) };
        ensure(result.text.is_some() != result.content.is_some(), || {
            ApiError::field("result", "needs either text or content")
        })
    }
}
