//! A file's request, set against the service's copy of its resource.

use serde_json::Value;

use crate::wire::diagnostic::Sentence;

/// Whether `ant` sees a difference. The service fills in defaults, so keys that only its copy has are none.
pub fn would_send(request: &Value, stored: &Value, cleared: &[&str]) -> bool {
    let is_cleared = |field: &&str| request.get(field).is_none() && !is_empty(&stored[*field]);
    let mut metadata = stored["metadata"].as_object().into_iter().flatten();
    let differs = |(field, wanted): (&String, &Value)| match (field.as_str(), wanted) {
        ("model", Value::String(_)) => *wanted != stored["model"]["id"],
        _ => !is_subset(wanted, &stored[field]),
    };
    cleared.iter().any(is_cleared)
        || metadata.any(|(key, _)| request["metadata"].get(key).is_none())
        || request.as_object().into_iter().flatten().any(differs)
}

fn is_subset(wanted: &Value, stored: &Value) -> bool {
    match (wanted, stored) {
        _ if is_empty(wanted) && is_empty(stored) => true,
        (Value::Object(fields), Value::Object(_)) => fields.iter().all(|(key, field)| is_subset(field, &stored[key])),
        (Value::Array(items), Value::Array(others)) => {
            items.len() == others.len() && items.iter().zip(others).all(|(item, other)| is_subset(item, other))
        }
        _ => wanted == stored,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// What a file has to spell out, for the service to hold `meant` in place of `held`. Both have every default filled in.
pub fn remedy(request: &Value, held: &Value, meant: &Value) -> Option<Sentence> {
    let mut differences = Vec::new();
    find_differences("", request, held, meant, &mut differences);
    // A key that is deleted from a schema has no value that could be written in its place.
    if differences.iter().any(|difference| difference.contains(".input_schema")) {
        return Some(remedy_of_any_edit());
    }
    let words = ". Deleting a setting does not reset it, so write {}";
    (!differences.is_empty()).then(|| Sentence::new(words, [&differences.join(" and ")]))
}

pub fn remedy_of_any_edit() -> Sentence {
    Sentence::new(". An edit that only deletes keys is not sent, so change the description too", [])
}

/// `written` is what the file has at `path`. An object that it lacks is given whole, since that may need a `type`.
fn find_differences(path: &str, written: &Value, held: &Value, meant: &Value, found: &mut Vec<String>) {
    let below =
        |name: &dyn std::fmt::Display| if path.is_empty() { name.to_string() } else { format!("{path}.{name}") };
    match (held, meant) {
        _ if held == meant || path.ends_with(".version") => {}
        (Value::Object(fields), Value::Object(others)) if held["type"] == meant["type"] && written.is_object() => {
            for key in fields.keys().chain(others.keys().filter(|key| !fields.contains_key(*key))) {
                find_differences(&below(key), &written[key], &held[key], &meant[key], found);
            }
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            for (index, (item, other)) in items.iter().zip(others).enumerate() {
                find_differences(&below(&index), &written[index], item, other, found);
            }
        }
        _ => found.push(format!("{path}: {meant}")),
    }
}
