//! A call that a step makes: its input, its result if it runs on the server, and the answer that it expects.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::words::Blocks;
use crate::api::session::client_event::ConfirmationResult;
use crate::api::session::content::Content;
use crate::permission::auto::{Pin, Verdict};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::RawJson;
use crate::wire::pattern::{Compiler, LetterCase, Pattern};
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
        ensure(self.pin().is_none_or(|verdict| !verdict.hides_its_reason_code()), || {
            ApiError::field("auto.reason_code", "is never shown: an allowed call has none; remove it")
        })?;
        let Some(Shorthand::Full(result)) = &self.result else { return Ok(()) };
        ensure(result.text.is_some() != result.content.is_some(), || {
            ApiError::field("result", "needs either text or content")
        })
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(from = "Shorthand<ConfirmationResult, ExpectedAnswer>")]
pub struct Expectation(pub ExpectedAnswer);

/// All that is given must hold.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct ExpectedAnswer {
    /// The confirmation.
    pub result: Option<ConfirmationResult>,
    /// Found in the `deny_message`.
    pub message: Option<Pattern>,
    /// Found in the text of the result that the client or its worker sends.
    pub output: Option<Pattern>,
    /// Of that result.
    pub is_error: Option<bool>,
}

impl From<Shorthand<ConfirmationResult, ExpectedAnswer>> for Expectation {
    fn from(written: Shorthand<ConfirmationResult, ExpectedAnswer>) -> Self {
        Self(written.expand(|result| ExpectedAnswer { result: Some(result), ..ExpectedAnswer::default() }))
    }
}

impl ExpectedAnswer {
    /// Only a denial has a message.
    pub fn confirmation(&self) -> Option<ConfirmationResult> {
        self.result.or(self.message.as_ref().map(|_| ConfirmationResult::Deny))
    }

    pub fn needs_a_result(&self) -> bool {
        self.output.is_some() || self.is_error.is_some()
    }

    /// Refuses what no client could answer.
    pub(super) fn compile(&self, path: &str, compiler: &mut Compiler) -> ApiResult<()> {
        let require = |holds: bool, problem: &str| ensure(holds, || ApiError::field(path, problem));
        let is_denial = self.confirmation() == Some(ConfirmationResult::Deny);
        require(self.confirmation().is_some() || self.needs_a_result(), "needs result, message, output or is_error")?;
        require(is_denial || self.message.is_none(), "only a denial has a message")?;
        require(!is_denial || !self.needs_a_result(), "a call that is denied has no output or is_error")?;
        for (key, pattern) in [("message", &self.message), ("output", &self.output)] {
            if let Some(pattern) = pattern {
                compiler.compile(format_args!("{path}.{key}"), pattern, LetterCase::Exact)?;
            }
        }
        Ok(())
    }
}
