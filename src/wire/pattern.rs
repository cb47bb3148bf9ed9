//! A regular expression as a field of a scenario or a rule.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};

use super::check;
use super::error::{ApiError, ApiResult};
use super::limits::COMPILED_PATTERN_BYTES;

/// It matches nothing until a [`Compiler`] has seen it.
#[derive(Debug, Clone)]
pub struct Pattern {
    pub text: String,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        self.compiled.get().is_some_and(|regex| regex.is_match(text))
    }
}

/// Compiles the patterns of one document. A few characters can take megabytes, so it keeps count.
#[derive(Default)]
pub struct Compiler {
    pub bytes: usize,
}

/// Whether a pattern tells upper from lower case.
#[derive(Clone, Copy, PartialEq)]
pub enum LetterCase {
    Exact,
    Ignored,
}

impl Compiler {
    pub fn compile(&mut self, path: impl Display, pattern: &Pattern, case: LetterCase) -> ApiResult<()> {
        let text = &pattern.text;
        check::length(&path, text, 0, 10_000)?;
        let syntax = syntax::Config::new().case_insensitive(case == LetterCase::Ignored);
        let regex = Regex::builder().syntax(syntax).build(text).map_err(|error| {
            let cause = error.syntax_error().map_or_else(|| "it is too large".into(), ToString::to_string);
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            ApiError::field(&path, format_args!("{text:?} is not a valid regular expression: {cause}"))
        })?;
        self.bytes += regex.memory_usage();
        if self.bytes > COMPILED_PATTERN_BYTES {
            let limit = COMPILED_PATTERN_BYTES >> 20;
            let problem = format!("the regular expressions of one document may take at most {limit} MB");
            return Err(ApiError::mock(400, problem).at(path));
        }
        pattern.compiled.get_or_init(|| regex);
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self { text, compiled: OnceLock::new() })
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
