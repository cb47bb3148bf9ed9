//! `check`: whether files are valid, and whether their agents keep to the expectations.

use std::path::{Path, PathBuf};

use clap::Args;

use super::output::{CommandResult, exit_code, say};
use super::remarks::{Format, Outcome, Output, of_file_errors, of_problems, print_remarks};
use crate::contract::cases::{self, Case};
use crate::engine::Settings;
use crate::http;
use crate::permission::gate::{self, AuditRule, Remark, RemarkKind, Sentence};
use crate::project::{self, FileError, Fixtures, SourceFile};
use crate::wire::decode::decode;
use crate::wire::text::counted;

/// An error cannot be waived.
const WAIVABLE_WARNINGS: [&str; 3] = ["skipped_file", "doubtful", "unused_waiver"];

#[derive(Args)]
pub struct CheckArgs {
    /// A project's folder, or one file
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Adds the advice of Anthropic's secure-deployment guide
    #[arg(long)]
    audit: bool,
    /// Warnings and advice fail too
    #[arg(long)]
    strict: bool,
    /// Waives a kind of advice or warning (repeatable)
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = parse_rule)]
    allow: Vec<String>,
    #[command(flatten)]
    output: Output,
}

fn parse_rule(name: &str) -> Result<String, String> {
    if !WAIVABLE_WARNINGS.contains(&name) {
        decode::<AuditRule>(&name.into())
            .map_err(|error| format!("{}, {}", error.cause(), WAIVABLE_WARNINGS.join(", ")))?;
    }
    Ok(name.into())
}

pub fn check(args: &CheckArgs) -> CommandResult {
    let mut outcome = Outcome { command: "check", is_strict: args.strict, remarks: Vec::new(), summaries: Vec::new() };
    for path in &args.paths {
        let (mut remarks, contents) = check_path(path, args.audit);
        remarks.retain(|remark| !args.allow.contains(&remark.rule));
        remarks.sort_by_key(|remark| remark.kind);
        let is_ok = !remarks.iter().any(|remark| remark.kind.fails(args.strict));
        let summary =
            Sentence::new(if is_ok { "ok: {} ({})" } else { "failed: {} ({})" }, [&path.display(), &contents]);
        if args.output.format == Format::Text {
            print_text(&remarks, &summary);
        }
        outcome.remarks.extend(remarks);
        outcome.summaries.push(summary);
    }
    args.output.write(&outcome)?;
    Ok(exit_code(outcome.is_ok()))
}

fn print_text(remarks: &[Remark], summary: &Sentence) {
    print_remarks(remarks);
    // An error explains the exit status by itself.
    if remarks.iter().all(|remark| remark.kind != RemarkKind::Error) {
        say(summary);
    }
}

/// Also says what the path holds.
fn check_path(path: &Path, audits: bool) -> (Vec<Remark>, String) {
    if SourceFile::read(path).is_ok_and(|source| Case::is_meant_by(&source.value)) {
        return (
            of_file_errors(RemarkKind::Error, "invalid_file", cases::read_file(path).err().as_slice()),
            "1 case".into(),
        );
    }
    // By themselves they could only be seen to be well formed, and `ok` would be taken for more.
    let is_expectations = project::is_expectations_file(path) && path.is_file();
    let root = if is_expectations { &path.with_file_name(".") } else { path };
    let fixtures = project::load(root);
    let mut remarks = of_problems(&fixtures.problems, RemarkKind::Error);
    remarks.extend(of_file_errors(RemarkKind::Error, "invalid_file", &useless_stubs(root, &fixtures)));
    let project = fixtures.project();
    // The agent that an expectation names may be in a file that did not load.
    let is_whole = fixtures.problems.errors.is_empty() && fixtures.problems.flaws.is_empty();
    remarks.extend(
        gate::hold(&project, &fixtures.expectations).into_iter().filter(|remark| is_whole || remark.subject.is_some()),
    );
    if audits {
        remarks.extend(gate::audit(&project, &fixtures.expectations.waivers));
    }
    (remarks, contents(&fixtures))
}

fn useless_stubs(path: &Path, fixtures: &Fixtures) -> Vec<FileError> {
    let errors = fixtures.stubs.iter().filter_map(|stub| http::check_stub(stub).err());
    errors.map(|error| FileError::new(path, format_args!("a stub would never answer: {error}"))).collect()
}

fn contents(fixtures: &Fixtures) -> String {
    let counts = [
        (fixtures.agents.len(), "agent"),
        (fixtures.environments.len(), "environment"),
        (fixtures.skills.len(), "skill"),
        (fixtures.memory_stores.len(), "memory store"),
        (fixtures.vaults.len(), "vault"),
        (fixtures.deployments.len(), "deployment"),
        (fixtures.scenarios.len(), "scenario"),
        (fixtures.rules.len(), "rule"),
        (fixtures.stubs.len(), "stub"),
        (fixtures.settings.changes_from(&Settings::default()).len(), "setting"),
        (fixtures.expectations.all.len(), "expectation"),
        (fixtures.expectations.waivers.len(), "waiver"),
    ];
    let parts: Vec<String> =
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)).collect();
    if parts.is_empty() { "nothing".into() } else { parts.join(", ") }
}
