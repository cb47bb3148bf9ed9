//! One model request of a scenario.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::file::NewFile;
use crate::api::session::event::Retry;
use crate::api::session::usage::Tokens;
use crate::permission::auto::{Pin, Verdict};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::{Object, RawJson};
use crate::wire::limits::{BODY_BYTES, CALLS_PER_STEP};
use crate::wire::shapes::Shorthand;

pub type Steps = Arc<[Step]>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Step {
    /// The agent's message. `{{message}}` is the user's text, and `{{result}}` the latest results, one a line.
    pub say: Option<String>,
    /// Adds an `agent.thinking` event.
    pub think: bool,
    /// Made in parallel, in this order.
    pub calls: Vec<ScriptedCall>,
    /// Replaces the remaining steps if one of the calls was denied.
    pub on_denied: Option<Steps>,
    /// Keeps the model request open until it is released or interrupted.
    pub hold: bool,
    pub usage: Option<Tokens>,
    /// Fails the model request. After `retrying`, the rest of the step is the retry.
    pub error: Option<ScriptedError>,
    /// Ends the turn for this reason.
    pub stop: Option<ScriptedStop>,
    /// A raw event, for when the API is ahead of the mock. It needs a `type`.
    pub emit: Option<Object>,
    /// Subagent threads, side by side.
    pub delegate: Vec<Delegation>,
    /// Output files, which the client can list and download.
    pub files: Vec<OutputFile>,
    /// `say` is not a template.
    #[serde(skip)]
    pub is_verbatim: bool,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct ScriptedCall {
    /// A built-in or custom tool's name, or `SERVER/TOOL` for MCP.
    pub tool: String,
    #[serde(default)]
    pub input: RawJson,
    /// Used only if the call runs on the server.
    pub(super) result: Option<Shorthand<String, ToolOutput>>,
    /// Pins the verdict if the tool's policy is `auto`.
    pub(super) auto: Option<Pin>,
    /// Keeps the tool running until it is released or interrupted.
    #[serde(default)]
    pub hold: bool,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct ToolOutput {
    pub text: String,
    #[serde(default)]
    pub is_error: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ScriptedError {
    #[serde(rename = "type", default = "unknown_error")]
    pub kind: String,
    #[serde(default = "request_failed")]
    pub message: String,
    pub retry: Retry,
    /// More fields for the error object, such as `mcp_server_name`.
    #[serde(default)]
    pub fields: Object,
}

fn unknown_error() -> String {
    "unknown_error".into()
}

fn request_failed() -> String {
    "The model request failed.".into()
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScriptedStop {
    Refusal,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Delegation {
    /// The name of an agent in the `multiagent` roster.
    pub agent: String,
    pub message: String,
    #[serde(default)]
    pub steps: Steps,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct OutputFile {
    name: String,
    content: String,
    /// By default, from the name's extension.
    mime_type: Option<String>,
}

impl OutputFile {
    pub fn to_file(&self) -> NewFile {
        NewFile { name: self.name.clone(), mime_type: self.mime_type.clone(), content: self.content.clone().into() }
    }
}

impl Step {
    pub fn saying(text: impl Into<String>) -> Steps {
        Arc::new([Self { say: Some(text.into()), is_verbatim: true, ..Self::default() }])
    }

    /// Whether the step does anything besides failing.
    pub fn has_output(&self) -> bool {
        self.say.is_some()
            || self.think
            || self.emit.is_some()
            || self.stop.is_some()
            || !self.files.is_empty()
            || self.waits()
    }

    /// Whether the model hears back after this step, and so has the last word.
    pub fn waits(&self) -> bool {
        !self.calls.is_empty() || !self.delegate.is_empty()
    }

    fn check(&self, performer: Performer) -> ApiResult<()> {
        ensure(self.calls.len() <= CALLS_PER_STEP, || {
            ApiError::field("calls", format_args!("a step may make at most {CALLS_PER_STEP} calls"))
        })?;
        for (index, call) in self.calls.iter().enumerate() {
            check::length(format_args!("calls.{index}.tool"), &call.tool, 1, 384)?;
        }
        for (index, file) in self.files.iter().enumerate() {
            check::length(format_args!("files.{index}.name"), &file.name, 1, 255)?;
        }
        ensure(self.emit.as_ref().is_none_or(|event| event.get("type").is_some_and(|kind| kind.is_string())), || {
            ApiError::field("emit", "needs a type, as a string")
        })?;
        ensure(self.stop.is_none() || !self.waits(), || {
            ApiError::field("stop", "ends the turn, so the step cannot have calls or delegate")
        })?;
        ensure(self.error.as_ref().is_none_or(|error| error.retry == Retry::Retrying) || !self.has_output(), || {
            ApiError::field(
                "error",
                "ends the turn, so the step's output would never be played; give it a step of its own",
            )
        })?;
        ensure(self.on_denied.is_none() || !self.calls.is_empty(), || {
            ApiError::field("on_denied", "belongs on the step that has the calls")
        })?;
        ensure(self.delegate.is_empty() || performer == Performer::Primary, || {
            ApiError::field("delegate", "a subagent cannot delegate; the maximum depth is 1")
        })?;
        check_steps("on_denied", self.on_denied.as_deref().unwrap_or_default(), performer)?;
        for (index, child) in self.delegate.iter().enumerate() {
            check_steps(&format!("delegate.{index}.steps"), &child.steps, Performer::Subagent)?;
        }
        Ok(())
    }
}

impl ScriptedCall {
    pub fn output(&self) -> ToolOutput {
        let result = self.result.clone().unwrap_or_else(|| Shorthand::Short("ok".into()));
        result.expand(|text| ToolOutput { text, is_error: false })
    }

    pub fn pin(&self) -> Option<Verdict> {
        self.auto.clone().map(Verdict::from)
    }
}

/// The thread that some steps are for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Performer {
    Primary,
    Subagent,
}

pub(super) fn check_steps(path: &str, steps: &[Step], performer: Performer) -> ApiResult<()> {
    for (index, step) in steps.iter().enumerate() {
        step.check(performer).map_err(|error| error.under(format_args!("{path}.{index}")))?;
    }
    Ok(())
}

/// Fills the placeholders in one pass, so that braces in the user's text stay text.
/// `None` if the outcome would be larger than a request may be.
pub fn fill(template: &str, message: &str, result: &str) -> Option<String> {
    let mut filled = String::new();
    let mut rest = template;
    while let Some(start) = rest.find("{{") {
        let (before, from) = rest.split_at(start);
        let placeholders = [("{{message}}", message), ("{{result}}", result)];
        let (matched, value) = placeholders.into_iter().find(|(name, _)| from.starts_with(name)).unwrap_or(("{", "{"));
        if filled.len() + value.len() > BODY_BYTES {
            return None;
        }
        filled.extend([before, value]);
        rest = &from[matched.len()..];
    }
    Some(filled + rest)
}
