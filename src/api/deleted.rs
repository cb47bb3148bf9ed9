//! The answer to a delete.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::record::Resource;
use crate::wire::id::Id;
use crate::wire::json::Object;

pub struct Deleted<T>(Id, PhantomData<T>);

impl<T: Resource> Deleted<T> {
    pub fn new(id: Id) -> Self {
        Self(id, PhantomData)
    }

    fn kind() -> String {
        format!("{}_deleted", T::TYPE)
    }

    /// The keys that hold the id.
    fn id_keys() -> Vec<String> {
        if T::REPEATS_ID_WHEN_DELETED { vec!["id".into(), format!("{}_id", T::TYPE)] } else { vec!["id".into()] }
    }
}

impl<T: Resource> Serialize for Deleted<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = BTreeMap::from([("type".to_owned(), Self::kind())]);
        for key in Self::id_keys() {
            fields.insert(key, self.0.to_string());
        }
        fields.serialize(serializer)
    }
}

impl<T: Resource> JsonSchema for Deleted<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Deleted{}", T::NOUN.replace(' ', "_")).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut properties = Object::new();
        properties.insert("type".into(), json!({ "type": "string", "const": Self::kind() }));
        for key in Self::id_keys() {
            properties.insert(key, generator.subschema_for::<Id>().to_value());
        }
        let required: Vec<&String> = properties.keys().collect();
        json_schema!({ "type": "object", "required": required, "properties": properties })
    }
}
