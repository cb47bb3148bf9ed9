//! Looks for many parts in one pass over a text.

use std::collections::HashSet;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::contiguous::NFA;

/// With [`AUTOMATON_PART_BYTES`], this bounds the automaton's memory.
pub const PARTS_AT_ONCE: usize = 1000;
const AUTOMATON_PART_BYTES: usize = 256;
/// With fewer parts or a shorter text, a pass for each is quicker than building an automaton.
const MANY_PARTS: usize = 32;
const LONG_TEXT_BYTES: usize = 4096;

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
