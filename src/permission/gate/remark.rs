//! One thing that `check` or `diff` has to say.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::wire::place::Place;
use crate::wire::text::{clip, one_line};

const VALUE_CHARS: usize = 2000;

#[derive(Debug, Clone)]
pub struct Remark {
    pub kind: RemarkKind,
    /// What sort of remark it is, for programs and for waivers.
    pub rule: String,
    pub subject: Option<Subject>,
    pub tool: Option<String>,
    pub sentence: Sentence,
    pub place: Place,
}

/// In the order in which they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RemarkKind {
    Error,
    Looser,
    Warning,
    Advice,
    Tighter,
}

impl RemarkKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Looser => "looser",
            Self::Warning => "warning",
            Self::Advice => "advice",
            Self::Tighter => "tighter",
        }
    }

    pub fn fails(self, is_strict: bool) -> bool {
        match self {
            Self::Error | Self::Looser => true,
            Self::Warning | Self::Advice => is_strict,
            Self::Tighter => false,
        }
    }
}

/// The resource that a remark is about.
#[derive(Debug, Clone, Serialize)]
pub struct Subject {
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub name: String,
}

impl Remark {
    pub fn new(kind: RemarkKind, rule: &str, sentence: Sentence, place: Place) -> Self {
        Self { kind, rule: rule.into(), subject: None, tool: None, sentence, place }
    }

    pub fn about_tool(self, tool: impl Display) -> Self {
        Self { tool: Some(tool.to_string()), ..self }
    }

    /// With its subject in front.
    pub fn message(&self) -> Sentence {
        let Some(Subject { kind, name }) = &self.subject else { return self.sentence.clone() };
        Sentence::new(kind, []).then(Sentence::new(" \"{}\": ", [name])).then(self.sentence.clone())
    }
}

/// Our words with users' text in them. The two are kept apart, so that each format can keep that text from being markup.
#[derive(Debug, Clone)]
pub struct Sentence {
    /// `{}` stands for the next value, and `"{}"` for one that plain text puts in quotes.
    template: String,
    values: Vec<String>,
}

impl Sentence {
    pub fn new<const N: usize>(template: &'static str, values: [&dyn Display; N]) -> Self {
        let values = values.iter().map(|value| one_line(&clip(&value.to_string(), VALUE_CHARS)));
        Self { template: template.into(), values: values.collect() }
    }

    pub fn then(mut self, next: Self) -> Self {
        self.template += &next.template;
        self.values.extend(next.values);
        self
    }

    /// A number of ours needs no marking.
    pub fn with_count(mut self, count: usize, words: &'static str) -> Self {
        self.template += &format!("{count}{words}");
        self
    }

    /// `mark` sets each value apart, in place of any quotes.
    pub fn marked(&self, mark: impl Fn(&str) -> String) -> String {
        self.fill(&self.template.replace("\"{}\"", "{}"), mark)
    }

    fn fill(&self, template: &str, mark: impl Fn(&str) -> String) -> String {
        let mut values = self.values.iter().map(|value| mark(value));
        template.split("{}").flat_map(|words| [words.into(), values.next().unwrap_or_default()]).collect()
    }
}

impl Display for Sentence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.fill(&self.template, str::to_owned))
    }
}
