//! Whether input fits a tool's JSON Schema.

use jsonschema::Validator;
use serde_json::Value;

use crate::wire::redact::excerpt;

/// A small schema can take for ever to check, by `$ref`s that go round or that double at each step.
const MOST_STEPS: usize = 20_000;
const MOST_DEPTH: usize = 100;
/// Their schemas apply to the value itself.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
/// Their schemas can apply to any of its items or properties.
const OF_CHILDREN: [&str; 7] = [
    "items",
    "prefixItems",
    "additionalItems",
    "contains",
    "unevaluatedItems",
    "additionalProperties",
    "unevaluatedProperties",
];

pub struct SchemaValidator<'a> {
    pub schema: &'a Value,
    validator: Validator,
}

impl<'a> SchemaValidator<'a> {
    /// `None` if it is no valid schema, or refers to another document.
    pub fn new(schema: &'a Value) -> Option<Self> {
        Some(Self { schema, validator: jsonschema::options().should_validate_formats(true).build(schema).ok()? })
    }

    pub fn accepts(&self, input: &Value) -> bool {
        self.is_quick_to_check(input) && self.validator.is_valid(input)
    }

    /// `None` also if it cannot tell.
    pub fn problem_with(&self, input: &Value) -> Option<String> {
        let error = self.is_quick_to_check(input).then(|| self.validator.validate(input).err())??;
        let place = Some(error.instance_path().as_str()).filter(|path| !path.is_empty());
        // The value may be a secret.
        Some(excerpt(
            &format!("{}{}", place.map(|path| format!("at {path}, ")).unwrap_or_default(), error.masked()),
            300,
        ))
    }

    fn is_quick_to_check(&self, input: &Value) -> bool {
        self.walk(self.schema, input, 0, &mut { MOST_STEPS }).is_some()
    }

    /// Visits at least each pair of a schema and a value that the validator would.
    fn walk(&self, schema: &Value, value: &Value, depth: usize, steps_left: &mut usize) -> Option<()> {
        *steps_left = steps_left.checked_sub(1).filter(|_| depth < MOST_DEPTH)?;
        let mut walk = |schema: &Value, value: &Value| self.walk(schema, value, depth + 1, steps_left);
        if let Value::Array(schemas) = schema {
            return schemas.iter().try_for_each(|schema| walk(schema, value));
        }
        let children = || {
            value
                .as_array()
                .into_iter()
                .flatten()
                .chain(value.as_object().into_iter().flat_map(|fields| fields.values()))
        };
        for (keyword, inner) in schema.as_object().into_iter().flatten() {
            let mut named = inner.as_object().into_iter().flatten();
            match keyword.as_str() {
                "$ref" => walk(target_of(self.schema, inner.as_str()?)?, value)?,
                // These change where a `$ref` leads.
                "$dynamicRef" | "$recursiveRef" => return None,
                "$id" if !std::ptr::eq(schema, self.schema) => return None,
                "properties" => {
                    named.try_for_each(|(name, inner)| value.get(name).map_or(Some(()), |field| walk(inner, field)))?
                }
                "patternProperties" => {
                    named.try_for_each(|(_, inner)| children().try_for_each(|child| walk(inner, child)))?
                }
                "dependentSchemas" | "dependencies" => named.try_for_each(|(_, inner)| walk(inner, value))?,
                "propertyNames" => children().try_for_each(|_| walk(inner, &Value::Null))?,
                keyword if IN_PLACE.contains(&keyword) => walk(inner, value)?,
                keyword if OF_CHILDREN.contains(&keyword) => children().try_for_each(|child| walk(inner, child))?,
                _ => {}
            }
        }
        Some(())
    }
}

/// `None` unless the reference is a pointer into the schema itself.
pub fn target_of<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}
