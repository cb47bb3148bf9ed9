//! What `diff` says of a custom tool's schema, against a validator.

use serde_json::{Value, json};

use super::{diff, load};
use crate::wire::diagnostic::Severity;

fn is_looser(old: &Value, new: &Value) -> bool {
    let project = |schema: &Value| {
        let tool = json!({"type": "custom", "name": "pay", "description": "Pays", "input_schema": schema});
        load(&[("agents/a.json".into(), json!({"model": "claude-opus-5-5", "tools": [tool]}).to_string())])
    };
    diff(&project(old), &project(new)).iter().any(|diagnostic| diagnostic.severity == Severity::Looser)
}

fn of_one_key(schema: &Value) -> Value {
    json!({"type": "object", "properties": {"a": schema}})
}

#[test]
fn a_schema_that_only_gets_narrower_is_not_looser() {
    let wide_and_narrow = json!([
        [{"maximum": 10}, {"maximum": 5}],
        [{"type": "number"}, {"type": "integer", "minimum": 0}],
        [{"enum": [1, 2]}, {"enum": [2]}],
        [{"type": ["string", "null"]}, {"type": "string", "maxLength": 3, "pattern": "^x"}],
        [{"items": {"maximum": 10}}, {"items": {"maximum": 5}, "maxItems": 1}],
        [{"anyOf": [{"maximum": 10}, {"type": "null"}]}, {"anyOf": [{"maximum": 5}]}],
        [{"properties": {"b": {}}}, {"properties": {"b": {}}, "required": ["b"], "additionalProperties": false}],
        [{}, {"properties": {"b": {"type": "string"}}, "required": ["b"]}],
    ]);
    for pair in wide_and_narrow.as_array().unwrap() {
        let (wide, narrow) = (of_one_key(&pair[0]), of_one_key(&pair[1]));
        assert!(!is_looser(&wide, &narrow) && is_looser(&narrow, &wide), "{pair}");
    }
}

#[test]
fn a_schema_that_takes_a_new_input_is_always_looser() {
    let parts = json!([
        {}, {"maximum": 5}, {"maximum": 10}, {"exclusiveMaximum": 5}, {"minimum": 5}, {"type": "integer"},
        {"type": "number"}, {"enum": [1, 7]}, {"enum": [1]}, {"const": 7}, {"not": {"maximum": 5}},
        {"not": {"maximum": 10}}, {"oneOf": [{"maximum": 5}, {"maximum": 10}]}, {"oneOf": [{"maximum": 0}, {"maximum": 10}]},
        {"anyOf": [{"maximum": 5}, {"minimum": 10}]}, {"anyOf": [{"maximum": 5}]}, {"items": {"maximum": 5}},
        {"items": false}, {"items": false, "prefixItems": [{}]}, {"unevaluatedItems": false},
        {"unevaluatedItems": false, "items": {"maximum": 5}}, {"required": ["b"]}, {"additionalProperties": false},
        {"additionalProperties": false, "properties": {"b": {}}, "required": ["b"]}, {"properties": {"b": {"maximum": 5}}},
        {"additionalProperties": false, "patternProperties": {"b": {}}}, {"patternProperties": {"b": {}}, "properties": {"b": {"maximum": 5}}},
    ]);
    let values = json!([1, 5, 7, 7.5, 12, "x", null, [], [1], [7], {}, {"b": 1}, {"b": 7}, {"c": 1}]);
    let schemas: Vec<Value> = parts.as_array().unwrap().iter().map(of_one_key).collect();
    let taken_by = |schema| {
        let validator = jsonschema::validator_for(schema).unwrap();
        values.as_array().unwrap().iter().map(|value| validator.is_valid(&json!({ "a": value }))).collect::<Vec<_>>()
    };
    let schemas: Vec<_> = schemas.iter().map(|schema| (schema, taken_by(schema))).collect();
    for (old, taken_before) in &schemas {
        for (new, taken) in &schemas {
            let takes_more = taken.iter().zip(taken_before).any(|(now, before)| now > before);
            assert!(!takes_more || is_looser(old, new), "{old} to {new}");
        }
    }
}
