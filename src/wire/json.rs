//! JSON text: parsing within limits, and keeping what has been serialised.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::error::{ApiError, ApiResult};
use super::key_order;
use super::limits::{JSON_DEPTH, JSON_VALUES};

pub type Object = Map<String, Value>;

/// Most objects and events fit, so their buffer never has to grow.
const USUAL_BYTES: usize = 1024;
const SERIALISES: &str = "only a map whose keys are not strings can fail, and no wire type has one";

pub fn parse(text: &[u8]) -> ApiResult<Value> {
    check_shape(text)?;
    serde_json::from_slice(text)
        .map_err(|error| ApiError::invalid(format_args!("Failed to parse request body: {error}")))
}

/// Measures nesting and values on the text, before any memory is spent on them.
fn check_shape(text: &[u8]) -> ApiResult<()> {
    let mut depth = 0_usize;
    let mut values = 0_usize;
    let mut in_string = false;
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => {
                bytes.next();
            }
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            (b',', false) => values += 1,
            (b'[' | b'{', false) => {
                depth += 1;
                values += 1;
            }
            _ => continue,
        }
        if depth > JSON_DEPTH {
            return Err(ApiError::mock(400, format_args!("JSON may nest at most {JSON_DEPTH} levels deep")));
        }
        if values > JSON_VALUES {
            return Err(ApiError::mock(413, format_args!("JSON may hold at most {JSON_VALUES} values")));
        }
    }
    Ok(())
}

/// The fields of a value that serialises as an object.
pub fn object_of(value: &impl Serialize) -> Object {
    match tree_of(value) {
        Value::Object(fields) => fields,
        _ => unreachable!("it is called only with structs"),
    }
}

pub fn tree_of(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect(SERIALISES)
}

/// JSON that was serialised once and is shared from then on.
#[derive(Debug, Clone, PartialEq)]
pub struct RawJson(Arc<str>);

impl RawJson {
    pub fn of(value: &impl Serialize) -> Self {
        Self::of_text(&serialise(value))
    }

    /// With the keys of every object in alphabetical order. Observed: the service writes most objects so.
    pub fn sorted(value: &impl Serialize) -> Self {
        let text = key_order::sorted(&serialise(value));
        Self::of_text(&text)
    }

    /// The same object, sorted, with this field added or replaced. It must have a field already.
    pub fn with_field(&self, key: &str, value: &impl Serialize) -> Self {
        let unclosed = &self.text()[..self.text().len() - 1];
        let text = [unclosed.as_bytes(), b",\"", key.as_bytes(), b"\":", &serialise(value), b"}"].concat();
        Self::of_text(&key_order::sorted(&text))
    }

    /// The text must be JSON that the mock has written.
    pub fn of_text(text: &[u8]) -> Self {
        Self(str::from_utf8(text).expect("serde_json writes UTF-8").into())
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub fn value(&self) -> Value {
        self.parse()
    }

    /// `T` must fit what was serialised.
    pub fn parse<T: DeserializeOwned>(&self) -> T {
        let mut reader = serde_json::Deserializer::from_str(self.text());
        // Its parts were held to a depth when they came in, and our own objects add a few levels around them.
        reader.disable_recursion_limit();
        T::deserialize(&mut reader).expect("the mock wrote this JSON itself")
    }
}

fn serialise(value: &impl Serialize) -> Vec<u8> {
    let mut text = Vec::with_capacity(USUAL_BYTES);
    serde_json::to_writer(&mut text, value).expect(SERIALISES);
    text
}

impl AsRef<[u8]> for RawJson {
    fn as_ref(&self) -> &[u8] {
        self.text().as_bytes()
    }
}

/// A `RawValue` scans its text when it is made, so that is left until the JSON goes into other JSON.
impl Serialize for RawJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(self.text()).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl Default for RawJson {
    fn default() -> Self {
        Self::of(&Object::new())
    }
}

/// Free-form fields are objects. Kept as text, they take a fraction of the memory of a tree.
impl<'de> Deserialize<'de> for RawJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Object::deserialize(deserializer).map(|object| Self::of(&object))
    }
}

impl JsonSchema for RawJson {
    fn schema_name() -> Cow<'static, str> {
        "Object".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "object" })
    }
}

/// A `T` that has been serialised. The type gives a reply its schema.
///
/// Through `fn(T)`, the JSON of a view that borrows is also that of a view that does not.
pub struct Json<T>(RawJson, PhantomData<fn(T)>);

impl<T: Serialize> Json<T> {
    pub fn of(value: &T) -> Self {
        Self(RawJson::of(value), PhantomData)
    }

    pub fn sorted(value: &T) -> Self {
        Self(RawJson::sorted(value), PhantomData)
    }
}

impl<T> Json<T> {
    /// For JSON that has the shape of a `T`, and was written from another type.
    pub fn from_raw(raw: RawJson) -> Self {
        Self(raw, PhantomData)
    }

    pub fn into_raw(self) -> RawJson {
        self.0
    }
}

impl<T> Deref for Json<T> {
    type Target = RawJson;

    fn deref(&self) -> &RawJson {
        &self.0
    }
}

impl<T> Clone for Json<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> fmt::Debug for Json<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl<T> Serialize for Json<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<T: JsonSchema> JsonSchema for Json<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}
