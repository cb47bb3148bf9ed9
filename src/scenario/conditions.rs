//! A scenario's `match`, and the ways in which a message can miss it.

use std::cell::LazyCell;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::record::Metadata;
use crate::wire::error::ApiResult;
use crate::wire::pattern::{Compiler, LetterCase, Pattern};
use crate::wire::shapes::Shorthand;
use crate::wire::text::clip;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Conditions {
    /// A part of the user's message, in any case, or `{regex: ...}`.
    message: Option<Shorthand<String, RegexCondition>>,
    /// The agent's name.
    agent: Option<String>,
    /// A subset of the session's metadata.
    metadata: Metadata,
    /// The session's nth turn, from 1.
    turn: Option<u32>,
    /// The session's nth message or outcome, from 1. With this, `steps` may be empty.
    prompt: Option<u32>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct RegexCondition {
    regex: Pattern,
}

pub struct Prompt<'a> {
    pub text: &'a str,
    pub agent: &'a str,
    pub metadata: &'a Metadata,
    pub turn: u32,
    /// Its place among the session's prompts, from 1.
    pub number: u32,
}

pub struct Miss {
    pub reason: String,
    /// Breaks ties: 0 is a near miss, and 100 has nothing in common.
    pub distance: usize,
}

impl Conditions {
    pub(super) fn compile(&self, compiler: &mut Compiler) -> ApiResult<()> {
        let Some(Shorthand::Full(RegexCondition { regex })) = &self.message else { return Ok(()) };
        compiler.compile("match.message.regex", regex, LetterCase::Exact)
    }

    pub(super) fn names_one_prompt(&self) -> bool {
        self.prompt.is_some()
    }

    /// A quick look, which spares most of a long imported session the work of [`Self::misses`].
    pub(super) fn may_match(&self, prompt: &Prompt) -> bool {
        self.prompt.is_none_or(|number| number == prompt.number)
    }

    pub(super) fn misses(&self, prompt: &Prompt, lowered: &LazyCell<String, impl FnOnce() -> String>) -> Vec<Miss> {
        let mut misses = Vec::new();
        let mut miss = |distance, reason| misses.push(Miss { reason, distance });
        match &self.message {
            Some(Shorthand::Short(part)) if !lowered.contains(&part.to_lowercase()) => {
                let words: Vec<String> = part.split_whitespace().map(str::to_lowercase).collect();
                let absent = words.iter().filter(|word| !lowered.contains(*word)).count();
                miss(100 * absent / words.len().max(1), format!("the message does not contain {:?}", clip(part, 200)));
            }
            Some(Shorthand::Full(RegexCondition { regex })) if !regex.is_match(prompt.text) => {
                miss(99, format!("the message does not match the regex {:?}", clip(&regex.text, 200)));
            }
            _ => {}
        }
        if let Some(agent) = self.agent.as_ref().filter(|agent| *agent != prompt.agent) {
            miss(0, format!("it is for the agent {agent:?}, not {:?}", prompt.agent));
        }
        if let Some((key, value)) = self.metadata.iter().find(|(key, value)| prompt.metadata.get(*key) != Some(value)) {
            miss(0, format!("the session's metadata lacks {key}={value:?}"));
        }
        if let Some(turn) = self.turn.filter(|turn| *turn != prompt.turn) {
            miss(0, format!("it is for turn {turn}, not turn {}", prompt.turn));
        }
        if let Some(number) = self.prompt.filter(|number| *number != prompt.number) {
            miss(0, format!("it is for prompt {number}, not prompt {}", prompt.number));
        }
        misses
    }
}
