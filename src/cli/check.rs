//! `check`: whether files are valid, and whether their agents keep to the expectations.

use std::path::{Path, PathBuf};

use clap::Args;

use super::diagnostics::{Format, GateResult, OutputArgs, print_diagnostics};
use super::output::{CommandResult, exit_code, say};
use crate::engine::Settings;
use crate::gate::AuditRule;
use crate::harness::cases;
use crate::harness::cases::Case;
use crate::project::{Fixtures, SourceFile};
use crate::wire::decode::decode;
use crate::wire::diagnostic::{Diagnostic, SERVICE_WOULD_REFUSE, Sentence, Severity};
use crate::wire::text::counted;
use crate::{gate, http, project};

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
    output: OutputArgs,
}

fn parse_rule(name: &str) -> Result<String, String> {
    if !WAIVABLE_WARNINGS.contains(&name) {
        decode::<AuditRule>(&name.into())
            .map_err(|error| format!("{}, {}", error.cause(), WAIVABLE_WARNINGS.join(", ")))?;
    }
    Ok(name.into())
}

pub fn check(args: &CheckArgs) -> CommandResult {
    let mut result =
        GateResult { command: "check", is_strict: args.strict, diagnostics: Vec::new(), summaries: Vec::new() };
    for path in &args.paths {
        let (mut diagnostics, contents) = check_path(path, args.audit);
        diagnostics.retain(|diagnostic| !args.allow.contains(&diagnostic.rule));
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        let is_ok = !diagnostics.iter().any(|diagnostic| diagnostic.severity.fails(args.strict));
        let summary =
            Sentence::new(if is_ok { "ok: {} ({})" } else { "failed: {} ({})" }, [&path.display(), &contents]);
        if args.output.format == Format::Text {
            print_text(&diagnostics, &summary);
        }
        result.diagnostics.extend(diagnostics);
        result.summaries.push(summary);
    }
    args.output.write(&result)?;
    Ok(exit_code(result.is_ok()))
}

fn print_text(diagnostics: &[Diagnostic], summary: &Sentence) {
    print_diagnostics(diagnostics);
    // An error explains the exit status by itself.
    if diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error) {
        say(summary);
    }
}

/// Also says what the path holds.
fn check_path(path: &Path, audits: bool) -> (Vec<Diagnostic>, String) {
    if SourceFile::read(path).is_ok_and(|source| Case::is_meant_by(&source.value)) {
        return (Vec::from_iter(cases::read_file(path).err()), "1 case".into());
    }
    // By themselves they could only be seen to be well formed, and `ok` would be taken for more.
    let is_expectations = project::is_expectations_file(path) && path.is_file();
    let root = if is_expectations { &path.with_file_name(".") } else { path };
    let fixtures = project::load(root);
    let mut diagnostics = fixtures.diagnostics.clone();
    diagnostics.extend(useless_stubs(root, &fixtures));
    let project = fixtures.project();
    // The agent that an expectation names may be in a file that did not load.
    let is_whole = fixtures.errors().all(|error| error.rule == SERVICE_WOULD_REFUSE);
    diagnostics.extend(
        gate::hold(&project, &fixtures.expectations)
            .into_iter()
            .filter(|diagnostic| is_whole || diagnostic.subject.is_some()),
    );
    if audits {
        diagnostics.extend(gate::audit(&project, &fixtures.expectations.waivers));
    }
    (diagnostics, contents(&fixtures))
}

fn useless_stubs(path: &Path, fixtures: &Fixtures) -> Vec<Diagnostic> {
    let errors = fixtures.stubs.iter().filter_map(|stub| http::check_stub(stub).err());
    errors.map(|error| Diagnostic::error(path, format_args!("a stub would never answer: {error}"))).collect()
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
