//! A serde deserializer over parsed JSON.

use serde::de;
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Error as _, Visitor};
use serde_json::Value;

use super::error::{DecodeError, Problem, Segment, sorted};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::Object;

pub fn decode<T: DeserializeOwned>(value: &Value) -> ApiResult<T> {
    T::deserialize(Reader { value, from_query: false, skips_type_key: false }).map_err(ApiError::from)
}

/// Reads a query string. A list repeats its key, and older SDKs add `beta=true`.
pub fn decode_query<T: DeserializeOwned>(query: &str) -> ApiResult<T> {
    read_query(query).map_err(ApiError::from)
}

/// The same, but the refusal of an unknown key lists the valid ones.
pub fn decode_listing_query<T: DeserializeOwned>(query: &str) -> ApiResult<T> {
    read_query(query).map_err(DecodeError::with_valid_parameters)
}

fn read_query<T: DeserializeOwned>(query: &str) -> Result<T, DecodeError> {
    let mut fields = Object::new();
    for (key, text) in form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| key != "beta") {
        let field = fields.entry(key).or_insert(Value::Null);
        match field {
            Value::Null => *field = text.into(),
            Value::Array(items) => items.push(text.into()),
            first => *first = Value::Array(vec![first.take(), text.into()]),
        }
    }
    T::deserialize(Reader { value: &Value::Object(fields), from_query: true, skips_type_key: false })
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    value: &'a Value,
    /// Every scalar is text, and a list of one looks like a scalar.
    from_query: bool,
    /// The `type` key has picked the variant and is not one of its fields.
    skips_type_key: bool,
}

impl<'a> Reader<'a> {
    fn child(self, value: &'a Value) -> Self {
        Self { value, skips_type_key: false, ..self }
    }

    fn entries(self) -> Result<impl Iterator<Item = (&'a String, &'a Value)>, DecodeError> {
        let fields = match self.value {
            Value::Object(fields) => Some(fields),
            Value::Null => None,
            _ => return Err(Problem::WrongType("an object".into()).into()),
        };
        Ok(fields.into_iter().flatten().filter(move |(key, _)| !(self.skips_type_key && *key == "type")))
    }

    fn refuse_unknown(self, accepted: &'static [&'static str]) -> Result<(), DecodeError> {
        match self.entries()?.find(|(key, _)| !accepted.contains(&key.as_str())) {
            Some((key, _)) => Err(DecodeError::unknown_field(key, accepted)),
            None => Ok(()),
        }
    }

    /// A number or a boolean, which a query string spells as text.
    fn scalar<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        if self.from_query
            && let Value::String(text) = self.value
            && let Ok(parsed) = text.parse::<Value>()
        {
            return de::Deserializer::deserialize_any(self.child(&parsed), visitor);
        }
        de::Deserializer::deserialize_any(self, visitor)
    }
}

macro_rules! scalars {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
            self.scalar(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(value), _) => visitor.visit_u64(value),
                (_, Some(value)) => visitor.visit_i64(value),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => visitor.visit_str(text),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Object(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        let items = match self.value {
            Value::Array(items) => items.as_slice(),
            Value::Null => &[],
            single if self.from_query => std::slice::from_ref(single),
            _ => return Err(Problem::WrongType("a list".into()).into()),
        };
        visitor.visit_seq(Items { reader: self, items: items.iter().enumerate() })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_map(Entries { reader: self, entries: self.entries()?, current: ("", &Value::Null) })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        self.refuse_unknown(fields)?;
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        let (variant, reader) = match (name, self.value) {
            ("Shorthand", Value::String(_)) => ("Short", self),
            ("Shorthand", Value::Object(_)) => ("Full", self),
            ("Shorthand", _) => return Err(Problem::WrongType("a string or an object".into()).into()),
            ("OneOrMany", Value::Array(_)) => ("Many", self),
            ("OneOrMany", _) => ("One", self),
            ("Tagged", Value::Object(fields)) => (tag(fields, variants)?, Self { skips_type_key: true, ..self }),
            ("Tagged", _) => {
                let expected = format!("an object whose type is one of {}", sorted(variants));
                return Err(Problem::WrongType(expected).into());
            }
            (_, Value::String(text)) => (text.as_str(), self.child(&Value::Null)),
            _ => return Err(Problem::WrongType(format!("one of {}", sorted(variants))).into()),
        };
        visitor.visit_enum(Variant { name: variant, reader })
    }

    scalars!(deserialize_bool deserialize_i32 deserialize_i64 deserialize_u16 deserialize_u32 deserialize_u64);

    serde::forward_to_deserialize_any! {
        i8 i16 u8 f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

fn tag<'a>(fields: &'a Object, accepted: &'static [&'static str]) -> Result<&'a str, DecodeError> {
    let problem = match fields.get("type") {
        Some(Value::String(tag)) if accepted.contains(&tag.as_str()) => return Ok(tag),
        Some(Value::String(tag)) => Problem::UnknownTag(tag.clone(), accepted),
        Some(_) => Problem::WrongType(format!("one of {}", sorted(accepted))),
        None => Problem::Missing,
    };
    Err(DecodeError::from(problem).within(Segment::Key("type".into())))
}

struct Items<'a> {
    reader: Reader<'a>,
    items: std::iter::Enumerate<std::slice::Iter<'a, Value>>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = DecodeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DecodeError> {
        let Some((index, item)) = self.items.next() else { return Ok(None) };
        seed.deserialize(self.reader.child(item)).map(Some).map_err(|error| error.within(Segment::Index(index)))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.items.len())
    }
}

struct Entries<'a, I> {
    reader: Reader<'a>,
    entries: I,
    current: (&'a str, &'a Value),
}

impl<'de, 'a, I: Iterator<Item = (&'a String, &'a Value)>> de::MapAccess<'de> for Entries<'a, I> {
    type Error = DecodeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DecodeError> {
        let Some((key, value)) = self.entries.next() else { return Ok(None) };
        self.current = (key, value);
        seed.deserialize(StrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, DecodeError> {
        let (key, value) = self.current;
        seed.deserialize(self.reader.child(value)).map_err(|error| error.within(Segment::Key(key.into())))
    }
}

struct Variant<'a> {
    name: &'a str,
    reader: Reader<'a>,
}

impl<'de, 'a> de::EnumAccess<'de> for Variant<'a> {
    type Error = DecodeError;
    type Variant = Reader<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Reader<'a>), DecodeError> {
        Ok((seed.deserialize(StrDeserializer::<DecodeError>::new(self.name))?, self.reader))
    }
}

impl<'de> de::VariantAccess<'de> for Reader<'_> {
    type Error = DecodeError;

    fn unit_variant(self) -> Result<(), DecodeError> {
        self.refuse_unknown(&[])
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, DecodeError> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, DecodeError> {
        de::Deserializer::deserialize_seq(self, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        de::Deserializer::deserialize_struct(self, "", fields, visitor)
    }
}
