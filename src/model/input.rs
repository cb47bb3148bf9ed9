//! Makes harmless input for a tool: a fixed one for a built-in tool, and for a custom tool one that fits its JSON Schema.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Value, json};

use crate::api::agent::Builtin;
use crate::wire::json::Object;

/// These bound the work, whatever a schema asks for. One that refers to itself can go on for ever.
const MOST_DEPTH: usize = 32;
const MOST_VALUES: usize = 1000;
const MOST_CHARS: usize = 1000;

const FILE: &str = "agents-mock-example.md";
const WORD: &str = "example";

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
    let mut input = InputGenerator { root: schema, values_left: MOST_VALUES }.value(schema, 0)?;
    let takes_any_string = |property: &Object| {
        property.get("type").is_some_and(|kind| kind == "string")
            && property.keys().all(|key| ["type", "title", "description"].contains(&key.as_str()))
    };
    for (name, value) in preferred.as_object().into_iter().flatten().filter(|(_, value)| value.is_string()) {
        if schema["properties"][name].as_object().is_some_and(takes_any_string) {
            input.as_object_mut()?.insert(name.clone(), value.clone());
        }
    }
    input.is_object().then_some(input)
}

struct InputGenerator<'a> {
    root: &'a Value,
    values_left: usize,
}

impl InputGenerator<'_> {
    fn value(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        self.values_left = self.values_left.checked_sub(1)?;
        if depth > MOST_DEPTH || *schema == false {
            return None;
        }
        if let Some(reference) = schema["$ref"].as_str() {
            let target = self.root.pointer(reference.strip_prefix('#')?)?;
            return self.value(&merged(schema, "$ref", [target]), depth + 1);
        }
        if let Some(parts) = schema["allOf"].as_array() {
            return self.value(&merged(schema, "allOf", parts), depth + 1);
        }
        if let Some(given) = given_value(schema) {
            return Some(given.clone());
        }
        for keyword in ["oneOf", "anyOf"] {
            let Some(choices) = schema[keyword].as_array() else { continue };
            return choices.iter().find_map(|choice| self.value(&merged(schema, keyword, [choice]), depth + 1));
        }
        match type_of(schema) {
            "object" => self.object(schema, depth),
            "array" => self.array(schema, depth),
            "string" => string(schema).map(Value::from),
            kind @ ("integer" | "number") => number(schema, kind == "integer"),
            "boolean" => Some(false.into()),
            _ => Some(Value::Null),
        }
    }

    /// It has the required properties. A tool's own input has the optional ones too, if it would be empty.
    fn object(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let mut object = Object::new();
        for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            let property = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            object.insert(name.into(), self.value(property, depth + 1)?);
        }
        let properties = schema["properties"].as_object().into_iter().flatten();
        let least = count(schema, "minProperties").unwrap_or(0);
        let wanted =
            if depth == 0 && object.is_empty() { count(schema, "maxProperties").unwrap_or(usize::MAX) } else { least };
        for (name, property) in properties {
            if object.len() < wanted && !object.contains_key(name) {
                object.extend(self.value(property, depth + 1).map(|value| (name.clone(), value)));
            }
        }
        (object.len() >= least).then(|| object.into())
    }

    fn array(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let positions = schema["prefixItems"].as_array().or(schema["items"].as_array()).map_or(&[][..], Vec::as_slice);
        let length = count(schema, "minItems").unwrap_or(0);
        if length > 1 && schema["uniqueItems"] == true {
            return schema["items"]["enum"].as_array()?.get(..length).map(Value::from);
        }
        (0..length).map(|index| self.value(positions.get(index).unwrap_or(&schema["items"]), depth + 1)).collect()
    }
}

/// The schema with the keyword replaced by the schemas that it stands for.
fn merged<'a>(schema: &Value, keyword: &str, parts: impl IntoIterator<Item = &'a Value>) -> Value {
    // Definitions are looked up in the root, and can be large.
    let is_kept = |(key, _): &(&String, &Value)| ![keyword, "$defs", "definitions"].contains(&key.as_str());
    let own = schema.as_object().into_iter().flatten().filter(is_kept);
    let mut fields: Object = own.map(|(key, value)| (key.clone(), value.clone())).collect();
    for (key, value) in parts.into_iter().filter_map(Value::as_object).flatten() {
        match (key.as_str(), fields.get_mut(key), value) {
            ("properties", Some(Value::Object(properties)), Value::Object(more)) => properties.extend(more.clone()),
            ("required", Some(Value::Array(required)), Value::Array(more)) => required.extend(more.clone()),
            ("$ref", Some(first), _) => {
                let both = json!([{ "$ref": first.take() }, { "$ref": value }]);
                fields.remove(key);
                fields.insert("allOf".into(), both);
            }
            _ => drop(fields.insert(key.clone(), value.clone())),
        }
    }
    fields.into()
}

