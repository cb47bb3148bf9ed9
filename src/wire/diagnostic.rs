//! What is said about users' files: where it is written, how severe it is, and the sentence.

use std::fmt;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::wire::text::{clip, one_line};

pub const INVALID_FILE: &str = "invalid_file";
const SERVICE_WOULD_REFUSE: &str = "service_would_refuse";
pub const ANT_WOULD_REFUSE: &str = "ant_would_refuse";
pub const SKIPPED_FILE: &str = "skipped_file";
pub const SKIPPED_AGENT: &str = "skipped_agent";
const VALUE_CHARS: usize = 2000;

/// One thing that loading, `check` or `diff` says about a file.
#[derive(Debug, Clone, thiserror::Error)]
pub struct Diagnostic {
    pub severity: Severity,
    /// What sort of diagnostic it is, for programs and for waivers.
    pub rule: String,
    pub subject: Option<Subject>,
    pub tool: Option<String>,
    pub sentence: Sentence,
    pub place: Place,
    /// What else a change consists of, which the sentence leaves out. It can hold a secret, and is never shown.
    pub detail: String,
}

/// In the order in which they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Looser,
    NotDeployed,
    Warning,
    Advice,
    Accepted,
    Tighter,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Looser => "looser",
            Self::NotDeployed => "not_deployed",
            Self::Warning => "warning",
            Self::Advice => "advice",
            Self::Accepted => "accepted",
            Self::Tighter => "tighter",
        }
    }

    pub fn fails(self, is_strict: bool) -> bool {
        match self {
            Self::Error | Self::Looser | Self::NotDeployed => true,
            Self::Warning | Self::Advice => is_strict,
            Self::Accepted | Self::Tighter => false,
        }
    }
}

/// The resource that a diagnostic is about.
#[derive(Debug, Clone, Serialize)]
pub struct Subject {
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub name: String,
}

impl Diagnostic {
    pub fn new(severity: Severity, rule: &str, sentence: Sentence, place: Place) -> Self {
        Self { severity, rule: rule.into(), subject: None, tool: None, sentence, place, detail: String::new() }
    }

    /// For a file that cannot be loaded.
    pub fn error(path: &Path, cause: impl Display) -> Self {
        Self::error_at(Place { path: path.into(), line: None }, cause)
    }

    pub fn error_at(place: Place, cause: impl Display) -> Self {
        Self::new(Severity::Error, INVALID_FILE, Sentence::new("{}", [&cause]), place)
    }

    /// For a file that loads, and may not do what its author meant.
    pub fn warning(path: &Path, cause: impl Display) -> Self {
        Self::error(path, cause).with_rule(Severity::Warning, "doubtful")
    }

    /// For a file that is not read, and looks meant for the mock.
    pub fn skipped(path: &Path, why: impl Display) -> Self {
        Self::error(path, format_args!("is skipped: {why}")).with_rule(Severity::Warning, SKIPPED_FILE)
    }

    /// For a resource that is well formed, and breaks a rule of the service.
    pub fn refused_by_the_service(self) -> Self {
        self.with_rule(Severity::Error, SERVICE_WOULD_REFUSE)
    }

    /// For what the mock loads, and `ant apply` would fail on.
    pub fn refused_by_ant(self) -> Self {
        Self { rule: ANT_WOULD_REFUSE.into(), ..self }
    }

    pub fn with_rule(self, severity: Severity, rule: &str) -> Self {
        Self { severity, rule: rule.into(), ..self }
    }

    pub fn at_line(mut self, line: usize) -> Self {
        self.place.line = Some(line as u64);
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// As against what only the gate objects to.
    pub fn stops_loading(&self) -> bool {
        self.rule == INVALID_FILE || self.rule == SERVICE_WOULD_REFUSE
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

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", one_line(&self.place.to_string()), self.message())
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

    /// Changes only the values.
    pub fn replace(&mut self, from: &str, to: &str) {
        self.values.iter_mut().for_each(|value| *value = value.replace(from, to));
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

#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    pub path: PathBuf,
    pub line: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}", self.path.display())
    }
}

/// The way from a field of a request body, such as `tools.0.configs`, back to a file.
pub trait Locate: fmt::Debug + Send + Sync {
    /// For a field that is not written, the place of what would hold it.
    fn place(&self, field: &str) -> Place;
}
