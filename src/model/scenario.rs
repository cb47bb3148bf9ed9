//! A scenario, as users write it.

use std::num::NonZeroU32;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::call::{Expectation, ScriptedCall};
use super::conditions::Conditions;
use super::step::{Performer, Step, Steps, check_raw_event, check_steps};
use crate::api::session::client_event::ConfirmationResult;
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::{Object, RawJson};
use crate::wire::limits::STEPS_PER_SCENARIO;
use crate::wire::pattern::Compiler;

/// What the model does in answer to one user message.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Scenario {
    /// Names the scenario in logs and findings.
    #[serde(default = "unnamed")]
    pub name: String,
    /// All that is given must hold. With nothing, every message matches.
    #[serde(default, rename = "match")]
    pub(super) conditions: Conditions,
    /// The test passes even if it is never played.
    #[serde(default)]
    pub optional: bool,
    /// One step is one model request.
    pub steps: Steps,
    /// The grader's results for a `user.define_outcome`, one an iteration. After the last, it is satisfied.
    #[serde(default)]
    pub grades: Arc<[Grade]>,
    /// Events that come outside any step, such as an error that the turn survives. They are written in this order.
    #[serde(default)]
    pub insert: Arc<[Insertion]>,
    #[serde(skip)]
    pub expected_calls: Vec<ExpectedCall>,
    /// As it was written, for listing.
    #[serde(skip)]
    pub source: RawJson,
}

impl Scenario {
    /// Every call of its steps, on whichever way and thread it is made.
    pub fn calls(&self) -> Vec<&ScriptedCall> {
        let of_grades = self.grades.iter().flat_map(|grade| grade.steps.as_deref().unwrap_or_default());
        self.steps.iter().chain(of_grades).flat_map(Step::all_calls).collect()
    }
}

fn unnamed() -> String {
    "unnamed".into()
}

/// A raw event with a place in the session's log.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Insertion {
    /// The type of the event that it follows. Without it, it is written at once.
    pub after: Option<String>,
    /// Which event of that type, counted from the insertion before, or from the start of the scenario.
    #[serde(default = "first")]
    pub nth: NonZeroU32,
    /// It needs a `type`, and changes nothing in the session.
    pub event: Object,
}

fn first() -> NonZeroU32 {
    NonZeroU32::MIN
}

/// Reads one scenario or a list of them.
pub fn parse(document: &Value, compiler: &mut Compiler) -> ApiResult<Vec<Arc<Scenario>>> {
    let Value::Array(items) = document else { return Ok(vec![parse_one(document, compiler)?]) };
    let mut scenarios = Vec::new();
    for (index, item) in items.iter().enumerate() {
        scenarios.push(parse_one(item, compiler).map_err(|error| error.under(index))?);
    }
    Ok(scenarios)
}

fn parse_one(value: &Value, compiler: &mut Compiler) -> ApiResult<Arc<Scenario>> {
    let scenario = parse_of_any_length(value)?;
    ensure(scenario.steps.len() <= STEPS_PER_SCENARIO, || {
        ApiError::field("steps", format_args!("a scenario may have at most {STEPS_PER_SCENARIO} steps")).of_the_mock()
    })?;
    let source = RawJson::of(value);
    scenario.conditions.compile(compiler)?;
    let expected_calls = expected_calls(&scenario.steps, &scenario.grades, compiler)?;
    Ok(Arc::new(Scenario { source, expected_calls, ..scenario }))
}

