//! What a scenario has an agent or a tool say: a template, or content blocks.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::api::session::content::Content;
use crate::wire::json::Object;

/// Other types and other keys pass, for when the service is ahead of the mock.
const KEYS_OF_BLOCKS: [(&str, &[&str]); 4] = [
    ("text", &["text"]),
    ("image", &["source"]),
    ("document", &["source"]),
    ("search_result", &["content", "source", "title"]),
];

pub const PLACEHOLDERS: [&str; 2] = ["{{message}}", "{{result}}"];

#[derive(Debug, Clone)]
pub enum Words {
    Template(String),
    Verbatim(Content),
}

impl Words {
    /// The most bytes that [`Self::fill`] makes, so that a caller can refuse first.
    pub fn filled_bytes(&self, message: &str, results: &[Arc<str>]) -> usize {
        let Self::Template(template) = self else { return 0 };
        let sizes = [message.len(), results.iter().map(|result| result.len() + 1).sum()];
        let filled = PLACEHOLDERS.iter().zip(sizes).map(|(name, size)| template.matches(name).count() * size);
        template.len() + filled.sum::<usize>()
    }

    pub fn fill(&self, message: &str, results: &[Arc<str>]) -> Content {
        match self {
            Self::Template(template) => Content::Text(fill(template, message, results).into()),
            Self::Verbatim(content) => content.clone(),
        }
    }
}

/// Fills the placeholders in one pass, so that braces in the user's text stay text. Results are one a line.
fn fill(template: &str, message: &str, results: &[Arc<str>]) -> String {
    let results = LazyCell::new(|| results.join("\n"));
    let [of_message, of_results] = PLACEHOLDERS;
    let mut filled = String::new();
    let mut rest = template;
    while let Some(start) = rest.find("{{") {
        let (before, from) = rest.split_at(start);
        let (matched, value) = if from.starts_with(of_message) {
            (of_message, message)
        } else if from.starts_with(of_results) {
            (of_results, results.as_str())
        } else {
            ("{", "{")
        };
        filled.extend([before, value]);
        rest = &from[matched.len()..];
    }
    filled + rest
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(template) => Ok(Self::Template(template)),
            Value::Array(blocks) => Ok(Self::Verbatim(Blocks::of(blocks).map_err(de::Error::custom)?.0)),
            _ => Err(de::Error::custom("expected a string, or a list of content blocks")),
        }
    }
}

impl JsonSchema for Words {
    fn schema_name() -> Cow<'static, str> {
        "Words".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "string" }, generator.subschema_for::<Blocks>()] })
    }
}

/// Content blocks, written as the API shows them.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "Vec<Object>")]
pub struct Blocks(pub Content);

impl Blocks {
    fn of(values: Vec<Value>) -> Result<Self, String> {
        let mut blocks = Vec::new();
        for (index, value) in values.into_iter().enumerate() {
            let Some(kind) = value["type"].as_str() else { return Err(format!("block {index} needs a type")) };
            let needed = KEYS_OF_BLOCKS.iter().filter(|(known, _)| *known == kind).flat_map(|(_, keys)| *keys);
            if let Some(key) = needed.into_iter().find(|key| value[**key].is_null()) {
                return Err(format!("block {index} is of the type {kind}, which needs `{key}`"));
            }
            if let Value::Object(block) = value {
                blocks.push(block);
            }
        }
        Ok(Self(Content::Blocks(blocks.into())))
    }
}

impl<'de> Deserialize<'de> for Blocks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::of(Vec::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
