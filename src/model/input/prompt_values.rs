//! The values that a prompt mentions, such as an order number, and which property each may be meant for.

use serde_json::{Number, Value};

use crate::wire::text::clip;

const READ_CHARS: usize = 4000;
/// How many words ahead of a value can name it, as in "order number is 1042".
const REACH: usize = 3;
/// They end the names of many properties, and say little by themselves.
const VAGUE_WORDS: [&str; 5] = ["id", "number", "no", "name", "code"];
const MONEY_WORDS: [&str; 4] = ["amount", "price", "total", "cost"];

#[derive(Default)]
pub struct PromptValues {
    /// Without the punctuation around them.
    words: Vec<PromptWord>,
}

struct PromptWord {
    text: String,
    lowered: String,
    /// It has a digit, or is quoted, or is an address.
    is_a_value: bool,
    is_money: bool,
}

impl PromptValues {
    pub fn in_prompt(prompt: &str) -> Self {
        let (prompt, mut words) = (clip(prompt, READ_CHARS), Vec::new());
        for (index, part) in prompt.split(['"', '“', '”', '`']).enumerate() {
            let is_quoted = index % 2 == 1;
            for written in if is_quoted { vec![part] } else { part.split_whitespace().collect() } {
                let text = if is_quoted { written } else { written.trim_matches(|c: char| !c.is_alphanumeric()) };
                let is_a_value = is_quoted || text.contains(|c: char| c.is_ascii_digit() || "@/".contains(c));
                let is_money = written.contains(['$', '€', '£']);
                words.extend((!text.is_empty()).then(|| PromptWord {
                    text: text.into(),
                    lowered: text.to_lowercase(),
                    is_a_value,
                    is_money,
                }));
            }
        }
        Self { words }
    }

    /// The likeliest first. They may not fit the schema.
    pub fn values_for(&self, property: &str, schema: &Value) -> Vec<Value> {
        if let Some(members) = schema["enum"].as_array() {
            let is_mentioned = |text: &str| self.words.iter().any(|word| word.lowered == text.to_lowercase());
            return members.iter().filter(|member| member.as_str().is_some_and(is_mentioned)).cloned().collect();
        }
        let mut names = words_of(property);
        if names.iter().any(|name| !VAGUE_WORDS.contains(&name.as_str())) {
            names.retain(|name| !VAGUE_WORDS.contains(&name.as_str()));
        }
        let is_for_money = names.iter().any(|name| MONEY_WORDS.contains(&name.as_str()));
        // A value with this very shape is unlikely to be meant for anything else.
        let has_a_shape = schema.get("pattern").or(schema.get("format")).is_some();
        let distance_from_a_name = |index: usize| {
            let earlier = self.words[..index].iter().rev().take(REACH);
            earlier.take_while(|word| !word.is_a_value).position(|word| names.contains(&word.lowered))
        };
        let values = self.words.iter().enumerate().filter(|(_, word)| word.is_a_value);
        let mut ranked: Vec<(usize, &PromptWord)> = values
            .filter_map(|(index, word)| {
                let by_its_sign = (word.is_money && is_for_money).then_some(0);
                Some((by_its_sign.or(distance_from_a_name(index)).or(has_a_shape.then_some(REACH))?, word))
            })
            .collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let as_text_or_number = |(_, word): (usize, &PromptWord)| {
            [Value::from(word.text.as_str())].into_iter().chain(word.text.parse::<Number>().ok().map(Value::from))
        };
        ranked.into_iter().flat_map(as_text_or_number).collect()
    }
}

/// `order_id` and `orderId` both give `order` and `id`.
fn words_of(property: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in [' '].into_iter().chain(property.chars()).zip(property.chars()) {
        spaced.extend((letter.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().map(String::from).collect()
}
