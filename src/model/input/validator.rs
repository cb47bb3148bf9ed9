//! Whether input fits a tool's JSON Schema.

use jsonschema::Validator;
use serde_json::Value;

use crate::wire::redact::excerpt;

/// With these, a small schema can take for ever to check. The service refuses the first three anyway.
const COSTLY_KEYWORDS: [&str; 5] =
    ["$ref", "$dynamicRef", "$recursiveRef", "unevaluatedProperties", "unevaluatedItems"];

pub struct SchemaValidator<'a> {
    pub schema: &'a Value,
    validator: Validator,
}

impl<'a> SchemaValidator<'a> {
    /// `None` if it is no valid schema, or has a costly keyword.
    pub fn new(schema: &'a Value) -> Option<Self> {
        if has_a_costly_keyword(schema) {
            return None;
        }
        Some(Self { schema, validator: jsonschema::options().should_validate_formats(true).build(schema).ok()? })
    }

    pub fn accepts(&self, input: &Value) -> bool {
        self.validator.is_valid(input)
    }

    pub fn problem_with(&self, input: &Value) -> Option<String> {
        let error = self.validator.validate(input).err()?;
        let place = Some(error.instance_path().as_str()).filter(|path| !path.is_empty());
        // The value may be a secret.
        Some(excerpt(
            &format!("{}{}", place.map(|path| format!("at {path}, ")).unwrap_or_default(), error.masked()),
            300,
        ))
    }
}

fn has_a_costly_keyword(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(has_a_costly_keyword),
        Value::Object(fields) => {
            fields.iter().any(|(key, value)| COSTLY_KEYWORDS.contains(&key.as_str()) || has_a_costly_keyword(value))
        }
        _ => false,
    }
}
