//! The globs of `expectations.yaml`. Each alternative stands apart, so that a typo in one of them shows.

use regex::Regex;
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};

const MAX_ALTERNATIVES: usize = 100;
const MAX_CHARS: usize = 400;
const WILDCARDS: [char; 2] = ['*', '?'];

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Glob {
    pub text: String,
    #[serde(skip)]
    pub alternatives: Vec<Alternative>,
}

/// A glob with no braces.
#[derive(Debug)]
pub struct Alternative {
    pub text: String,
    pattern: Regex,
}

impl Glob {
    pub fn parse(field: &str, text: &str) -> ApiResult<Self> {
        check::length(field, text, 1, MAX_CHARS)?;
        let alternatives = expand(field, text)?.into_iter().map(|text| Alternative::new(field, text));
        Ok(Self { text: text.into(), alternatives: alternatives.collect::<ApiResult<_>>()? })
    }

    pub fn parse_optional(field: &str, text: Option<String>) -> ApiResult<Option<Self>> {
        text.map(|text| Self::parse(field, &text)).transpose()
    }

    /// Whether it matches every name that the other glob matches. If that is hard to tell, it says no.
    pub fn covers(&self, other: &str) -> bool {
        // Only a wildcard matches a null character, and only `*` matches more of them than a glob can have of `?`.
        self.is_match(&other.replace('?', "\0").replace('*', &"\0".repeat(MAX_CHARS + 1)))
    }

    /// A name with braces in it matches itself.
    pub fn is_match(&self, name: &str) -> bool {
        self.text == name || self.alternatives.iter().any(|alternative| alternative.is_match(name))
    }
}

/// `a{b,c}` gives `ab` and `ac`.
fn expand(field: &str, text: &str) -> ApiResult<Vec<String>> {
    let mut expanded = vec![String::new()];
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('{')
        && let Some((choices, after)) = after.split_once('}')
    {
        let with_choices = |start: &String| -> Vec<String> {
            choices.split(',').map(|choice| format!("{start}{before}{}", choice.trim())).collect()
        };
        expanded = expanded.iter().flat_map(with_choices).collect();
        ensure(expanded.len() <= MAX_ALTERNATIVES, || {
            ApiError::field(field, format_args!("may have at most {MAX_ALTERNATIVES} alternatives"))
        })?;
        rest = after;
    }
    Ok(expanded.into_iter().map(|start| start + rest).collect())
}

impl Alternative {
    fn new(field: &str, text: String) -> ApiResult<Self> {
        // Agents have names such as `Release [prod]`, so only the wildcards are special.
        let pattern = regex::escape(&composed(&text)).replace(r"\*", ".*").replace(r"\?", ".");
        let pattern = Regex::new(&format!("(?s)^{pattern}$")).map_err(|_| ApiError::field(field, "is too large"))?;
        Ok(Self { text, pattern })
    }

    pub fn is_match(&self, name: &str) -> bool {
        if name.is_ascii() { self.pattern.is_match(name) } else { self.pattern.is_match(&composed(name)) }
    }

    pub fn is_literal(&self) -> bool {
        !has_wildcard(&self.text)
    }

    /// For a glob over tools. No tool has these characters in its name, though an MCP server can.
    pub fn has_regex_syntax(&self) -> bool {
        let name = self.text.rsplit('/').next().unwrap_or_default();
        name.contains(['[', ']', '(', ')', '|', '^', '$', '!', '+', '\\']) || name.contains(".*")
    }

    /// The ends of it that can stand for a tool of this MCP server: names, or globs over names.
    pub fn names_on(&self, server: &str) -> impl Iterator<Item = &str> {
        let start_of_name = |(index, character)| match character {
            '*' | '?' => Some(index),
            '/' => Some(index + 1),
            _ => None,
        };
        let ends = self.text.char_indices().filter_map(start_of_name).map(|start| &self.text[start..]);
        // A wildcard matches its own character, so the end is a sample of what it stands for.
        ends.filter(move |end| !end.is_empty() && !end.contains('/') && self.is_match(&format!("{server}/{end}")))
    }
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(WILDCARDS)
}

/// An accent can be saved as part of its letter, or apart from it.
fn composed(text: &str) -> String {
    text.nfc().collect()
}
