//! The trait that the engine asks, and the model that follows a test's scripts.

use std::cell::LazyCell;
use std::sync::Arc;

use super::call_lines::call_lines;
use super::conditions::{Conditions, Miss};
use super::prompt::Prompt;
use super::roles::fill_roles;
use super::scenario::Scenario;
use super::step::{Step, Steps};
use crate::wire::json::RawJson;
use crate::wire::text::clip;

/// Decides what the agent attempts. It cannot say what is permitted. The same prompt must give the same response.
pub trait Model {
    fn respond(&self, prompt: &Prompt) -> ModelResponse;
}

#[derive(Default)]
pub struct ModelResponse {
    /// Each is one model request.
    pub steps: Steps,
    /// The scenario that they are from. Its grades, insertions and expected answers apply too.
    pub scenario: Option<Arc<Scenario>>,
    /// The steps as a scenario that a user can save, if the model has made them up.
    pub improvised: Option<RawJson>,
    pub warning: Option<ModelWarning>,
}

impl ModelResponse {
    fn of(steps: Steps) -> Self {
        Self { steps, ..Self::default() }
    }

    pub(super) fn unplayable(cause: String) -> Self {
        let response = Self::of(Step::saying(format!("agents-mock: {cause}")));
        Self { warning: Some(ModelWarning::Unplayable(cause)), ..response }
    }
}

/// Why the response may not be what the test meant.
pub enum ModelWarning {
    /// Names the scenario that came closest, and why it missed.
    NoScenarioMatched(String),
    /// An `@call` line is malformed, or the agent lacks a role that the scenario needs.
    Unplayable(String),
    /// An improvised turn leaves these custom tools out.
    NoInputFits(Vec<String>),
}

/// Plays the first scenario that matches, or else the prompt's `@call` lines. With neither, it quotes the prompt.
pub struct ScriptedModel<'a> {
    pub scenarios: &'a [Arc<Scenario>],
}

impl Model for ScriptedModel<'_> {
    fn respond(&self, prompt: &Prompt) -> ModelResponse {
        self.scripted_response(prompt).unwrap_or_else(|| ModelResponse {
            warning: closest(self.scenarios, prompt).map(ModelWarning::NoScenarioMatched),
            ..ModelResponse::of(quote(prompt))
        })
    }
}

impl ScriptedModel<'_> {
    /// `None` if no scenario matches, and the prompt has no `@call` line.
    pub(super) fn scripted_response(&self, prompt: &Prompt) -> Option<ModelResponse> {
        if let Some(scenario) = first_match(self.scenarios, prompt) {
            let response =
                fill_roles(&scenario.steps, prompt).map_or_else(ModelResponse::unplayable, ModelResponse::of);
            return Some(ModelResponse { scenario: Some(scenario.clone()), ..response });
        }
        match call_lines(prompt.text) {
            Err(cause) => Some(ModelResponse::unplayable(cause)),
            Ok(calls) if calls.is_empty() => None,
            Ok(calls) => Some(ModelResponse::of(Arc::from([Step { calls, ..Step::default() }]))),
        }
    }
}

/// Observed: a message joins the model request that is about to be made, and adds none.
fn quote(prompt: &Prompt) -> Steps {
    if prompt.joins_a_request {
        Steps::default()
    } else {
        Step::saying(format!("You said: {}", clip(prompt.text, 200)))
    }
}

fn first_match<'a>(scenarios: &'a [Arc<Scenario>], prompt: &Prompt) -> Option<&'a Arc<Scenario>> {
    let lowered = LazyCell::new(|| prompt.text.to_lowercase());
    scenarios.iter().find(|scenario| {
        let conditions = &scenario.conditions;
        conditions.fits_the_session(prompt)
            && conditions.part().is_none_or(|part| lowered.contains(&part.to_lowercase()))
            && conditions.regex().is_none_or(|regex| regex.is_match(prompt.text))
    })
}

/// How much of a message and of a `match` is compared to find the closest scenario.
const COMPARED_CHARS: usize = 2000;
const COMPARED_WORDS: usize = 16;

fn closest(scenarios: &[Arc<Scenario>], prompt: &Prompt) -> Option<String> {
    let start = clip(prompt.text, COMPARED_CHARS);
    let lowered = start.to_lowercase();
    let closest = scenarios.iter().min_by_key(|scenario| {
        let misses = misses(&scenario.conditions, prompt, &start, &lowered);
        (misses.len(), misses.iter().map(|miss| distance(miss, &lowered)).sum::<usize>())
    })?;
    let misses = misses(&closest.conditions, prompt, prompt.text, &prompt.text.to_lowercase());
    let reasons: Vec<String> = misses.iter().map(|miss| miss.reason(prompt)).collect();
    Some(format!("The closest is {:?}, but {}", closest.name, reasons.join(", and ")))
}

fn misses<'a>(conditions: &'a Conditions, prompt: &'a Prompt, text: &str, lowered: &str) -> Vec<Miss<'a>> {
    let part = conditions.part().filter(|part| !lowered.contains(&part.to_lowercase())).map(Miss::Part);
    let regex = conditions.regex().filter(|regex| !regex.is_match(text)).map(Miss::Regex);
    part.into_iter().chain(regex).chain(conditions.misses_of_session(prompt)).collect()
}

/// Breaks ties: 0 is a near miss, and 100 has nothing in common.
fn distance(miss: &Miss, lowered: &str) -> usize {
    match miss {
        Miss::Part(part) => {
            let words = part.split_whitespace().take(COMPARED_WORDS);
            let absent = words.clone().filter(|word| !lowered.contains(&word.to_lowercase())).count();
            100 * absent / words.count().max(1)
        }
        Miss::Regex(_) => 99,
        _ => 0,
    }
}
