//! A custom tool's input schema, less what does not change the inputs that it allows.

use serde_json::{Map, Value, json};

const WORDING: [&str; 5] = ["description", "title", "examples", "$comment", "$schema"];
/// Their values are data, which may have keys of any name.
const DATA: [&str; 3] = ["const", "default", "enum"];
/// Their keys are names, and their values schemas.
const BY_NAME: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const UNORDERED: [&str; 6] = ["required", "enum", "type", "anyOf", "oneOf", "allOf"];

pub fn meaning_of(schema: &Value) -> Value {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return schemas.iter().map(meaning_of).collect(),
        other => return other.clone(),
    };
    let mut meaning = Map::new();
    for (keyword, value) in keywords {
        if WORDING.contains(&keyword.as_str()) || is_default(keyword, value) {
            continue;
        }
        let mut value = match value {
            _ if DATA.contains(&keyword.as_str()) => value.clone(),
            Value::Object(by_name) if BY_NAME.contains(&keyword.as_str()) => {
                by_name.iter().map(|(name, schema)| (name, meaning_of(schema))).collect()
            }
            _ => meaning_of(value),
        };
        if let Some(items) = value.as_array_mut().filter(|_| UNORDERED.contains(&keyword.as_str())) {
            items.sort_by_cached_key(Value::to_string);
        }
        meaning.insert(keyword.clone(), value);
    }
    meaning.into()
}

fn is_default(keyword: &str, value: &Value) -> bool {
    match keyword {
        "properties" => value.is_null() || *value == json!({}),
        "required" => value.is_null() || *value == json!([]),
        "additionalProperties" => *value == true,
        _ => false,
    }
}
