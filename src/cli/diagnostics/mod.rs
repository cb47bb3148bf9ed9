//! The results of `check` and `diff`, for programs and for a pull request.

mod github;
mod markdown;
mod result;

use std::path::PathBuf;

use clap::{Args, ValueEnum};

pub use self::result::GateResult;
use super::output::{Failure, print_note, say, write_file};
use crate::wire::diagnostic::{Diagnostic, Severity};

#[derive(Args)]
pub struct OutputArgs {
    /// Prints the result in this format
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
    /// Fits a comment on a pull request, or a job's summary
    Markdown,
    /// Makes annotations in GitHub Actions
    Github,
}

impl OutputArgs {
    /// Each command prints its own text.
    pub fn write(&self, result: &GateResult) -> Result<(), Failure> {
        match self.format {
            Format::Text => {}
            Format::Json => say(format_args!("{:#}", result.json())),
            Format::Markdown => say(markdown::of(result)),
            Format::Github => say(github::of(result)),
        }
        self.junit.as_ref().map_or(Ok(()), |path| write_file(path, &result.junit()))
    }
}

/// As text.
pub fn print_diagnostics(diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics {
        let (label, line) = (diagnostic.severity.name(), diagnostic.to_string());
        match diagnostic.severity {
            Severity::Error | Severity::Warning => print_note(label, line),
            Severity::Advice => say(format_args!("{label}[{}]: {line}", diagnostic.rule)),
            Severity::Looser | Severity::NotDeployed | Severity::Accepted | Severity::Tighter => {
                say(format_args!("{label}: {line}"))
            }
        }
    }
}
