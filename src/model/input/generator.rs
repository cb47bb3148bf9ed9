//! Makes a value from a JSON Schema's common keywords.

use serde_json::{Value, json};

use super::prompt_values::PromptValues;
use super::text::{plain_text, text_for_pattern, text_of_format};
use super::validator::SchemaValidator;
use crate::wire::id::IdSource;
use crate::wire::json::Object;

/// These bound the work, whatever a schema asks for.
const MOST_DEPTH: usize = 32;
/// In all attempts together.
const MOST_VALUES: usize = 5000;
/// How often a string or a number is made anew, if it does not fit.
const TRIES_FOR_A_VALUE: usize = 12;

pub struct InputGenerator<'a> {
    root: &'a Value,
    prompt_values: &'a PromptValues,
    values_left: usize,
    /// With none, each choice is the plainest.
    chance: Option<IdSource>,
}

/// Where a value goes.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    property: &'a str,
    depth: usize,
    /// Rises with the items of an array that must all differ.
    variant: usize,
}

impl Place<'_> {
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

impl<'a> InputGenerator<'a> {
    pub fn new(root: &'a Value, prompt_values: &'a PromptValues) -> Self {
        Self { root, prompt_values, values_left: MOST_VALUES, chance: None }
    }

    /// It may not fit the schema. Each attempt but the first makes other choices.
    pub fn input(&mut self, attempt: u64) -> Option<Value> {
        self.chance = (attempt > 0).then(|| IdSource::new(attempt));
        self.value(self.root, Place::default())
    }

    fn choose(&mut self, count: usize) -> usize {
        self.chance.as_mut().map_or(0, |chance| chance.number() as usize % count.max(1))
    }

    fn value(&mut self, schema: &Value, place: Place) -> Option<Value> {
        self.values_left = self.values_left.checked_sub(1)?;
        if place.depth > MOST_DEPTH || *schema == false {
            return None;
        }
        if let Some(parts) = schema["allOf"].as_array() {
            return self.value(&merged(schema, "allOf", parts), place.deeper());
        }
        for keyword in ["oneOf", "anyOf"] {
            let Some(choices) = schema[keyword].as_array() else { continue };
            let first = self.choose(choices.len());
            let mut choices = choices.iter().cycle().skip(first).take(choices.len());
            return choices.find_map(|choice| self.value(&merged(schema, keyword, [choice]), place.deeper()));
        }
        let kind = type_of(schema);
        if !["object", "array"].contains(&kind) {
            return self.plain_value(schema, kind, place);
        }
        let given = given_values(schema).nth(place.variant);
        match given.filter(|_| schema.get("const").or(schema.get("enum")).is_some() || self.choose(2) == 0) {
            Some(given) => Some(given.clone()),
            None if kind == "object" => self.object(schema, place),
            None => self.array(schema, place),
        }
    }

    /// The first that fits of: what the prompt mentions, what the schema gives, and what can be made up.
    fn plain_value(&mut self, schema: &Value, kind: &str, place: Place) -> Option<Value> {
        let validator = SchemaValidator::new(schema);
        let fits = |value: &Value| validator.as_ref().is_none_or(|validator| validator.accepts(value));
        let mut known = self.prompt_values.values_for(place.property, schema);
        known.extend(given_values(schema).cloned());
        known.retain(fits);
        let has_no_other = schema.get("enum").or(schema.get("const")).is_some();
        let index = place.variant + self.choose(known.len() + usize::from(!has_no_other));
        if let Some(value) = known.get(if has_no_other { index % known.len().max(1) } else { index }) {
            return Some(value.clone());
        }
        let (variant, outer_chance) = (place.variant + self.choose(3), self.chance.clone());
        let made = (variant..variant + TRIES_FOR_A_VALUE).find_map(|variant| {
            self.values_left = self.values_left.checked_sub(1)?;
            self.chance = (variant > 0).then(|| IdSource::new(variant as u64));
            self.made_up(schema, kind, variant).into_iter().find(fits)
        });
        self.chance = outer_chance;
        made.or(known.into_iter().next())
    }

