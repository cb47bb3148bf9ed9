//! A regular expression as a field of a scenario or a rule.

use std::borrow::Cow;

use regex::{Regex, RegexBuilder};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};

/// Enough for any pattern that a person writes, and small enough to compile at once.
const COMPILED_BYTES: usize = 4 * 1024 * 1024;

#[derive(Debug, Clone)]
pub struct Pattern<const IGNORE_CASE: bool = false>(pub Regex);

impl<'de, const IGNORE_CASE: bool> Deserialize<'de> for Pattern<IGNORE_CASE> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let regex = RegexBuilder::new(&text).case_insensitive(IGNORE_CASE).size_limit(COMPILED_BYTES).build();
        regex.map(Self).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            de::Error::custom(format_args!("{text:?} is not a valid regular expression: {cause}"))
        })
    }
}

impl<const IGNORE_CASE: bool> JsonSchema for Pattern<IGNORE_CASE> {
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
