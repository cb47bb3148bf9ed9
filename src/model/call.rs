//! A call that a step makes: its input, its result if it runs on the server, and the answer that it expects.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use strum::IntoStaticStr;

use super::words::Blocks;
use crate::api::session::client_event::ConfirmationResult;
use crate::api::session::content::Content;
use crate::permission::auto::{Pin, Verdict};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::RawJson;
use crate::wire::pattern::{Compiler, LetterCase, Pattern};
use crate::wire::shapes::{OneOrMany, Shorthand};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct ScriptedCall {
    /// A built-in or custom tool's name, or `SERVER/TOOL` for MCP. With a `role` it may be left out.
    #[serde(default)]
    pub tool: String,
    /// Takes a tool of the session's own agent that has this role, or all of these, and makes input for it.
    /// If `tool` has the role, it is the one.
    pub(super) role: Option<OneOrMany<CallRole>>,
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

/// What a call must be like, whichever tool it goes to.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CallRole {
    /// One that waits for the client if there is one, or else one that runs by itself. With no tools, no call is made.
    Any,
    /// It waits for a confirmation, or for a custom tool's result.
    Waits,
    /// It waits for a confirmation.
    Ask,
    /// It needs no confirmation, and is no custom tool.
    Allowed,
    /// Its policy is `auto`.
    Auto,
    /// The agent has the tool, and has disabled it.
    Disabled,
    Builtin,
    Mcp,
    Custom,
    /// A self-hosted worker runs it.
    Worker,
    /// The service runs `tool`, and no other tool takes its place. So its input reaches nothing that could run it.
    Server,
}

/// It has `text` or `content`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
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

    pub(super) fn roles(&self) -> &[CallRole] {
        self.role.as_ref().map_or(&[], OneOrMany::as_slice)
    }

    /// Its tool, or else its roles.
    pub(super) fn describe(&self) -> String {
        let roles: Vec<&str> = self.roles().iter().map(Into::into).collect();
        if roles.is_empty() { self.tool.clone() } else { roles.join(" ") }
    }

    pub(super) fn check(&self) -> ApiResult<()> {
        ensure(self.role.is_some() || !self.tool.is_empty(), || {
            ApiError::field("tool", "needs a name, or else a role")
        })?;
        check::length("tool", &self.tool, 0, 384)?;
        ensure(self.role.is_none() || !self.roles().is_empty(), || {
            ApiError::field("role", "must name at least 1 role")
        })?;
        ensure(!self.roles().contains(&CallRole::Server) || !self.tool.is_empty(), || {
            ApiError::field("tool", "needs a name for the role server")
        })?;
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
