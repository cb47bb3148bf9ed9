//! Picks the scenario for a message, and says why none fitted.

use std::cell::LazyCell;
use std::sync::Arc;

use super::conditions::{Conditions, Miss, Prompt};
use super::document::Scenario;
use super::search::{PARTS_AT_ONCE, contains_each, matches_each};
use crate::wire::text::clip;

/// How much of a message and of a `match` is compared to find the closest scenario.
const COMPARED_CHARS: usize = 2000;
const COMPARED_WORDS: usize = 16;

pub enum Selection<'a> {
    Matched(&'a Arc<Scenario>),
    /// Names the scenario that came closest, and why it missed.
    Missed(String),
    NoScenarios,
}

pub fn select<'a>(scenarios: &'a [Arc<Scenario>], prompt: &Prompt) -> Selection<'a> {
    if scenarios.is_empty() {
        return Selection::NoScenarios;
    }
    let lowered = LazyCell::new(|| prompt.text.to_lowercase());
    let candidates: Vec<_> = scenarios.iter().filter(|scenario| scenario.conditions.fits_the_session(prompt)).collect();
    for batch in candidates.chunks(PARTS_AT_ONCE) {
        let parts: Vec<_> =
            batch.iter().filter_map(|scenario| scenario.conditions.part()).map(str::to_lowercase).collect();
        let regexes: Vec<_> = batch.iter().filter_map(|scenario| scenario.conditions.regex()).collect();
        let mut has_part = if parts.is_empty() { Vec::new() } else { contains_each(&lowered, &parts) }.into_iter();
        let mut matches_regex = matches_each(prompt.text, &regexes);
        let fits_the_text = |scenario: &&Arc<Scenario>| match &scenario.conditions {
            conditions if conditions.part().is_some() => has_part.next() == Some(true),
            conditions if conditions.regex().is_some() => matches_regex.next() == Some(true),
            _ => true,
        };
        if let Some(scenario) = batch.iter().copied().find(fits_the_text) {
            return Selection::Matched(scenario);
        }
    }
    closest(scenarios, prompt).map_or(Selection::NoScenarios, Selection::Missed)
}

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