fn given_value(schema: &Value) -> Option<&Value> {
    let default = schema.get("default").filter(|default| !default.is_null());
    schema.get("const").or(schema["examples"].get(0)).or(default).or(schema["enum"].get(0))
}

fn type_of(schema: &Value) -> &str {
    match &schema["type"] {
        Value::String(only) => only,
        Value::Array(several) => {
            several.iter().filter_map(Value::as_str).find(|kind| *kind != "null").unwrap_or("null")
        }
        _ if schema.get("properties").is_some() || schema.get("required").is_some() => "object",
        _ => "string",
    }
}

fn count(schema: &Value, keyword: &str) -> Option<usize> {
    usize::try_from(schema[keyword].as_u64()?).ok()
}

/// 1, or else the nearest that the bounds leave.
fn number(schema: &Value, is_integer: bool) -> Option<Value> {
    let [minimum, above, maximum, below] =
        ["minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"].map(|keyword| schema[keyword].as_f64());
    let fits = |number: &f64| {
        minimum.is_none_or(|bound| *number >= bound)
            && above.is_none_or(|bound| *number > bound)
            && maximum.is_none_or(|bound| *number <= bound)
            && below.is_none_or(|bound| *number < bound)
            && (!is_integer || number.fract() == 0.0)
    };
    let (lowest, highest, step) = (minimum.or(above), maximum.or(below), schema["multipleOf"].as_f64());
    let unit = step.unwrap_or(1.0);
    let near = |bound: f64| [0.0, 1.0, -1.0].map(|offset| ((bound / unit).round() + offset) * unit);
    let middle = lowest.zip(highest).map(|(lowest, highest)| lowest.midpoint(highest)).filter(|_| step.is_none());
    let found = [unit].into_iter().chain(lowest.into_iter().chain(highest).flat_map(near)).chain(middle).find(fits)?;
    Some(if found == found as i64 as f64 { json!(found as i64) } else { json!(found) })
}

fn string(schema: &Value) -> Option<String> {
    let (least, most) = (count(schema, "minLength").unwrap_or(0), count(schema, "maxLength").unwrap_or(usize::MAX));
    if least > MOST_CHARS {
        return None;
    }
    let fits = |text: &String| (least..=most).contains(&text.chars().count());
    if let Some(formatted) = schema["format"].as_str().and_then(of_format) {
        return Some(formatted.into()).filter(fits);
    }
    let Some(pattern) = schema["pattern"].as_str() else {
        return Some(WORD.chars().cycle().take(WORD.len().max(least).min(most)).collect()).filter(fits);
    };
    let pattern = regex_syntax::parse(pattern).ok()?;
    let with_repeats = |mut repeats: usize| {
        let mut text = String::new();
        write_match(&pattern, &mut repeats, &mut text).map(|()| text)
    };
    let shortest = with_repeats(0)?;
    with_repeats(least.saturating_sub(shortest.chars().count())).filter(fits)
}

fn of_format(format: &str) -> Option<&'static str> {
    Some(match format {
        "date" => "2026-01-15",
        "date-time" => "2026-01-15T09:00:00Z",
        "duration" => "PT1H",
        "email" => "someone@example.com",
        "hostname" => "host.invalid",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "time" => "09:00:00Z",
        "uri" | "url" | "uri-reference" => "https://docs.invalid/",
        "uuid" => "3f2b8c1e-5d4a-4e7b-9c6f-1a2b3c4d5e6f",
        _ => return None,
    })
}

/// Writes the shortest match, but for `repeats` more rounds of the first repetitions that allow them.
fn write_match(pattern: &Hir, repeats: &mut usize, text: &mut String) -> Option<()> {
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(str::from_utf8(&literal.0).ok()?),
        HirKind::Class(Class::Unicode(class)) => {
            let holds = |wanted: &char| class.iter().any(|range| (range.start()..=range.end()).contains(wanted));
            text.push(['a', 'A', '1'].into_iter().find(holds).or(class.iter().next().map(|range| range.start()))?);
        }
        HirKind::Class(Class::Bytes(_)) => return None,
        HirKind::Repetition(repetition) => {
            let more = repetition.max.map_or(*repeats, |max| (*repeats).min((max - repetition.min) as usize));
            *repeats -= more;
            for _ in 0..repetition.min as usize + more {
                let before = text.len();
                write_match(&repetition.sub, repeats, text)?;
                if text.len() == before {
                    break;
                }
            }
        }
        HirKind::Capture(group) => write_match(&group.sub, repeats, text)?,
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| write_match(part, repeats, text))?,
        HirKind::Alternation(choices) => write_match(choices.first()?, repeats, text)?,
    }
    (text.len() <= MOST_CHARS).then_some(())
}
