//! Picks the scenario for a message, and says why none fitted.

use std::cell::LazyCell;
use std::sync::Arc;

use super::conditions::Prompt;
use super::document::Scenario;

pub enum Selection<'a> {
    Matched(&'a Arc<Scenario>),
    /// Names the scenario that came closest, and why it missed.
    Missed(String),
    NoScenarios,
}

pub fn select<'a>(scenarios: &'a [Arc<Scenario>], prompt: &Prompt) -> Selection<'a> {
    let lowered = LazyCell::new(|| prompt.text.to_lowercase());
    let misses_of = |scenario: &Scenario| scenario.conditions.misses(prompt, &lowered);
    let mut missed = Vec::new();
    for scenario in scenarios {
        let misses = scenario.conditions.may_match(prompt).then(|| misses_of(scenario));
        if misses.as_ref().is_some_and(Vec::is_empty) {
            return Selection::Matched(scenario);
        }
        missed.push((scenario, misses));
    }
    let closest = missed
        .into_iter()
        .map(|(scenario, misses)| (scenario, misses.unwrap_or_else(|| misses_of(scenario))))
        .min_by_key(|(_, misses)| (misses.len(), misses.iter().map(|miss| miss.distance).sum::<usize>()));
    let Some((scenario, misses)) = closest else { return Selection::NoScenarios };
    let reasons: Vec<String> = misses.into_iter().map(|miss| miss.reason).collect();
    Selection::Missed(format!("The closest is {:?}, but {}", scenario.name, reasons.join(", and ")))
}
