//! `diff`: what a change lets agents do.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::diagnostics::{Format, GateResult, OutputArgs, print_diagnostics};
use super::output::{exit_code, print_failure, say};
use crate::wire::diagnostic::{Diagnostic, Sentence, Severity};
use crate::{gate, project};

const BAD_INPUT: u8 = 2;

#[derive(Args)]
pub struct DiffArgs {
    /// A project's folder, or one file
    old: PathBuf,
    /// The same, after the change
    new: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn diff(args: &DiffArgs) -> ExitCode {
    let mut diagnostics = compare(args);
    diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
    let count = |kind| diagnostics.iter().filter(|diagnostic| diagnostic.severity == kind).count();
    let is_input_bad = count(Severity::Error) > 0;
    let summary = match (count(Severity::Looser), count(Severity::Tighter)) {
        _ if is_input_bad => Sentence::new("The permissions could not be compared.", []),
        (0, 0) => Sentence::new("No change in permissions.", []),
        (0, tighter) => Sentence::new("Nothing is looser, and ", []).with_count(tighter, " tighter."),
        (looser, tighter) => Sentence::new("", []).with_count(looser, " looser, ").with_count(tighter, " tighter."),
    };
    if args.output.format == Format::Text {
        print_diagnostics(&diagnostics);
        say(&summary);
    }
    let result = GateResult { command: "diff", is_strict: false, diagnostics, summaries: vec![summary] };
    if let Err(failure) = args.output.write(&result) {
        print_failure(&failure);
        return ExitCode::from(BAD_INPUT);
    }
    if is_input_bad { ExitCode::from(BAD_INPUT) } else { exit_code(result.is_ok()) }
}

fn compare(args: &DiffArgs) -> Vec<Diagnostic> {
    let (old, new) = (project::load(&args.old), project::load(&args.new));
    // A change must be able to mend the old side. What is lost of it can only make the new one seem looser.
    let severity = if args.old.exists() { Severity::Warning } else { Severity::Error };
    let mut diagnostics: Vec<_> = old.errors().map(|error| Diagnostic { severity, ..error.clone() }).collect();
    diagnostics.extend(new.diagnostics.iter().cloned());
    let (old_project, new_project) = (old.project(), new.project());
    let has_errors = diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
    if !has_errors && old_project.has_nothing_to_gate() && new_project.has_nothing_to_gate() {
        return vec![Diagnostic::error(&args.new, "neither side has an agent, an environment or a deployment")];
    }
    if !has_errors {
        let named = old.named.as_ref().zip(new.named.as_ref()).map(|(old, new)| (old.key.as_str(), new.key.as_str()));
        diagnostics.extend(gate::diff(&old_project, &new_project, named));
    }
    diagnostics
}
