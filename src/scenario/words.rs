//! What a scenario has an agent or a tool say: a template, or content blocks.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::api::session::content::Content;
use crate::wire::json::Object;
use crate::wire::limits::BODY_BYTES;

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
    /// `None` if the outcome would be larger than a request may be.
    pub fn fill(&self, message: &str, result: &str) -> Option<Content> {
        match self {
            Self::Template(template) => fill(template, message, result).map(Content::Text),
            Self::Verbatim(content) => Some(content.clone()),
        }
    }
}

/// Fills the placeholders in one pass, so that braces in the user's text stay text.
pub fn fill(template: &str, message: &str, result: &str) -> Option<String> {
    let mut filled = String::new();
    let mut rest = template;
    while let Some(start) = rest.find("{{") {
        let (before, from) = rest.split_at(start);
        let mut placeholders = PLACEHOLDERS.into_iter().zip([message, result]);
        let (matched, value) = placeholders.find(|(name, _)| from.starts_with(name)).unwrap_or(("{", "{"));
        if filled.len() + value.len() > BODY_BYTES {
            return None;
        }
        filled.extend([before, value]);
        rest = &from[matched.len()..];
    }
    Some(filled + rest)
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
