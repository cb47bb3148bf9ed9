//! Makes harmless input for a tool: a fixed one for a built-in tool, and for a custom tool one that fits its JSON Schema.

mod generator;
mod prompt_values;
#[cfg(test)]
mod tests;
mod text;
mod validator;

use serde_json::{Value, json};

use self::generator::InputGenerator;
use self::prompt_values::PromptValues;
pub use self::validator::SchemaValidator;
use crate::api::agent::Builtin;
use crate::wire::json::Object;

/// The first makes the plainest choices, and the later ones choose by chance.
const ATTEMPTS: u64 = 60;
const FILE: &str = "agents-mock-example.md";

pub fn builtin_input(tool: Builtin) -> Value {
    match tool {
        Builtin::Bash => json!({ "command": "echo hello" }),
        Builtin::Edit => json!({ "file_path": FILE, "old_string": "Hello", "new_string": "Goodbye" }),
        Builtin::Glob => json!({ "pattern": "*.md" }),
        Builtin::Grep => json!({ "pattern": "agents-mock-example" }),
        Builtin::Read => json!({ "file_path": FILE }),
        Builtin::WebFetch => json!({ "url": "https://docs.invalid/" }),
        Builtin::WebSearch => json!({ "query": "release notes" }),
        Builtin::Write => json!({ "file_path": FILE, "content": "Hello" }),
    }
}

/// `None` if it finds none. The strings of `preferred` are kept where the schema takes any string.
pub fn custom_input(schema: &Value, preferred: &Value) -> Option<Value> {
    let validator = SchemaValidator::new(schema)?;
    let plain = find_input(&validator, &PromptValues::default())?;
    let mut input = plain.clone();
    let takes_any_string = |property: &Object| {
        property.get("type").is_some_and(|kind| kind == "string")
            && property.keys().all(|key| ["type", "title", "description"].contains(&key.as_str()))
    };
    for (name, value) in preferred.as_object().into_iter().flatten().filter(|(_, value)| value.is_string()) {
        if schema["properties"][name].as_object().is_some_and(takes_any_string) {
            input.as_object_mut()?.insert(name.clone(), value.clone());
        }
    }
    Some(if validator.accepts(&input) { input } else { plain })
}

/// The same, with the values that the prompt mentions.
pub fn input_for_a_prompt(schema: &Value, prompt: &str) -> Option<Value> {
    let validator = SchemaValidator::new(schema)?;
    find_input(&validator, &PromptValues::in_prompt(prompt))
        .or_else(|| find_input(&validator, &PromptValues::default()))
}

/// The generator knows the common keywords. The validator knows all, and has the last word.
fn find_input(validator: &SchemaValidator, prompt_values: &PromptValues) -> Option<Value> {
    let mut generator = InputGenerator::new(validator.schema, prompt_values);
    (0..ATTEMPTS)
        .filter_map(|attempt| generator.input(attempt))
        .find(|input| input.is_object() && validator.accepts(input))
}
