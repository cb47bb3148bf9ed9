//! A regular expression as a field of a scenario or a rule.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::OnceLock;

use parking_lot::Mutex;
use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::util::syntax;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};

use super::case_folding::characters_to_fold;
use super::check;
use super::error::{ApiError, ApiResult, ensure};
use super::limits::{COMPILED_PATTERN_BYTES, FOLDED_CHARACTERS, PATTERN_CHARS};

/// A search can leave megabytes in its cache. One that is this much larger than its pattern is not kept.
const KEPT_CACHE_BYTES: usize = 16 * 1024;

/// It matches nothing until a [`Compiler`] has seen it.
#[derive(Debug)]
pub struct Pattern {
    pub text: String,
    compiled: OnceLock<Regex>,
    cache: Mutex<Option<Box<Cache>>>,
}

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        let Some(regex) = self.compiled.get() else { return false };
        // All workspaces share a fixture's patterns, so no lock is held during the search.
        let kept = self.cache.lock().take();
        let mut cache = kept.unwrap_or_else(|| Box::new(regex.create_cache()));
        let is_match = regex.search_half_with(&mut cache, &Input::new(text).earliest(true)).is_some();
        if cache.memory_usage() <= regex.memory_usage() + KEPT_CACHE_BYTES {
            *self.cache.lock() = Some(cache);
        }
        is_match
    }
}

/// Compiles the patterns of one document. A few characters can take megabytes or seconds, so it keeps count.
pub struct Compiler {
    bytes: usize,
    max_bytes: usize,
    /// `None` for no limit.
    characters_left_to_fold: Option<usize>,
}

/// Whether a pattern tells upper from lower case.
#[derive(Clone, Copy, PartialEq)]
pub enum LetterCase {
    Exact,
    Ignored,
}

impl Compiler {
    /// A file is read before anyone is served, so it may take its time.
    pub fn for_a_file() -> Self {
        Self { bytes: 0, max_bytes: COMPILED_PATTERN_BYTES, characters_left_to_fold: None }
    }

    /// `room` is the memory that the server can spare.
    pub fn for_a_request(room: usize) -> Self {
        Self { bytes: 0, max_bytes: room.min(COMPILED_PATTERN_BYTES), characters_left_to_fold: Some(FOLDED_CHARACTERS) }
    }

    pub fn compile(&mut self, path: impl Display, pattern: &Pattern, case: LetterCase) -> ApiResult<()> {
        let text = &pattern.text;
        check::length(&path, text, 0, PATTERN_CHARS).map_err(ApiError::of_the_mock)?;
        self.count_folding(&path, text, case)?;
        let syntax = syntax::Config::new().case_insensitive(case == LetterCase::Ignored);
        // A search would take memory for each group times each state.
        let config = Regex::config().which_captures(WhichCaptures::Implicit);
        let regex = Regex::builder().configure(config).syntax(syntax).build(text).map_err(|error| {
            let invalid =
                |cause| ApiError::field(&path, format_args!("{text:?} is not a valid regular expression: {cause}"));
            let Some(cause) = error.syntax_error().map(ToString::to_string) else {
                return invalid("it is too large").of_the_mock();
            };
            invalid(cause.lines().last().unwrap_or_default().trim_start_matches("error: "))
        })?;
        self.bytes += regex.memory_usage();
        ensure(self.bytes <= self.max_bytes, || {
            let problem =
                format!("the regular expressions of one document may take at most {} MB", self.max_bytes >> 20);
            ApiError::mock(400, problem).at(path)
        })?;
        pattern.compiled.get_or_init(|| regex);
        Ok(())
    }

    fn count_folding(&mut self, path: impl Display, text: &str, case: LetterCase) -> ApiResult<()> {
        let Some(left) = &mut self.characters_left_to_fold else { return Ok(()) };
        *left = left.checked_sub(characters_to_fold(text, case == LetterCase::Ignored)).ok_or_else(|| {
            let problem =
                r"too many wide classes, such as [\s\S], in patterns that ignore case; (?s:.) is the same, and free";
            ApiError::field(path, problem).of_the_mock()
        })?;
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self { text, compiled: OnceLock::new(), cache: Mutex::default() })
    }
}

impl JsonSchema for Pattern {
    fn schema_name() -> Cow<'static, str> {
        "Pattern".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "format": "regex" })
    }
}
