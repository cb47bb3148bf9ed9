use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{SchemaValidator, custom_input, input_for_a_prompt};

#[test]
fn input_fits_each_keyword_of_a_schema() {
    let line = json!({ "type": "object", "required": ["id"], "properties": { "id": { "type": "integer" } } });
    for (property, value) in [
        (json!({ "type": "string", "minLength": 9 }), json!("exampleex")),
        (json!({ "type": "string", "maxLength": 2 }), json!("ex")),
        (json!({ "type": "string", "pattern": r"^ORD-\d{3,}$", "minLength": 8 }), json!("ORD-1111")),
        (json!({ "type": "string", "format": "date" }), json!("2026-01-15")),
        (json!({ "type": "integer", "exclusiveMinimum": 10, "multipleOf": 5 }), json!(15)),
        (json!({ "type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1 }), json!(0.5)),
        (json!({ "type": "integer", "maximum": -3 }), json!(-3)),
        (json!({ "type": ["null", "boolean"] }), json!(false)),
        (json!({ "enum": ["eur", "usd"], "default": null }), json!("eur")),
        (json!({ "type": "string", "examples": ["A-1"] }), json!("A-1")),
        (json!({ "type": "array", "minItems": 2, "items": line }), json!([{ "id": 1 }, { "id": 1 }])),
        (json!({ "anyOf": [{ "type": "integer", "minimum": 2, "maximum": 1 }, { "type": "null" }] }), json!(null)),
        (json!({ "allOf": [line, { "required": ["note"] }] }), json!({ "id": 1, "note": "example" })),
    ] {
        let schema = json!({ "type": "object", "required": ["a"], "properties": { "a": property } });
        assert_eq!(custom_input(&schema, &Value::Null), Some(json!({ "a": value })), "{property}");
    }
}

#[test]
fn values_come_from_the_prompt_where_they_fit() {
    let schema = json!({ "type": "object", "required": ["orderNumber", "amount", "reason", "count"], "properties": {
        "orderNumber": { "type": "string", "examples": ["Z-1"] },
        "amount": { "type": "number", "maximum": 100 },
        "reason": { "enum": ["late", "damaged"] },
        "count": { "type": "integer", "maximum": 5, "default": 2 },
        "contact": { "type": "string", "format": "email" },
        "note": { "type": "string" },
    } });
    let prompt = "Refund $12.50 of order number #A-1042, count 70. It came damaged; tell kim@example.org.";
    let wanted = json!({ "orderNumber": "A-1042", "amount": 12.5, "reason": "damaged", "count": 2, "contact": "kim@example.org" });
    assert_eq!(input_for_a_prompt(&schema, prompt), Some(wanted));
    let plain = json!({ "orderNumber": "Z-1", "amount": 1, "reason": "late", "count": 2 });
    assert_eq!(input_for_a_prompt(&schema, "Hello"), Some(plain));
}

#[test]
fn a_schema_that_would_take_for_ever_to_check_is_given_up() {
    let twice = |next: usize| json!({ "allOf": [{ "$ref": format!("#/$defs/{next}") }, { "$ref": format!("#/$defs/{next}") }] });
    let mut steps: serde_json::Map<_, _> = (0..60).map(|step| (step.to_string(), twice(step + 1))).collect();
    steps.insert("60".into(), json!({}));
    let nested = (0..40).fold(json!({}), |inner, _| json!({ "allOf": [inner], "unevaluatedProperties": false }));
    for schema in [json!({ "$ref": "#/$defs/0", "$defs": steps }), json!({ "anyOf": [{ "$ref": "#" }] }), nested] {
        assert_eq!(custom_input(&schema, &Value::Null), None);
        assert_eq!(SchemaValidator::new(&schema).and_then(|schema| schema.problem_with(&json!({}))), None);
    }
}

/// Each can be met, by the way it is made.
fn plain_schema() -> impl Strategy<Value = Value> {
    let formats = ["date", "date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"];
    let patterns =
        [r"^[A-Z]{2}-\d{4,}$", r"^(cus|ord)_[a-z0-9]+$", r"\w+@\w+", r"^(?=.*\d)(?!a)[a-z0-9]{3,6}$", "^[^ ]+$"];
    prop_oneof![
        (0..20, 2..20)
            .prop_map(|(least, more)| json!({ "type": "string", "minLength": least, "maxLength": least + more })),
        prop::sample::select(formats.to_vec()).prop_map(|format| json!({ "type": "string", "format": format })),
        prop::sample::select(patterns.to_vec()).prop_map(|pattern| json!({ "type": "string", "pattern": pattern })),
        (-500..500, 1..9).prop_map(|(low, unit)| {
            json!({ "type": "integer", "exclusiveMinimum": low, "maximum": low + 4 * unit, "multipleOf": unit })
        }),
        (-9.0..9.0)
            .prop_map(|low: f64| json!({ "type": "number", "exclusiveMinimum": low, "exclusiveMaximum": low + 0.01 })),
        Just(json!({ "enum": ["a", 2, null] })),
        Just(json!({ "type": ["string", "null"], "minLength": 3, "default": "x", "examples": [7] })),
        Just(json!({ "type": "string", "not": { "const": "example" } })),
    ]
}

fn any_schema() -> impl Strategy<Value = Value> {
    let unique = (plain_schema(), 0..3)
        .prop_map(|(items, least)| json!({ "type": "array", "items": items, "minItems": least, "uniqueItems": true }));
    let leaves = prop_oneof![4 => plain_schema(), 1 => unique];
    leaves.prop_recursive(3, 16, 3, |inner| {
        let tagged = |tag: &str, value: Value| {
            json!({ "type": "object", "properties": { "kind": { "const": tag }, "value": value }, "required": ["kind", "value"] })
        };
        prop_oneof![
            (inner.clone(), 0..3).prop_map(|(items, least)| json!({ "type": "array", "items": items, "minItems": least })),
            (inner.clone(), inner.clone()).prop_map(|(one, other)| {
                json!({ "type": "array", "prefixItems": [one, other], "minItems": 2, "items": false })
            }),
            (inner.clone(), inner.clone()).prop_map(|(one, other)| {
                json!({ "type": "object", "properties": { "a": one, "b": other }, "required": ["a"], "additionalProperties": false })
            }),
            inner.clone().prop_map(|values| json!({ "type": "object", "additionalProperties": values, "minProperties": 2 })),
            inner.clone().prop_map(|one| json!({ "anyOf": [one, { "type": "null" }], "default": null })),
            (inner.clone(), inner.clone()).prop_map(move |(one, other)| json!({ "oneOf": [tagged("x", one), tagged("y", other)] })),
            inner.prop_map(move |one| json!({ "allOf": [tagged("x", one), { "required": ["extra"] }] })),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_schema_that_can_be_met_gets_valid_input(order in any_schema(), other in any_schema(), prompt in "(order |[A-Z]-?[0-9]{1,4} |\"|é){0,6}") {
        let properties = json!({ "order": order, "other": other });
        let schema = json!({ "type": "object", "required": ["order", "other"], "properties": properties });
        let input = input_for_a_prompt(&schema, &prompt);
        let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
        prop_assert!(input.as_ref().is_some_and(|input| validator.is_valid(input)), "{input:?} for {schema}");
    }
}
