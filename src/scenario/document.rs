//! A scenario, as users write it.

use std::num::NonZeroU32;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::conditions::Conditions;
use super::expected_calls::{ExpectedCall, expected_calls};
use super::grade::Grade;
use super::ignored::ignored_keys;
use super::step::{Performer, Steps, check_raw_event, check_steps};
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
    /// One step is one model request.
    pub steps: Steps,
    /// The grader's results for a `user.define_outcome`, one an iteration. After the last, it is satisfied.
    #[serde(default)]
    pub grades: Arc<[Grade]>,
    /// Events that come outside any step, such as an error that the turn survives. They are written in this order.
    #[serde(default)]
    pub insert: Arc<[Insertion]>,
    #[serde(skip)]
    pub ignored_keys: Vec<String>,
    #[serde(skip)]
    pub expected_calls: Vec<ExpectedCall>,
    /// As it was written, for listing.
    #[serde(skip)]
    pub source: RawJson,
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
    let ignored_keys = ignored_keys(&scenario.steps, &scenario.grades);
    Ok(Arc::new(Scenario { source, ignored_keys, expected_calls, ..scenario }))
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
