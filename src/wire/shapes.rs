//! Shapes that recur in requests. They rely on [`super::decode`] to be read as described.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};

use super::error::{ApiError, ApiResult};

/// Declares an enum whose variant is named by the object's `type`.
///
/// `#[serde(tag)]` buffers the object while reading, which loses the path of an error. So reading
/// goes through an untagged twin, which the decoder knows by its name.
macro_rules! tagged {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident $variants:tt) => {
        #[derive(Debug, Clone, PartialEq, schemars::JsonSchema)]
        $(#[$meta])*
        #[serde(tag = "type", rename_all = "snake_case")]
        $visibility enum $name $variants

        const _: () = {
            type Target = $name;

            #[derive(serde::Deserialize)]
            #[serde(remote = "Target", rename = "Tagged", rename_all = "snake_case")]
            enum Twin $variants

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    Twin::deserialize(deserializer)
                }
            }
        };
    };
}
pub(crate) use tagged;

/// A field that takes a string as shorthand for an object.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[schemars(untagged, inline)]
pub enum Shorthand<S, T> {
    Short(S),
    Full(T),
}

impl<S, T> Shorthand<S, T> {
    pub fn expand(self, full: impl FnOnce(S) -> T) -> T {
        match self {
            Self::Short(short) => full(short),
            Self::Full(value) => value,
        }
    }
}

/// A field of an update, where leaving it out and sending null differ.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Patch<T> {
    #[default]
    Keep,
    Clear,
    Set(T),
}

impl<T> Patch<T> {
    pub fn apply(self, current: &mut Option<T>) {
        match self {
            Self::Keep => {}
            Self::Clear => *current = None,
            Self::Set(value) => *current = Some(value),
        }
    }

    /// For a field that cannot be cleared.
    pub fn not_null(self, field: &str) -> ApiResult<Option<T>> {
        match self {
            Self::Keep => Ok(None),
            Self::Set(value) => Ok(Some(value)),
            Self::Clear => Err(ApiError::field(field, "cannot be null; omit the field instead")),
        }
    }

    /// The replacement, if there is one. Null stands for the empty value.
    pub fn replacement(self) -> Option<T>
    where
        T: Default,
    {
        match self {
            Self::Keep => None,
            Self::Clear => Some(T::default()),
            Self::Set(value) => Some(value),
        }
    }
}

impl<T> Patch<Vec<T>> {
    /// Whether it is null or an empty list.
    pub fn empties(&self) -> bool {
        match self {
            Self::Keep => false,
            Self::Clear => true,
            Self::Set(items) => items.is_empty(),
        }
    }
}

impl<T> From<Option<T>> for Patch<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Clear, Self::Set)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Option::deserialize(deserializer).map(Self::from)
    }
}

impl<T: JsonSchema> JsonSchema for Patch<T> {
    fn schema_name() -> Cow<'static, str> {
        Option::<T>::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Option::<T>::json_schema(generator)
    }
}

/// A write-only string. Only whether it was empty is kept, so nothing can show it later.
#[derive(Debug, Clone, PartialEq, JsonSchema)]
#[schemars(with = "String")]
pub struct Secret {
    pub is_empty: bool,
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|secret| Self { is_empty: secret.is_empty() })
    }
}

/// A body or a query string with no fields.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Nothing {}

/// One item, or a list of them.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(untagged, inline)]
pub enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> OneOrMany<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Many(several) => several,
        }
    }
}

/// Makes schemas refuse unknown fields, as the decoder does for every struct.
pub fn strict_schemas(settings: SchemaSettings) -> SchemaGenerator {
    let close = |schema: &mut Schema| {
        let has = |keyword: &str| schema.get(keyword).is_some();
        if has("properties") && !has("oneOf") && !has("anyOf") && !has("additionalProperties") {
            schema.insert("additionalProperties".into(), false.into());
        }
    };
    settings.with_transform(RecursiveTransform(close)).into_generator()
}
