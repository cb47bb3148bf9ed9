//! One model request of a scenario.

use std::sync::Arc;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::call::ScriptedCall;
use super::error::ScriptedError;
use super::words::Words;
use super::workflow::Workflow;
use crate::api::file::NewFile;
use crate::api::session::content::Content;
use crate::api::session::event::{Retry, StopReason};
use crate::api::session::usage::Tokens;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::{Object, object_of};
use crate::wire::limits::CALLS_PER_STEP;
use crate::wire::shapes::Shorthand;

const OWN_FIELDS_OF_AN_ERROR: [&str; 3] = ["type", "message", "retry_status"];

pub type Steps = Arc<[Step]>;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Step {
    /// The agent's message. In a string, `{{message}}` is the user's text, and `{{result}}` the latest results, one a
    /// line. A list is content blocks.
    pub say: Option<Words>,
    /// Adds an `agent.thinking` event.
    pub think: bool,
    /// Made in parallel, in this order.
    pub calls: Vec<ScriptedCall>,
    /// Replaces the remaining steps if one of the calls was denied.
    pub on_denied: Option<Steps>,
    /// Keeps the model request open until it is released or interrupted.
    pub hold: bool,
    pub usage: Option<Tokens>,
    /// Fails the model request. After `retrying`, or an error such as an MCP server's, the rest of the step is played.
    pub error: Option<ScriptedError>,
    /// Ends the turn for this reason.
    pub stop: Option<ScriptedStop>,
    /// A raw event, for when the API is ahead of the mock. It needs a `type`.
    pub emit: Option<Object>,
    /// Subagent threads, side by side.
    pub delegate: Vec<Delegation>,
    /// The threads whose next reply this step waits for. By default it waits until all that were started are done.
    pub waits_for: Option<Vec<String>>,
    /// In a subagent: sends `say` to the primary at once, and works on.
    pub report: bool,
    /// Output files, which the client can list and download.
    pub files: Vec<OutputFile>,
    /// Starts a workflow run in the background. The next step does not wait for it.
    pub workflow: Option<Arc<Workflow<Step>>>,
    /// Consults the agent's advisor. A string is its advice. The next step waits for that.
    pub advisor: Option<Shorthand<String, Consultation>>,
    /// The context is compacted ahead of this step's request.
    pub compact: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Delegation {
    /// The name of an agent in the `multiagent` roster. With a `role` it may be left out.
    #[serde(default)]
    pub agent: String,
    /// Takes a subagent of the session's own agent that can play the steps. If `agent` can, it is the one.
    pub(super) role: Option<DelegationRole>,
    /// Names the thread, for `waits_for`. If the session has a live thread of this name, the message goes to that.
    pub thread: Option<String>,
    pub message: Words,
    #[serde(default)]
    pub steps: Steps,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum DelegationRole {
    Subagent,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct OutputFile {
    name: String,
    content: Arc<str>,
    /// By default, from the name's extension.
    mime_type: Option<String>,
}

impl OutputFile {
    pub fn to_file(&self) -> NewFile {
        let content = Bytes::from_owner(Arc::<[u8]>::from(self.content.clone()));
        NewFile { name: self.name.clone(), mime_type: self.mime_type.clone(), content }
    }
}

impl Step {
    pub fn with_text(text: impl Into<Arc<str>>) -> Self {
        Self { say: Some(Words::Verbatim(Content::Text(text.into()))), ..Self::default() }
    }

    pub fn saying(text: impl Into<Arc<str>>) -> Steps {
        Arc::new([Self::with_text(text)])
    }

    pub fn consultation(&self) -> Option<Consultation> {
        let with_advice = |text| Consultation { advice: Some(Words::Template(text)), ..Consultation::default() };
        self.advisor.clone().map(|advisor| advisor.expand(with_advice))
    }

    /// The lists of steps that it sets going, each with its path below the step, and the thread that plays it.
    pub(super) fn nested_steps(&self) -> Vec<(String, &[Self], Performer)> {
        let mut nested = Vec::new();
        for (index, delegation) in self.delegate.iter().enumerate() {
            nested.push((format!("delegate.{index}.steps"), &*delegation.steps, Performer::Subagent));
        }
        let Some(workflow) = &self.workflow else { return nested };
        for (path, agent) in workflow.all_agents() {
            nested.push((format!("workflow.{path}.steps"), &agent.steps, Performer::RunAgent));
        }
        nested.push((
            "workflow.afterwards".into(),
            workflow.afterwards.as_deref().unwrap_or_default(),
            Performer::Primary,
        ));
        nested
    }

    /// The steps that it sets going, and those that follow a denial.
    fn inner_steps(&self) -> impl Iterator<Item = &Self> {
        let nested = self.nested_steps().into_iter().flat_map(|(_, steps, _)| steps);
        nested.chain(self.on_denied.as_deref().unwrap_or_default())
    }

    /// With those of the steps that it leads to.
    pub(super) fn all_calls(&self) -> Vec<&ScriptedCall> {
        self.calls.iter().chain(self.inner_steps().flat_map(Self::all_calls)).collect()
    }

    /// Whether it, or a step that it leads to, leaves a choice to the session's agent.
    pub(super) fn has_roles(&self) -> bool {
        self.calls.iter().any(|call| call.role.is_some())
            || self.delegate.iter().any(|delegation| delegation.role.is_some())
            || self.error.as_ref().is_some_and(|error| error.role.is_some())
            || self.inner_steps().any(Self::has_roles)
    }

    /// Whether the step does anything besides failing.
    pub fn has_output(&self) -> bool {
        self.say.is_some()
            || self.think
            || self.emit.is_some()
            || self.stop.is_some()
            || !self.files.is_empty()
            || self.hears_back()
    }

    /// The error that is only reported, after which the step is played as if it had none.
    pub fn survived_error(&self) -> Option<&ScriptedError> {
        self.error.as_ref().filter(|error| error.retry != Retry::Retrying && error.is_survivable() && self.has_output())
    }

    /// The error that makes the step fail.
    pub fn failure(&self) -> Option<&ScriptedError> {
        self.error.as_ref().filter(|_| self.survived_error().is_none())
    }

    /// Whether no step after it can be played.
    pub(super) fn ends_the_turn(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| !stop.reaches_budget())
            || self.failure().is_some_and(|error| error.retry != Retry::Retrying)
    }

    fn hears_back(&self) -> bool {
        !self.calls.is_empty() || !self.delegate.is_empty() || self.workflow.is_some() || self.advisor.is_some()
    }

    fn check(&self, performer: Performer) -> ApiResult<()> {
        ensure(self.calls.len() <= CALLS_PER_STEP, || {
            ApiError::field("calls", format_args!("a step may make at most {CALLS_PER_STEP} calls")).of_the_mock()
        })?;
        for (index, call) in self.calls.iter().enumerate() {
            call.check().map_err(|error| error.under(format_args!("calls.{index}")))?;
        }
        if let Some(index) = self.delegate.iter().position(|one| one.agent.is_empty() && one.role.is_none()) {
            return Err(ApiError::field(format_args!("delegate.{index}.agent"), "needs a name, or else a role"));
        }
        for (index, file) in self.files.iter().enumerate() {
            check::length(format_args!("files.{index}.name"), &file.name, 1, 255)?;
        }
        if let Some(event) = &self.emit {
            check_raw_event("emit", event)?;
        }
        let mut error_fields = self.error.iter().flat_map(|error| error.fields.keys());
        if let Some(field) = error_fields.find(|field| OWN_FIELDS_OF_AN_ERROR.contains(&field.as_str())) {
            let problem = "is overwritten by the error's own; remove it";
            return Err(ApiError::field(format_args!("error.fields.{field}"), problem));
        }
        if let Some((field, problem)) = self.misplaced_key(performer) {
            return Err(ApiError::field(field, problem));
        }
        check_steps("on_denied", self.on_denied.as_deref().unwrap_or_default(), performer)?;
        for (path, steps, performer) in self.nested_steps() {
            check_steps(&path, steps, performer)?;
        }
        self.workflow.as_ref().map_or(Ok(()), |workflow| workflow.check())
    }

    /// The first key that does not go with the others, and why.
    fn misplaced_key(&self, performer: Performer) -> Option<(&'static str, &'static str)> {
        let is_subagent = performer != Performer::Primary;
        let stop = self.stop.as_ref();
        let fails_for_good = self.failure().is_some_and(|error| error.retry != Retry::Retrying);
        let skips_request = self.failure().is_some_and(|error| error.no_request);
        let rules = [
            (
                stop.is_some_and(|stop| !stop.reaches_budget()) && self.hears_back(),
                "stop",
                "ends the turn, so the step cannot have calls or delegate, or start a workflow or an advisor",
            ),
            (
                stop.is_some_and(|stop| matches!(stop.kind(), "" | "requires_action")),
                "stop",
                "must be a reason that ends a turn; only a call leads to requires_action",
            ),
            (
                fails_for_good && self.has_output(),
                "error",
                "ends the turn, so the step's output would never be played; give it a step of its own",
            ),
            (
                skips_request && (self.hold || self.usage.is_some()),
                "error",
                "has no_request, so the step has no request for hold or usage",
            ),
            (self.on_denied.is_some() && self.calls.is_empty(), "on_denied", "belongs on the step that has the calls"),
            (
                is_subagent && !self.delegate.is_empty(),
                "delegate",
                "a subagent cannot delegate; the maximum depth is 1",
            ),
            (is_subagent && self.waits_for.is_some(), "waits_for", "a subagent has no threads to wait for"),
            (is_subagent && self.workflow.is_some(), "workflow", "only the primary agent can start a run"),
            (is_subagent && self.advisor.is_some(), "advisor", "only the primary agent can consult the advisor"),
            (
                self.consultation().is_some_and(|asked| asked.fails && (asked.advice.is_some() || asked.late)),
                "advisor",
                "fails, so it gives no advice",
            ),
            (
                self.report && (performer != Performer::Subagent || self.say.is_none()),
                "report",
                "belongs on a subagent's step that has say",
            ),
        ];
        rules.into_iter().find(|(is_broken, ..)| *is_broken).map(|(_, field, problem)| (field, problem))
    }
}

/// The thread that some steps are for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Performer {
    Primary,
    Subagent,
    RunAgent,
}

pub(super) fn check_steps(path: &str, steps: &[Step], performer: Performer) -> ApiResult<()> {
    for (index, step) in steps.iter().enumerate() {
        step.check(performer).map_err(|error| error.under(format_args!("{path}.{index}")))?;
        ensure(!step.ends_the_turn() || index + 1 == steps.len(), || {
            let problem = "is never played: the step before it ends the turn; remove it";
            ApiError::field(format_args!("{path}.{}", index + 1), problem)
        })?;
    }
    Ok(())
}

pub(super) fn check_raw_event(path: &str, event: &Object) -> ApiResult<()> {
    ensure(event.get("type").is_some_and(|kind| kind.is_string()), || {
        ApiError::field(path, "needs a type, as a string")
    })
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Consultation {
    /// A string arrives as one `redacted` block if the advisor's model hides its advice. A list arrives as it is.
    pub advice: Option<Words>,
    /// The advice arrives only after the advisor's thread has terminated.
    pub late: bool,
    /// The advisor's request fails, and the turn goes on without advice.
    pub fails: bool,
    /// Keeps the advisor's request open until it is released or interrupted.
    pub hold: bool,
    pub usage: Option<Tokens>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ScriptedStop(Shorthand<String, DetailedStop>);

#[derive(Debug, Clone, Deserialize, JsonSchema)]
struct DetailedStop {
    #[serde(rename = "type")]
    kind: String,
    /// The idle events' `stop_details`.
    details: Option<Object>,
}

impl ScriptedStop {
    pub fn kind(&self) -> &str {
        let (Shorthand::Short(kind) | Shorthand::Full(DetailedStop { kind, .. })) = &self.0;
        kind
    }

    pub fn reaches_budget(&self) -> bool {
        self.kind() == "budget_reached"
    }

    pub fn reason(&self) -> StopReason {
        let details = match &self.0 {
            Shorthand::Full(stop) => stop.details.clone(),
            Shorthand::Short(kind) if kind == "refusal" => {
                Some(object_of(&json!({ "type": "refusal", "category": null, "explanation": null })))
            }
            Shorthand::Short(_) => None,
        };
        match (self.kind(), details) {
            ("end_turn", None) => StopReason::EndTurn,
            ("retries_exhausted", None) => StopReason::RetriesExhausted,
            (kind, details) => StopReason::Scripted { kind: kind.into(), details },
        }
    }
}
