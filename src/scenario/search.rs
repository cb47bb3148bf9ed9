//! Looks for many parts, or many regular expressions, in one pass over a text.

use std::collections::HashSet;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::contiguous::NFA;
use regex_automata::Input;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson;

use crate::wire::pattern::Pattern;

/// With [`AUTOMATON_PART_BYTES`], this bounds the automaton's memory.
pub const PARTS_AT_ONCE: usize = 1000;
const AUTOMATON_PART_BYTES: usize = 256;
/// With fewer parts or a shorter text, a pass for each is quicker than building an automaton.
const MANY_PARTS: usize = 32;
const LONG_TEXT_BYTES: usize = 4096;
const REGEXES_AT_ONCE: usize = 100;
/// The same for regular expressions, which have to be compiled again.
const VERY_LONG_TEXT_BYTES: usize = 64 * 1024;
const COMBINED_REGEX_BYTES: usize = 2 * 1024 * 1024;

/// For each, whether it matches the text. It searches only as far as it is read.
pub fn matches_each(text: &str, regexes: &[&Pattern]) -> impl Iterator<Item = bool> {
    regexes.chunks(REGEXES_AT_ONCE).flat_map(move |batch| {
        let is_worth_it = batch.len() > 1 && text.len() >= VERY_LONG_TEXT_BYTES;
        let may_match = !is_worth_it || matches_any(text, batch) != Some(false);
        batch.iter().map(move |regex| may_match && regex.is_match(text))
    })
}

/// `None` if they are too large or too intricate to run together.
fn matches_any(text: &str, regexes: &[&Pattern]) -> Option<bool> {
    let gives_up = DFA::config().unicode_word_boundary(true).minimum_cache_clear_count(Some(1));
    let bounded = thompson::Config::new().nfa_size_limit(Some(COMBINED_REGEX_BYTES));
    let texts: Vec<&str> = regexes.iter().map(|regex| regex.text.as_str()).collect();
    let combined = DFA::builder().configure(gives_up).thompson(bounded).build_many(&texts).ok()?;
    Some(combined.try_search_fwd(&mut combined.create_cache(), &Input::new(text).earliest(true)).ok()?.is_some())
}

/// For each part, whether the text has it.
pub fn contains_each(text: &str, parts: &[String]) -> Vec<bool> {
    let is_worth_it = parts.len() >= MANY_PARTS && text.len() >= LONG_TEXT_BYTES;
    let has_start = is_worth_it.then(|| contains_each_start(text, parts)).flatten();
    let contains = |(index, part): (usize, &String)| match &has_start {
        Some(has_start) => has_start[index] && (part.len() <= AUTOMATON_PART_BYTES || text.contains(part)),
        None => text.contains(part),
    };
    parts.iter().enumerate().map(contains).collect()
}

fn contains_each_start(text: &str, parts: &[String]) -> Option<Vec<bool>> {
    let starts = parts.iter().map(|part| &part.as_bytes()[..part.len().min(AUTOMATON_PART_BYTES)]);
    let automaton = NFA::builder().prefilter(false).build(starts).ok()?;
    // The library's own iterator reports every occurrence, and each byte can end one of every part.
    let mut state = automaton.start_state(Anchored::No).ok()?;
    let mut matching_states = HashSet::new();
    for byte in text.bytes() {
        state = automaton.next_state(Anchored::No, state, byte);
        if automaton.is_match(state) {
            matching_states.insert(state);
        }
    }
    let mut is_found: Vec<bool> = parts.iter().map(String::is_empty).collect();
    for state in matching_states {
        for index in 0..automaton.match_len(state) {
            is_found[automaton.match_pattern(state, index).as_usize()] = true;
        }
    }
    Some(is_found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::id::IdSource;
    use crate::wire::pattern::{Compiler, LetterCase};

    #[test]
    fn regexes_that_run_together_match_as_they_do_alone() {
        let mut texts: Vec<String> = (0..250).map(|number| format!(r"^sales\s.*rose {number}$")).collect();
        texts[220] = r"\bré\w+ 150\b|\brose\b".into();
        let regexes: Vec<Pattern> = serde_json::from_value(texts.into()).unwrap();
        for regex in &regexes {
            Compiler::for_a_file().compile("", regex, LetterCase::Exact).unwrap();
        }
        let text = format!("sales {} rose 150", "é".repeat(VERY_LONG_TEXT_BYTES));

        let matches: Vec<bool> = matches_each(&text, &regexes.iter().collect::<Vec<_>>()).collect();

        assert_eq!((0..250).filter(|index| matches[*index]).collect::<Vec<_>>(), [150, 220]);
    }

    #[test]
    fn one_pass_finds_what_a_pass_for_each_part_does() {
        let mut random = IdSource::new(3);
        let mut word = |length: usize| (0..length).map(|_| ['a', 'b', 'é'][random.number() as usize % 3]).collect();
        let text: String = word(LONG_TEXT_BYTES);
        let mut parts: Vec<String> = (0..300).map(|index| word(index % 14)).collect();
        let long: String = text.chars().skip(50).take(400).collect();
        parts.extend([format!("{long}c"), long]);

        let expected: Vec<bool> = parts.iter().map(|part| text.contains(part)).collect();
        assert_eq!(contains_each(&text, &parts), expected);
        assert!(expected.ends_with(&[false, true]));
    }
}
