//! Whether a custom tool's input schema allows inputs that another does not.

use serde_json::{Map, Value, json};

use crate::wire::yaml::items;

const WORDING: [&str; 5] = ["description", "title", "examples", "$comment", "$schema"];
/// Their values are data, which may have keys of any name.
const DATA: [&str; 3] = ["const", "default", "enum"];
/// Their keys are names, and their values schemas.
const BY_NAME: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const UNORDERED: [&str; 6] = ["required", "enum", "type", "anyOf", "oneOf", "allOf"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
/// Each only takes inputs away, whatever else the schema has.
const RESTRICTIONS: [&str; 11] = [
    "type",
    "enum",
    "const",
    "required",
    "pattern",
    "format",
    "multipleOf",
    "uniqueItems",
    "additionalProperties",
    "items",
    "not",
];
/// With one of these, a narrower part can make the whole wider, or a part can count somewhere else.
const INDIRECT: [&str; 4] = ["\"$ref\":", "\"$dynamicRef\":", "\"unevaluatedProperties\":", "\"unevaluatedItems\":"];

/// Whether `other` allows all that `schema` does. Both are as [`meaning_of`] gives them. Where it cannot tell, it says no.
pub fn is_within(schema: &Value, other: &Value) -> bool {
    schema == other || (!is_indirect(schema) && !is_indirect(other) && is_narrower(schema, other))
}

fn is_indirect(schema: &Value) -> bool {
    let text = schema.to_string();
    INDIRECT.iter().any(|keyword| text.contains(keyword))
}

fn is_narrower(schema: &Value, other: &Value) -> bool {
    let (Value::Object(keywords), Value::Object(others)) = (schema, other) else {
        return schema == other || *schema == false;
    };
    let is_narrowed = |keyword: &String| match (keywords.get(keyword), others.get(keyword)) {
        (own, theirs) if own == theirs => true,
        _ if keyword == "properties" => are_properties_narrower(schema, other),
        (Some(own), Some(theirs)) => is_keyword_narrower(keyword, own, theirs),
        (Some(_), None) => [&RESTRICTIONS[..], &UPPER_BOUNDS, &LOWER_BOUNDS].concat().contains(&keyword.as_str()),
        (None, _) => false,
    };
    keywords.keys().chain(others.keys()).all(is_narrowed)
}

fn is_keyword_narrower(keyword: &str, own: &Value, other: &Value) -> bool {
    let numbers = own.as_f64().zip(other.as_f64());
    let is_allowed_type =
        |kind: &Value| items(other).iter().any(|other| kind == other || (kind == "integer" && other == "number"));
    match keyword {
        "enum" => own.is_array() && items(own).iter().all(|value| items(other).contains(value)),
        "required" => items(other).iter().all(|name| items(own).contains(name)),
        "type" => !own.is_null() && items(own).iter().all(is_allowed_type),
        "items" | "additionalProperties" => is_narrower(own, other),
        "anyOf" => {
            own.is_array()
                && items(own).iter().all(|choice| items(other).iter().any(|other| is_narrower(choice, other)))
        }
        _ if UPPER_BOUNDS.contains(&keyword) => numbers.is_some_and(|(own, other)| own < other),
        _ if LOWER_BOUNDS.contains(&keyword) => numbers.is_some_and(|(own, other)| own > other),
        _ => false,
    }
}

fn are_properties_narrower(schema: &Value, other: &Value) -> bool {
    let (properties, others) = (&schema["properties"], &other["properties"]);
    let names = [properties, others].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    names.into_iter().all(|name| match (properties.get(name), others.get(name)) {
        (Some(own), Some(theirs)) => is_narrower(own, theirs),
        // A new optional key is narrower on paper, but it tells the model of something more that it can ask for.
        (Some(_), None) => {
            other.get("additionalProperties").is_none() && items(&schema["required"]).contains(&json!(name))
        }
        (None, _) => schema["additionalProperties"] == false && schema.get("patternProperties").is_none(),
    })
}

/// The schema, less what does not change the inputs that it allows.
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
