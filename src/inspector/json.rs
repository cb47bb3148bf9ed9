//! JSON on its way to a person: with no secret, and not too large.

use std::hash::{DefaultHasher, Hash, Hasher};

use schemars::JsonSchema;
use serde::Serialize;

use crate::wire::json::{Json, RawJson, tree_of};
use crate::wire::redact::redact_for_a_person;

pub fn without_secrets<T: Serialize>(value: &T) -> Json<T> {
    let mut value = tree_of(value);
    redact_for_a_person(&mut value);
    Json::from_raw(RawJson::of(&value))
}

/// Lets a poll leave out what the page has.
pub fn version_of(value: &impl Serialize) -> u64 {
    let mut hasher = DefaultHasher::new();
    RawJson::of(value).text().hash(&mut hasher);
    hasher.finish()
}

#[derive(Serialize, JsonSchema)]
pub struct Bounded {
    /// Null if it is too large.
    json: Option<RawJson>,
    bytes: usize,
}

impl Bounded {
    /// It is whole or absent, because a cut could split a secret so that it is not recognised.
    pub fn of(json: &RawJson, most_bytes: usize) -> Self {
        let bytes = json.text().len();
        Self { json: (bytes <= most_bytes).then(|| json.clone()), bytes }
    }

    pub fn kept_bytes(&self) -> usize {
        if self.json.is_some() { self.bytes } else { 0 }
    }
}
