//! The OpenAPI description, generated from the operations and their types.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::operation::{Access, Operation};
use super::reply::{Json, Output};
use crate::api::session::event::EVENT_TYPES;
use crate::wire::error::Envelope;
use crate::wire::shapes::strict_schemas;

const SCHEMAS: &str = "/components/schemas";

pub fn document() -> Value {
    // A type can differ between requests and responses, so each side has definitions of its own.
    let generator = |side: &str, mut settings: SchemaSettings| {
        settings.definitions_path = format!("{SCHEMAS}/{side}").into();
        strict_schemas(settings)
    };
    let mut requests = generator("Request", SchemaSettings::draft2020_12().for_deserialize());
    let mut responses = generator("Response", SchemaSettings::draft2020_12().for_serialize());
    let mut paths = json!({});
    for operation in super::operations().iter().filter(|operation| operation.access != Access::InspectorToken) {
        let mut described = (operation.input)(&mut requests);
        described["responses"] = json!({
            "200": { "description": "Success", "content": (operation.output)(&mut responses) },
            "default": { "description": "A refusal", "content": Json::<Envelope>::describe(&mut responses) },
        });
        let queries = described["parameters"].as_array().cloned().unwrap_or_default();
        described["parameters"] = fixed_parameters(operation).chain(queries).collect();
        described["summary"] = operation.summary.into();
        described["security"] =
            if operation.access == Access::Open { json!([]) } else { json!([{ "apiKey": [] }, { "bearer": [] }]) };
        paths[operation.path][operation.method.as_str().to_lowercase()] = described;
    }
    let sides = [("Request", requests), ("Response", responses)].into_iter();
    let schemas = sides.flat_map(|(side, mut generator)| {
        generator.take_definitions(true).into_iter().map(move |(name, schema)| (format!("{side}.{name}"), schema))
    });
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {
            "title": "agents-mock",
            "version": env!("CARGO_PKG_VERSION"),
            "description": env!("CARGO_PKG_DESCRIPTION"),
            "x-event-types": EVENT_TYPES.as_slice(),
        },
        "paths": paths,
        "components": {
            "schemas": schemas.collect::<Value>(),
            "securitySchemes": {
                "apiKey": { "type": "apiKey", "in": "header", "name": "x-api-key" },
                "bearer": { "type": "http", "scheme": "bearer" },
            },
        },
    });
    flatten_references(&mut document);
    document
}

/// OpenAPI has one level of schemas, so `Request/Name` becomes `Request.Name`.
fn flatten_references(value: &mut Value) {
    match value {
        Value::String(text) if text.starts_with(&format!("#{SCHEMAS}/")) => {
            *text = text.rsplit_once('/').map(|(side, name)| format!("{side}.{name}")).unwrap_or_default();
        }
        Value::Array(items) => items.iter_mut().for_each(flatten_references),
        Value::Object(fields) => fields.values_mut().for_each(flatten_references),
        _ => {}
    }
}

/// The ids in the path, and the headers that the API's routes need.
fn fixed_parameters(operation: &Operation) -> impl Iterator<Item = Value> {
    let ids = operation.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let ids = ids.map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }));
    let needs_beta = !["/v1/files", "/v1/environments"].iter().any(|section| operation.path.starts_with(section));
    let headers =
        [("anthropic-version", "2026-10-21", true), ("anthropic-beta", "managed-agents-2026-04-01", needs_beta)];
    let headers = headers.into_iter().filter(|_| operation.path.starts_with("/v1/")).map(|(name, example, required)| {
        json!({ "name": name, "in": "header", "required": required, "schema": { "type": "string" }, "example": example })
    });
    ids.chain(headers)
}