    fn made_up(&mut self, schema: &Value, kind: &str, variant: usize) -> Vec<Value> {
        match kind {
            "string" => {
                let (least, most) =
                    (count(schema, "minLength").unwrap_or(0), count(schema, "maxLength").unwrap_or(usize::MAX));
                let formatted = schema["format"].as_str().and_then(|format| text_of_format(format, variant));
                let matching = schema["pattern"]
                    .as_str()
                    .and_then(|pattern| text_for_pattern(pattern, least, &mut |count| self.choose(count)));
                formatted
                    .into_iter()
                    .chain(plain_text(least, most, variant).filter(|_| matching.is_none()))
                    .chain(matching)
                    .map(Value::from)
                    .collect()
            }
            "integer" | "number" => numbers(schema, kind == "integer", variant),
            "boolean" => vec![(variant % 2 == 1).into()],
            _ => vec![Value::Null],
        }
    }

    /// It has the required properties, and those for which the prompt has a value. A tool's own input is never empty.
    fn object(&mut self, schema: &Value, place: Place) -> Option<Value> {
        let (least, most) =
            (count(schema, "minProperties").unwrap_or(0), count(schema, "maxProperties").unwrap_or(usize::MAX));
        let mut object = Object::new();
        for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            object.insert(name.into(), self.property(schema, name, place)?);
        }
        let wants_all = (place.depth == 0 || place.variant > 0) && object.is_empty() && self.choose(2) == 0;
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let is_mentioned = !self.prompt_values.values_for(name, property).is_empty();
            let is_wanted =
                wants_all || is_mentioned || object.len() < least || (place.depth < 4 && self.choose(3) == 2);
            if is_wanted && object.len() < most && !object.contains_key(name) {
                object.extend(self.property(schema, name, place).map(|value| (name.clone(), value)));
            }
        }
        let needed = schema["dependentRequired"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| object.contains_key(*name));
        let mut names: Vec<String> = needed
            .filter_map(|(_, names)| names.as_array())
            .flatten()
            .filter_map(|name| Some(name.as_str()?.into()))
            .collect();
        for variant in 0..least.saturating_sub(object.len()) {
            names.push(self.name_of_another_property(schema, Place { variant, ..place })?);
        }
        for name in names {
            let value = self.property(schema, &name, place)?;
            object.entry(name).or_insert(value);
        }
        Some(object.into())
    }

    fn property(&mut self, schema: &Value, name: &str, place: Place) -> Option<Value> {
        let by_pattern = schema["patternProperties"].as_object().and_then(|patterns| patterns.values().next());
        let of_others = schema.get("additionalProperties").filter(|others| others.is_object()).or(by_pattern);
        let property = schema["properties"].get(name).or(of_others).unwrap_or(&Value::Null);
        self.value(property, Place { property: name, ..place.deeper() })
    }

    fn name_of_another_property(&mut self, schema: &Value, place: Place) -> Option<String> {
        let pattern = schema["patternProperties"].as_object().and_then(|patterns| patterns.keys().next());
        let names = schema.get("propertyNames").cloned().or(pattern.map(|pattern| json!({ "pattern": pattern })));
        Some(self.value(&names.unwrap_or_default(), place.deeper())?.as_str()?.into())
    }

    /// A list with no item would test little, so it has one if it can.
    fn array(&mut self, schema: &Value, place: Place) -> Option<Value> {
        let positions = schema["prefixItems"].as_array().or(schema["items"].as_array()).map_or(&[][..], Vec::as_slice);
        let others = schema
            .get("contains")
            .map_or_else(|| schema["items"].clone(), |wanted| json!({ "allOf": [schema["items"], wanted] }));
        let least = count(schema, "minItems").unwrap_or(0).max(usize::from(schema.get("contains").is_some()));
        let usual = positions.len().max(1) - self.choose(2);
        let (mut items, is_unique) = (Vec::new(), schema["uniqueItems"] == true);
        for index in 0..least.max(usual).min(count(schema, "maxItems").unwrap_or(usize::MAX)) {
            let variant = place.variant + if is_unique { index } else { 0 };
            match self.value(positions.get(index).unwrap_or(&others), Place { variant, ..place.deeper() }) {
                Some(item) => items.push(item),
                None if index >= least => break,
                None => return None,
            }
        }
        Some(items.into())
    }
}

