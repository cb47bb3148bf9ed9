//! The id of a fixture: the one in its file, or one derived from the file's name.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::discover::stem;
use super::fixtures::Fixture;
use crate::api::record::Resource;
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;

/// Splits a file's content into the id and the create body.
pub fn identify<T: Resource, Create: DeserializeOwned>(
    path: &Path,
    mut value: Value,
    loaded: &[Fixture<T>],
) -> ApiResult<(Id, Create)> {
    let kind = take_key(&mut value, "type");
    if kind.is_some_and(|kind| kind != T::TYPE) {
        return Err(ApiError::field("type", format_args!("expected {:?}", T::TYPE)));
    }
    let id = match take_key(&mut value, "id") {
        None => Id::derived(T::PREFIX, stem(path).as_bytes()),
        Some(given) => given.as_str().and_then(|text| Id::parse(T::PREFIX, text)).ok_or_else(|| {
            let problem = format!("expected {}_01 and 22 letters or digits other than 0, I, O and l", T::PREFIX);
            ApiError::field("id", problem)
        })?,
    };
    if let Some(other) = loaded.iter().find(|other| other.record.id == id) {
        let problem = format!("{id} is taken by {}; rename one file, or give it an id", other.path.display());
        return Err(ApiError::field("id", problem));
    }
    Ok((id, decode(&value)?))
}

fn take_key(value: &mut Value, key: &str) -> Option<Value> {
    value.as_object_mut()?.remove(key)
}
