//! The OpenAPI description is whole. `tests/python/test_openapi.py` holds real responses to it.

mod support;

use agents_mock::MockServer;
use serde_json::Value;
use support::Client;

async fn description() -> Value {
    let server = MockServer::start().unwrap();
    Client::new(server.url(), "auto").await.get("/_mock/openapi.json").await
}

fn resolve<'a>(description: &'a Value, schema: &'a Value) -> &'a Value {
    let Some(reference) = schema["$ref"].as_str() else { return schema };
    let target = description.pointer(&reference[1..]).unwrap_or_else(|| panic!("{reference} leads nowhere"));
    resolve(description, target)
}

/// Whether the schema says what its value is, and so does the `data` of a list.
fn is_specific(description: &Value, schema: &Value) -> bool {
    let schema = resolve(description, schema);
    if let Some(variants) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        return variants.iter().all(|variant| is_specific(description, variant));
    }
    if let Some(items) = schema.pointer("/properties/data/items") {
        return is_specific(description, items);
    }
    schema["properties"].is_object() || schema["type"] == "string" || schema["type"] == "null"
}

#[tokio::test]
async fn every_response_has_a_schema() {
    let description = description().await;
    for (path, methods) in description["paths"].as_object().unwrap() {
        // These answer with an object that has no fields.
        let is_empty = ["/_mock/reset", "/_mock/checkpoint"].contains(&path.as_str());
        for (method, operation) in methods.as_object().unwrap().iter().filter(|_| !is_empty) {
            let content = operation["responses"]["200"]["content"].as_object().unwrap();
            assert!(!content.is_empty());
            for (kind, media) in content {
                assert!(is_specific(&description, &media["schema"]), "{method} {path} {kind}: {media}");
            }
        }
    }
}

#[tokio::test]
async fn every_type_of_event_has_one_schema() {
    let description = description().await;
    let events = description["components"]["schemas"]["Response.SessionEvent"]["oneOf"].as_array().unwrap();
    let mut described: Vec<&str> =
        events.iter().filter_map(|event| event["properties"]["type"]["const"].as_str()).collect();
    let mut written: Vec<&str> =
        description["info"]["x-event-types"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    described.sort_unstable();
    written.sort_unstable();
    assert_eq!(described, written);
    assert!(described.contains(&"agent.tool_use"));
}
