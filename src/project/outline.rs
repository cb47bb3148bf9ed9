//! The keys of a document: their lines, and those that come twice.

use std::collections::HashSet;
use std::fmt;

use serde::de;
use serde::de::{Deserialize, Deserializer, Visitor};
use serde_saphyr::Spanned;

use crate::wire::yaml;

/// A value, with what it holds.
#[derive(Debug, Default)]
pub struct Outline {
    line: u64,
    fields: Vec<(String, Outline)>,
    /// `None` unless it is a list.
    items: Option<Vec<Outline>>,
}

impl Outline {
    /// Of the value that [`yaml::parse`] gives.
    pub fn of(text: &str) -> Self {
        let mut documents: Vec<Self> = yaml::documents(text).unwrap_or_default().into_iter().map(placed).collect();
        if documents.len() <= 1 {
            return documents.pop().unwrap_or_default();
        }
        let spliced = |mut document: Self| document.items.take().unwrap_or_else(|| vec![document]);
        Self { items: Some(documents.into_iter().flat_map(spliced).collect()), ..Self::default() }
    }

    /// The service's paths name variants and missing fields too. Segments that the file lacks are skipped.
    pub fn line_of(&self, field: &str) -> u64 {
        segments(field).fold(self, |outline, segment| outline.child(segment).unwrap_or(outline)).line.max(1)
    }

    fn child(&self, segment: &str) -> Option<&Self> {
        match &self.items {
            Some(items) => items.get(segment.parse::<usize>().ok()?),
            None => self.fields.iter().find(|(key, _)| key == segment).map(|(_, child)| child),
        }
    }
}

pub fn segments(field: &str) -> impl Iterator<Item = &str> {
    field.split(['.', '[', ']']).filter(|segment| !segment.is_empty())
}

fn placed(outline: Spanned<Outline>) -> Outline {
    Outline { line: outline.referenced.line(), ..outline.value }
}

macro_rules! leaves {
    ($($method:ident($($kind:ty)?))*) => {$(
        fn $method<E>(self $(, _: $kind)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            items.push(placed(item));
        }
        Ok(Self { items: Some(items), ..self })
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<Spanned<String>, Self>()? {
            self.fields.push((key.value, Self { line: key.referenced.line(), ..value }));
        }
        Ok(self)
    }

    leaves!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) visit_unit() visit_none());
}

/// Reading JSON as this fails at a key that comes twice. As a `Value`, the second would win in silence.
pub struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        while list.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::new();
        while let Some(key) = entries.next_key::<String>()? {
            if let Some(key) = keys.replace(key) {
                return Err(de::Error::custom(yaml::repeated_key(&key)));
            }
            entries.next_value::<Self>()?;
        }
        Ok(self)
    }

    leaves!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) visit_unit());
}
