//! `diff`: what a change lets agents do.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::output::{exit_code, print_failure, say};
use super::remarks::{Format, Outcome, Output, of_file_errors, of_problems, print_remarks};
use crate::permission::gate::{self, Remark, RemarkKind, Sentence};
use crate::project::{self, FileError};

const BAD_INPUT: u8 = 2;

#[derive(Args)]
pub struct DiffArgs {
    /// A project's folder, or one file
    old: PathBuf,
    /// The same, after the change
    new: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn diff(args: &DiffArgs) -> ExitCode {
    let mut remarks = compare(args);
    remarks.sort_by_key(|remark| remark.kind);
    let count = |kind| remarks.iter().filter(|remark| remark.kind == kind).count();
    let is_input_bad = count(RemarkKind::Error) > 0;
    let summary = match (count(RemarkKind::Looser), count(RemarkKind::Tighter)) {
        _ if is_input_bad => Sentence::new("The permissions could not be compared.", []),
        (0, 0) => Sentence::new("No change in permissions.", []),
        (0, tighter) => Sentence::new("Nothing is looser, and ", []).with_count(tighter, " tighter."),
        (looser, tighter) => Sentence::new("", []).with_count(looser, " looser, ").with_count(tighter, " tighter."),
    };
    if args.output.format == Format::Text {
        print_remarks(&remarks);
        say(&summary);
    }
    let outcome = Outcome { command: "diff", is_strict: false, remarks, summaries: vec![summary] };
    if let Err(failure) = args.output.write(&outcome) {
        print_failure(&failure);
        return ExitCode::from(BAD_INPUT);
    }
    if is_input_bad { ExitCode::from(BAD_INPUT) } else { exit_code(outcome.is_ok()) }
}

fn compare(args: &DiffArgs) -> Vec<Remark> {
    let (old, new) = (project::load(&args.old), project::load(&args.new));
    let mut remarks = of_file_errors(RemarkKind::Error, "invalid_file", &old.problems.errors);
    // A change must be able to mend the old side. What is lost of it can only make the new one seem looser.
    remarks.extend(of_file_errors(RemarkKind::Warning, "invalid_file", &old.problems.flaws));
    remarks.extend(of_problems(&new.problems, RemarkKind::Warning));
    let (old_project, new_project) = (old.project(), new.project());
    let has_errors = remarks.iter().any(|remark| remark.kind == RemarkKind::Error);
    if !has_errors && old_project.has_nothing_to_gate() && new_project.has_nothing_to_gate() {
        let error = FileError::new(&args.new, "neither side has an agent, an environment or a deployment");
        return of_file_errors(RemarkKind::Error, "invalid_file", &[error]);
    }
    if !has_errors {
        let named = old.named.as_ref().zip(new.named.as_ref()).map(|(old, new)| (old.key.as_str(), new.key.as_str()));
        remarks.extend(gate::diff(&old_project, &new_project, named));
    }
    remarks
}
