//! The OpenAPI description, generated from the operations and their types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::{Value, json};

use super::gates::LATEST_VERSION;
use super::handling::{Authorization, Beta, MANAGED_AGENTS_BETA, Surface};
use super::operation::Operation;
use super::reply::IntoReply;
use super::request::param_name;
use crate::api::session::event_type::EventType;
use crate::wire::error::Envelope;
use crate::wire::json::{Json, Object};
use crate::wire::shapes::strict_schemas;

const SCHEMAS: &str = "/components/schemas";
/// A type can differ between requests and responses, so each side has definitions of its own.
const REQUEST_SIDE: &str = "Request";
const RESPONSE_SIDE: &str = "Response";

/// An OpenAPI 3.1 document.
#[derive(Serialize, JsonSchema)]
pub struct Description {
    components: Value,
    info: Value,
    openapi: &'static str,
    paths: Value,
}

pub fn describe(operations: &[Operation]) -> Description {
    let mut requests = generator(REQUEST_SIDE, SchemaSettings::draft2020_12().for_deserialize());
    let mut responses = generator(RESPONSE_SIDE, SchemaSettings::draft2020_12().for_serialize());
    let mut paths = json!({});
    for operation in operations {
        if operation.handling.authorization != Authorization::InspectorToken {
            let method = operation.method.as_str().to_lowercase();
            paths[operation.path][method] = describe_operation(operation, &mut requests, &mut responses);
        }
    }
    let mut schemas = Object::new();
    for (side, mut generator) in [(REQUEST_SIDE, requests), (RESPONSE_SIDE, responses)] {
        for (name, schema) in generator.take_definitions(true) {
            schemas.insert(format!("{side}.{name}"), schema);
        }
    }
    let mut components = json!({
        "schemas": schemas,
        "securitySchemes": {
            "apiKey": { "type": "apiKey", "in": "header", "name": "x-api-key" },
            "bearer": { "type": "http", "scheme": "bearer" },
        },
    });
    flatten_references(&mut paths);
    flatten_references(&mut components);
    let info = json!({
        "title": "agents-mock",
        "version": env!("CARGO_PKG_VERSION"),
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "x-event-types": Vec::from_iter(EventType::names()),
    });
    Description { components, info, openapi: "3.1.0", paths }
}

/// For a response that shows a `T` as it was posted. Some operation must take one.
pub fn as_posted<T: JsonSchema>() -> Schema {
    json_schema!({ "$ref": format!("#{SCHEMAS}/{REQUEST_SIDE}/{}", T::schema_name()) })
}

fn generator(side: &str, mut settings: SchemaSettings) -> SchemaGenerator {
    settings.definitions_path = format!("{SCHEMAS}/{side}").into();
    strict_schemas(settings)
}

fn describe_operation(operation: &Operation, requests: &mut SchemaGenerator, responses: &mut SchemaGenerator) -> Value {
    let mut described = (operation.describe_input)(requests);
    let mut parameters = path_and_header_parameters(operation);
    parameters.extend(described["parameters"].as_array().cloned().unwrap_or_default());
    described["parameters"] = parameters.into();
    described["responses"] = json!({
        "200": { "description": "Success", "content": (operation.describe_output)(responses) },
        "default": { "description": "A refusal", "content": Json::<Envelope>::describe(responses) },
    });
    described["summary"] = operation.summary.into();
    let needs_key = operation.handling.authorization.needs_key();
    described["security"] = if needs_key { json!([{ "apiKey": [] }, { "bearer": [] }]) } else { json!([]) };
    described
}

fn path_and_header_parameters(operation: &Operation) -> Vec<Value> {
    let text = json!({ "type": "string" });
    let in_path = |name| json!({ "name": name, "in": "path", "required": true, "schema": text });
    let mut parameters: Vec<Value> = operation.path.split('/').filter_map(param_name).map(in_path).collect();
    if operation.handling.surface == Surface::Api {
        let header = |name, example, required| json!({ "name": name, "in": "header", "required": required, "schema": text, "example": example });
        let (beta, needs_beta) = match operation.handling.beta {
            Beta::Required { name, .. } | Beta::InsteadOfManagedAgents(name) => (name, true),
            Beta::CheckedIfSent | Beta::Ignored => (MANAGED_AGENTS_BETA, false),
        };
        parameters.push(header("anthropic-version", LATEST_VERSION, true));
        parameters.push(header("anthropic-beta", beta, needs_beta));
    }
    parameters
}

/// OpenAPI has one level of schemas, so `Request/Name` becomes `Request.Name`.
fn flatten_references(value: &mut Value) {
    match value {
        Value::String(text) if text.starts_with(&format!("#{SCHEMAS}/")) => {
            *text = text.rsplit_once('/').map(|(side, name)| format!("{side}.{name}")).unwrap_or_default();
        }
        Value::Array(items) => {
            for item in items {
                flatten_references(item);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                flatten_references(field);
            }
        }
        _ => {}
    }
}