/// The schema with the keyword replaced by the schemas that it stands for.
fn merged<'a>(schema: &Value, keyword: &str, parts: impl IntoIterator<Item = &'a Value>) -> Value {
    let own = schema.as_object().into_iter().flatten().filter(|(key, _)| *key != keyword);
    let mut fields: Object = own.map(|(key, value)| (key.clone(), value.clone())).collect();
    for (key, value) in parts.into_iter().filter_map(Value::as_object).flatten() {
        match (key.as_str(), fields.get_mut(key), value) {
            ("$schema", ..) => {}
            ("properties", Some(Value::Object(properties)), Value::Object(more)) => {
                for (name, property) in more {
                    let both = |first: Value| json!({ "allOf": [first, property] });
                    let property = properties.remove(name).map_or_else(|| property.clone(), both);
                    properties.insert(name.clone(), property);
                }
            }
            ("required" | "allOf", Some(Value::Array(list)), Value::Array(more)) => list.extend(more.clone()),
            _ => drop(fields.insert(key.clone(), value.clone())),
        }
    }
    fields.into()
}

fn given_values(schema: &Value) -> impl Iterator<Item = &Value> {
    let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    let default = schema.get("default").filter(|default| !default.is_null());
    schema
        .get("const")
        .into_iter()
        .chain(list("examples"))
        .chain(schema.get("example"))
        .chain(default)
        .chain(list("enum"))
}

fn type_of(schema: &Value) -> &str {
    match &schema["type"] {
        Value::String(only) => only,
        Value::Array(several) => {
            several.iter().filter_map(Value::as_str).find(|kind| *kind != "null").unwrap_or("null")
        }
        _ if schema.get("properties").is_some() || schema.get("required").is_some() => "object",
        _ if schema.get("items").is_some() || schema.get("prefixItems").is_some() => "array",
        _ => "string",
    }
}

fn count(schema: &Value, keyword: &str) -> Option<usize> {
    usize::try_from(schema[keyword].as_u64()?).ok()
}

/// The plainest first: 1, and then those next to the bounds.
fn numbers(schema: &Value, is_integer: bool, variant: usize) -> Vec<Value> {
    let [lowest, highest] = [["minimum", "exclusiveMinimum"], ["maximum", "exclusiveMaximum"]]
        .map(|keywords| keywords.into_iter().find_map(|keyword| schema[keyword].as_f64()));
    let (unit, steps) = (schema["multipleOf"].as_f64().unwrap_or(1.0), variant as f64);
    let above = lowest.into_iter().flat_map(|bound| [0.0, 1.0].map(|more| (bound / unit).ceil() + steps + more));
    let below = highest.into_iter().flat_map(|bound| [0.0, 1.0].map(|more| (bound / unit).floor() - steps - more));
    // Rounding undoes what binary fractions do to a multiple such as 3 times 0.1.
    let multiples = [1.0 + steps].into_iter().chain(above).chain(below).map(|count| (count * unit * 1e9).round() / 1e9);
    let between = lowest.zip(highest).map(|(lowest, highest)| lowest + (highest - lowest) / (steps + 2.0));
    let as_json = |number: f64| if number == number as i64 as f64 { json!(number as i64) } else { json!(number) };
    multiples.chain(between.filter(|_| !is_integer)).map(as_json).collect()
}