/// For a scenario that no server will keep, and that matches by no regular expression.
pub fn parse_of_any_length(value: &Value) -> ApiResult<Scenario> {
    let scenario: Scenario = decode(value)?;
    ensure(!scenario.steps.is_empty() || scenario.conditions.names_one_prompt(), || {
        ApiError::field("steps", "must contain at least 1 step")
    })?;
    check_steps("steps", &scenario.steps, Performer::Primary)?;
    for (index, grade) in scenario.grades.iter().enumerate() {
        check_steps(&format!("grades.{index}.steps"), grade.steps.as_deref().unwrap_or_default(), Performer::Primary)?;
    }
    let mut steps_of_grades = scenario.grades.iter().flat_map(|grade| grade.steps.as_deref().unwrap_or_default());
    ensure(!steps_of_grades.any(Step::has_roles), || {
        ApiError::field("grades", "their steps must name each tool, and no role")
    })?;
    let last_grade = scenario.grades.iter().position(|grade| grade.result != GradeResult::NeedsRevision);
    if let Some(next) = last_grade.map(|last| last + 1).filter(|next| *next < scenario.grades.len()) {
        let problem = "is never given: the grade before it ends the outcome; remove it";
        return Err(ApiError::field(format_args!("grades.{next}"), problem));
    }
    for (index, insertion) in scenario.insert.iter().enumerate() {
        check_raw_event(&format!("insert.{index}.event"), &insertion.event)?;
        ensure(insertion.after.is_some() || insertion.nth == first(), || {
            ApiError::field(
                format_args!("insert.{index}.nth"),
                "counts events of the type in `after`, which is missing",
            )
        })?;
    }
    Ok(scenario)
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Grade {
    pub result: GradeResult,
    pub explanation: Option<String>,
    /// What the agent does next. By default it says one thing more, but after `failed` nothing.
    pub steps: Option<Steps>,
    /// Keeps the grader at work until it is released or interrupted.
    #[serde(default)]
    pub hold: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GradeResult {
    Satisfied,
    /// At the outcome's last iteration, it becomes `max_iterations_reached`.
    NeedsRevision,
    MaxIterationsReached,
    Failed,
}

#[derive(Debug)]
pub struct ExpectedCall {
    /// Its place in the scenario, such as `steps.0.calls.1`.
    pub path: String,
    pub tool: String,
    pub expectation: Arc<Expectation>,
}

/// Compiles every `expect`. Those of the grades count only if their call is made.
pub fn expected_calls(steps: &[Step], grades: &[Grade], compiler: &mut Compiler) -> ApiResult<Vec<ExpectedCall>> {
    for (index, grade) in grades.iter().enumerate() {
        in_steps(&format!("grades.{index}.steps"), grade.steps.as_deref().unwrap_or_default(), compiler)?;
    }
    in_steps("steps", steps, compiler)
}

fn in_steps(path: &str, steps: &[Step], compiler: &mut Compiler) -> ApiResult<Vec<ExpectedCall>> {
    let mut found = Vec::new();
    let mut must_be_reached = true;
    for (index, step) in steps.iter().enumerate() {
        let path = format!("{path}.{index}");
        let own = in_step(&path, step, compiler)?;
        let if_denied = step.on_denied.as_deref().map(|steps| in_steps(&format!("{path}.on_denied"), steps, compiler));
        let if_denied = if_denied.transpose()?;
        if !must_be_reached {
            continue;
        }
        found.extend(own);
        let Some(if_denied) = if_denied else { continue };
        if step.calls.iter().any(|call| expects(call, ConfirmationResult::Deny)) {
            found.extend(if_denied);
            must_be_reached = false;
        } else if !if_denied.is_empty() && !step.calls.iter().all(|call| expects(call, ConfirmationResult::Allow)) {
            // The test provides for both ways.
            must_be_reached = false;
        }
    }
    Ok(found)
}

fn in_step(path: &str, step: &Step, compiler: &mut Compiler) -> ApiResult<Vec<ExpectedCall>> {
    let mut found = Vec::new();
    for (index, call) in step.calls.iter().enumerate() {
        let Some(expectation) = call.expect.clone() else { continue };
        let path = format!("{path}.calls.{index}");
        expectation.0.compile(&format!("{path}.expect"), compiler)?;
        found.push(ExpectedCall { path, tool: call.describe(), expectation });
    }
    for (nested, steps, _) in step.nested_steps() {
        found.extend(in_steps(&format!("{path}.{nested}"), steps, compiler)?);
    }
    Ok(found)
}

fn expects(call: &ScriptedCall, result: ConfirmationResult) -> bool {
    call.expect.as_ref().is_some_and(|expectation| expectation.0.confirmation() == Some(result))
}
