//! The calls with an `expect` that a scenario must get to, or the test would pass with nothing checked.

use std::sync::Arc;

use super::call::ScriptedCall;
use super::expect::Expectation;
use super::grade::Grade;
use super::step::Step;
use crate::api::session::client_event::ConfirmationResult;
use crate::wire::error::ApiResult;
use crate::wire::pattern::Compiler;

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
        found.push(ExpectedCall { path, tool: call.tool.clone(), expectation });
    }
    for (nested, steps, _) in step.nested_steps() {
        found.extend(in_steps(&format!("{path}.{nested}"), steps, compiler)?);
    }
    Ok(found)
}

fn expects(call: &ScriptedCall, result: ConfirmationResult) -> bool {
    call.expect.as_ref().is_some_and(|expectation| expectation.0.confirmation() == Some(result))
}
