//! The results of `check` and `diff`, for programs and for a pull request.

mod github;
mod markdown;
mod outcome;

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use self::outcome::line_of;
pub use self::outcome::{Outcome, of_file_errors, of_problems};
use super::output::{Failure, print_note, say, write_file};
use crate::permission::gate::{Remark, RemarkKind};

#[derive(Args)]
pub struct Output {
    /// How the result is printed
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Also writes the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// For a comment on a pull request, or a job's summary
    Markdown,
    /// Annotations in GitHub Actions
    Github,
}

impl Output {
    /// Each command prints its own text.
    pub fn write(&self, outcome: &Outcome) -> Result<(), Failure> {
        match self.format {
            Format::Text => {}
            Format::Json => say(format_args!("{:#}", outcome.json())),
            Format::Markdown => say(markdown::of(outcome)),
            Format::Github => say(github::of(outcome)),
        }
        self.junit.as_ref().map_or(Ok(()), |path| write_file(path, &outcome.junit()))
    }
}

/// As text.
pub fn print_remarks(remarks: &[Remark]) {
    for remark in remarks {
        let (label, line) = (remark.kind.name(), line_of(remark));
        match remark.kind {
            RemarkKind::Error | RemarkKind::Warning => print_note(label, line),
            RemarkKind::Advice => say(format_args!("{label}[{}]: {line}", remark.rule)),
            RemarkKind::Looser | RemarkKind::Tighter => say(format_args!("{label}: {line}")),
        }
    }
}
