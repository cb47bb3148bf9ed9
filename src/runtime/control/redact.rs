//! Removes secrets from what the journal shows.

use serde_json::Value;
use url::Url;

use crate::wire::secrets::is_named_like_a_secret;

const REDACTED: &str = "[redacted]";

/// How much of a body is hidden.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Redaction {
    /// The values of fields that are named like secrets.
    SecretFields,
    /// So that a secret stays hidden even under a misspelt key.
    AllValues,
}

pub fn redact_body(value: &mut Value, redaction: Redaction) {
    match value {
        Value::String(_) | Value::Number(_) if redaction == Redaction::AllValues => *value = REDACTED.into(),
        Value::String(text) if text.starts_with("http") => {
            if let Ok(url) = Url::parse(text)
                && (url.authority().contains('@') || url.query().is_some())
            {
                *text = redact_url(&url);
            }
        }
        Value::Array(items) => {
            for item in items {
                redact_body(item, redaction);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                redact_body(field, redaction_of_field(key, field, redaction));
            }
        }
        _ => {}
    }
}

fn redaction_of_field(key: &str, field: &Value, of_parent: Redaction) -> Redaction {
    let is_label = field.is_string() && (key == "type" || key == "display_name");
    if is_label {
        return Redaction::SecretFields;
    }
    let is_count = field.is_number() && key.ends_with("tokens");
    if is_named_like_a_secret(key) && !is_count { Redaction::AllValues } else { of_parent }
}

pub fn redact_query(query: &str) -> String {
    let mut redacted = form_urlencoded::Serializer::new(String::new());
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        redacted.append_pair(&key, if is_named_like_a_secret(&key) { REDACTED } else { &value });
    }
    redacted.finish()
}

/// Without its user, password and query string, any of which can be a secret.
pub fn redact_url(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
