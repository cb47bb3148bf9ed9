//! Where and why a request could not be read, in the service's words.

use std::fmt;
use std::fmt::Write;

use serde::de;
use serde::de::{Expected, Unexpected};

use crate::wire::error::ApiError;

#[derive(Debug, thiserror::Error)]
#[error("{problem:?}")]
pub struct DecodeError {
    /// Innermost first, as the error passes outwards.
    path: Vec<Segment>,
    problem: Problem,
}

#[derive(Debug)]
pub enum Segment {
    Key(String),
    Index(usize),
}

#[derive(Debug)]
pub enum Problem {
    Missing,
    UnknownField(String, &'static [&'static str]),
    UnknownTag(String, &'static [&'static str]),
    UnknownValue(String, &'static [&'static str]),
    /// Says what was expected and not what was found, which may be a secret.
    WrongType(String),
    Other(String),
}

/// The service writes `tools[0].name` in some errors, and `tools.0.name` in others.
#[derive(Clone, Copy, PartialEq)]
enum IndexStyle {
    Brackets,
    Dots,
}

impl DecodeError {
    pub fn within(mut self, segment: Segment) -> Self {
        self.path.push(segment);
        self
    }

    pub fn with_valid_parameters(self) -> ApiError {
        let Problem::UnknownField(name, accepted) = &self.problem else { return self.into() };
        ApiError::invalid(format_args!("Unknown query parameter '{name}'. Valid parameters: {}.", sorted(accepted)))
    }

    fn path(&self, style: IndexStyle) -> String {
        let mut path = String::new();
        for segment in self.path.iter().rev() {
            let dot = if path.is_empty() { "" } else { "." };
            let _ = match segment {
                Segment::Key(key) => write!(path, "{dot}{key}"),
                Segment::Index(index) if style == IndexStyle::Brackets => write!(path, "[{index}]"),
                Segment::Index(index) => write!(path, "{dot}{index}"),
            };
        }
        path
    }
}

impl From<Problem> for DecodeError {
    fn from(problem: Problem) -> Self {
        Self { path: Vec::new(), problem }
    }
}

impl de::Error for DecodeError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Problem::Other(message.to_string()).into()
    }

    fn invalid_type(_: Unexpected, expected: &dyn Expected) -> Self {
        let expected = match expected.to_string().as_str() {
            "u16" | "u32" | "u64" => "a whole number, not negative and not too large".into(),
            "i32" | "i64" => "a whole number".into(),
            other => other.into(),
        };
        Problem::WrongType(expected).into()
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(found: &str, accepted: &'static [&'static str]) -> Self {
        Problem::UnknownValue(found.into(), accepted).into()
    }

    fn unknown_field(found: &str, accepted: &'static [&'static str]) -> Self {
        Self::from(Problem::UnknownField(found.into(), accepted)).within(Segment::Key(found.into()))
    }

    fn missing_field(name: &'static str) -> Self {
        Self::from(Problem::Missing).within(Segment::Key(name.into()))
    }
}

impl From<DecodeError> for ApiError {
    fn from(error: DecodeError) -> Self {
        let path = error.path(IndexStyle::Brackets);
        let failed = |problem: fmt::Arguments| {
            let separator = if path.is_empty() { "" } else { ": " };
            Self::invalid(format_args!("Failed to parse request: {path}{separator}{problem}")).at(&path)
        };
        match &error.problem {
            Problem::Missing => Self::field(error.path(IndexStyle::Dots), "Field required"),
            Problem::UnknownField(name, accepted) => {
                let accepted = sorted(accepted);
                Self::invalid(format_args!("Failed to parse request body: unknown field {name:?}"))
                    .at(&path)
                    .hint(format_args!("at {path}; accepted there: {accepted}"))
            }
            Problem::UnknownTag(found, accepted) => failed(format_args!("{found:?} is not a valid value"))
                .hint(format_args!("expected one of {}", sorted(accepted))),
            Problem::UnknownValue(found, accepted) => {
                failed(format_args!("{found:?} is not a valid value; expected one of {}", sorted(accepted)))
            }
            Problem::WrongType(expected) => failed(format_args!("expected {expected}")),
            Problem::Other(message) => failed(format_args!("{message}")),
        }
    }
}

pub fn sorted(names: &[&str]) -> String {
    if names.is_empty() {
        return "none".into();
    }
    let mut names = names.to_vec();
    names.sort_unstable();
    names.join(", ")
}
