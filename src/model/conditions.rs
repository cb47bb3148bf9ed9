//! A scenario's `match`, and the ways in which a message can miss it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::prompt::Prompt;
use crate::api::record::Metadata;
use crate::wire::error::ApiResult;
use crate::wire::pattern::{Compiler, LetterCase, Pattern};
use crate::wire::redact::excerpt;
use crate::wire::shapes::Shorthand;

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

impl Conditions {
    pub(super) fn compile(&self, compiler: &mut Compiler) -> ApiResult<()> {
        let Some(regex) = self.regex() else { return Ok(()) };
        compiler.compile("match.message.regex", regex, LetterCase::Exact)
    }

    pub(super) fn names_one_prompt(&self) -> bool {
        self.prompt.is_some()
    }

    /// All but the message's text, which costs far more to look at.
    pub(super) fn fits_the_session(&self, prompt: &Prompt) -> bool {
        self.misses_of_session(prompt).next().is_none()
    }

    pub(super) fn part(&self) -> Option<&str> {
        if let Some(Shorthand::Short(part)) = &self.message { Some(part) } else { None }
    }

    pub(super) fn regex(&self) -> Option<&Pattern> {
        if let Some(Shorthand::Full(RegexCondition { regex })) = &self.message { Some(regex) } else { None }
    }

    pub(super) fn misses_of_session<'a>(&'a self, prompt: &'a Prompt) -> impl Iterator<Item = Miss<'a>> {
        let lacking = self.metadata.iter().find(|(key, value)| prompt.metadata.get(*key) != Some(value));
        let misses = [
            self.agent.as_deref().filter(|agent| *agent != prompt.agent.primary.config.name).map(Miss::Agent),
            lacking.map(|(key, value)| Miss::Metadata(key, value)),
            self.turn.filter(|turn| *turn != prompt.turn).map(Miss::Turn),
            self.prompt.filter(|number| *number != prompt.number).map(Miss::Prompt),
        ];
        misses.into_iter().flatten()
    }
}

/// A condition that does not hold, with what it wants.
pub(super) enum Miss<'a> {
    Part(&'a str),
    Regex(&'a Pattern),
    Agent(&'a str),
    Metadata(&'a str, &'a str),
    Turn(u32),
    Prompt(u32),
}

impl Miss<'_> {
    pub(super) fn reason(&self, prompt: &Prompt) -> String {
        match self {
            Self::Part(part) => format!("the message does not contain {:?}", excerpt(part, 200)),
            Self::Regex(regex) => format!("the message does not match the regex {:?}", excerpt(&regex.text, 200)),
            Self::Agent(agent) => format!("it is for the agent {agent:?}, not {:?}", prompt.agent.primary.config.name),
            Self::Metadata(key, value) => format!("the session's metadata lacks {key}={value:?}"),
            Self::Turn(turn) => format!("it is for turn {turn}, not turn {}", prompt.turn),
            Self::Prompt(number) => format!("it is for prompt {number}, not prompt {}", prompt.number),
        }
    }
}
