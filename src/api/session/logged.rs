//! Events as a client reads them, from a list or a stream.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::{Value, json};

use super::client_event::ClientEvent;
use super::content::TextBlock;
use super::event::{Event, PreviewKind};
use super::event_type::EventType;
use crate::wire::id::Id;
use crate::wire::json::Object;
use crate::wire::time::Timestamp;

/// An [`Event`], a [`ClientEvent`] or a test's raw event, with the fields that the log adds.
#[derive(Serialize)]
pub struct SessionEvent(pub Object);

impl JsonSchema for SessionEvent {
    fn schema_name() -> Cow<'static, str> {
        "SessionEvent".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let id = generator.subschema_for::<Id>().to_value();
        let time = generator.subschema_for::<Timestamp>().to_value();
        let mut events = Vec::new();
        for mut event in variants::<Event>(generator) {
            add_required(&mut event, "processed_at", &time);
            events.push(event);
        }
        for mut event in variants::<ClientEvent>(generator) {
            // It is absent while the event is queued.
            event["properties"]["processed_at"] = time.clone();
            if event["properties"]["type"]["const"] == "user.define_outcome" {
                add_required(&mut event, "outcome_id", &id);
            }
            events.push(event);
        }
        for event in &mut events {
            add_required(event, "id", &id);
            event["title"] = event["properties"]["type"]["const"].clone();
        }
        events.push(json!({
            "title": "An event of another type, which a test has written with emit",
            "type": "object",
            "required": ["type"],
            "properties": { "type": { "type": "string", "not": { "enum": Vec::from_iter(EventType::names()) } } },
            "additionalProperties": true,
        }));
        json_schema!({ "oneOf": events })
    }
}

fn variants<T: JsonSchema>(generator: &mut SchemaGenerator) -> Vec<Value> {
    match T::json_schema(generator).remove("oneOf") {
        Some(Value::Array(variants)) => variants,
        _ => Vec::new(),
    }
}

fn add_required(event: &mut Value, field: &str, schema: &Value) {
    event["properties"][field] = schema.clone();
    if let Some(required) = event["required"].as_array_mut() {
        required.push(field.into());
    }
}

/// What a stream that asked for previews gets ahead of an event.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Preview {
    EventStart { event: PreviewedEvent },
    EventDelta { delta: Delta, event_id: Id },
}

#[derive(Serialize, JsonSchema)]
pub struct PreviewedEvent {
    pub id: Id,
    #[serde(rename = "type")]
    pub kind: PreviewKind,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Delta {
    ContentDelta { content: TextBlock, index: u32 },
}

/// Describes the `data` of one frame of a stream.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum StreamEvent {
    Event(SessionEvent),
    Preview(Preview),
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_event_type_is_that_of_one_event() {
        let generator = &mut SchemaGenerator::default();
        let events = [variants::<Event>(generator), variants::<ClientEvent>(generator)].concat();
        let written = events.iter().map(|event| event["properties"]["type"]["const"].as_str().unwrap());
        assert_eq!(BTreeSet::from_iter(written), BTreeSet::from_iter(EventType::names()));
    }
}
