//! The headers that a test scripts for a response.

use std::collections::BTreeMap;

use reqwest::header::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::check;
use super::error::{ApiError, ApiResult, ensure};
use super::limits::{SCRIPTED_HEADERS, SCRIPTED_TEXT_CHARS};

/// With another value, no client could read the response.
const FRAMING_HEADERS: [&str; 3] = ["content-length", "content-encoding", "transfer-encoding"];

/// YAML reads `retry-after: 2` as a number, and `x-should-retry: false` as a boolean.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("type" = ["string", "number", "boolean"]))]
pub struct HeaderText(Value);

/// Gives their names in lower case. `field` is where they were written.
pub fn parse(field: &str, written: BTreeMap<String, HeaderText>) -> ApiResult<BTreeMap<String, String>> {
    check::count(field, written.len(), 0, SCRIPTED_HEADERS).map_err(ApiError::of_the_mock)?;
    let mut headers = BTreeMap::new();
    for (name, HeaderText(value)) in written {
        let refuse = |problem: &str| ApiError::field(format_args!("{field}.{name}"), problem);
        let text = match value {
            Value::String(text) => text,
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return Err(refuse("expected a string, a number or a boolean")),
        };
        check::length(field, &name, 1, SCRIPTED_TEXT_CHARS).map_err(ApiError::of_the_mock)?;
        check::length(format_args!("{field}.{name}"), &text, 0, SCRIPTED_TEXT_CHARS).map_err(ApiError::of_the_mock)?;
        let lowered = HeaderName::try_from(&name).map_err(|_| refuse("is no valid name of a header"))?;
        HeaderValue::try_from(&text).map_err(|_| refuse("a header cannot hold a line break or a control character"))?;
        ensure(!FRAMING_HEADERS.contains(&lowered.as_str()), || refuse("is the server's to set"))?;
        headers.insert(lowered.to_string(), text);
    }
    Ok(headers)
}
