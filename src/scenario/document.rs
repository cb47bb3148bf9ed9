//! A scenario, as users write it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::conditions::Conditions;
use super::step::{Performer, Steps, check_steps};
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::RawJson;
use crate::wire::limits::STEPS_PER_SCENARIO;
use crate::wire::pattern::Compiler;

/// Steps take far more room parsed than as text.
const PARSED_GROWTH: usize = 16;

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
    /// As it was written, for listing.
    #[serde(skip)]
    pub source: RawJson,
    #[serde(skip)]
    pub estimated_bytes: usize,
}

fn unnamed() -> String {
    "unnamed".into()
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Grade {
    pub result: GradeResult,
    pub explanation: Option<String>,
    /// The revision that follows `needs_revision`.
    #[serde(default)]
    pub steps: Steps,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GradeResult {
    Satisfied,
    NeedsRevision,
    Failed,
}

/// Reads one scenario or a list of them.
pub fn parse(document: &Value) -> ApiResult<Vec<Arc<Scenario>>> {
    let compiler = &mut Compiler::default();
    let Value::Array(items) = document else { return Ok(vec![parse_one(document, compiler)?]) };
    let mut scenarios = Vec::new();
    for (index, item) in items.iter().enumerate() {
        scenarios.push(parse_one(item, compiler).map_err(|error| error.under(index))?);
    }
    Ok(scenarios)
}

fn parse_one(value: &Value, compiler: &mut Compiler) -> ApiResult<Arc<Scenario>> {
    let scenario: Scenario = decode(value)?;
    ensure(!scenario.steps.is_empty(), || ApiError::field("steps", "must contain at least 1 step"))?;
    ensure(scenario.steps.len() <= STEPS_PER_SCENARIO, || {
        ApiError::field("steps", format_args!("a scenario may have at most {STEPS_PER_SCENARIO} steps"))
    })?;
    check_steps("steps", &scenario.steps, Performer::Primary)?;
    for (index, grade) in scenario.grades.iter().enumerate() {
        check_steps(&format!("grades.{index}.steps"), &grade.steps, Performer::Primary)?;
    }
    let source = RawJson::of(value);
    let compiled_before = compiler.bytes;
    scenario.conditions.compile(compiler)?;
    let estimated_bytes = PARSED_GROWTH * source.text().len() + compiler.bytes - compiled_before;
    Ok(Arc::new(Scenario { source, estimated_bytes, ..scenario }))
}
