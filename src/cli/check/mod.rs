//! `check`: whether files are valid, and whether their agents keep to the expectations.

mod cases;
mod checker;

use std::path::PathBuf;

use clap::Args;

use self::checker::{Checker, PathResult};
use super::diagnostics::{Format, GateResult, OutputArgs, print_diagnostics};
use super::output::{CommandResult, exit_code, say};
use crate::gate::AuditRule;
use crate::project::ExcludedPaths;
use crate::wire::decode::decode;
use crate::wire::diagnostic::{ANT_WOULD_REFUSE, Diagnostic, SKIPPED_FILE, Sentence, Severity};

/// Besides advice. No other error can be waived.
const WAIVABLE: [&str; 4] = [SKIPPED_FILE, "doubtful", "unused_waiver", ANT_WOULD_REFUSE];

#[derive(Args)]
pub struct CheckArgs {
    /// The project's folder, a part of it, or case files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also checks the expectations in this file. You can repeat it
    #[arg(long, value_name = "FILE")]
    expectations: Vec<PathBuf>,
    /// Skips these files or folders, which you never deploy. You can repeat it
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Adds advice from Anthropic's guide to secure deployment
    #[arg(long)]
    audit: bool,
    /// Fails on warnings and advice too
    #[arg(long)]
    strict: bool,
    /// Ignores the advice or warnings of this rule. You can repeat it
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = parse_rule)]
    allow: Vec<String>,
    #[command(flatten)]
    output: OutputArgs,
}

fn parse_rule(name: &str) -> Result<String, String> {
    if !WAIVABLE.contains(&name) {
        decode::<AuditRule>(&name.into()).map_err(|error| format!("{}, {}", error.cause(), WAIVABLE.join(", ")))?;
    }
    Ok(name.into())
}

pub fn check(args: &CheckArgs) -> CommandResult {
    let mut result =
        GateResult { command: "check", is_strict: args.strict, diagnostics: Vec::new(), summaries: Vec::new() };
    let checker = Checker {
        exclusions: ExcludedPaths::new(&args.exclude)?,
        expectations: &args.expectations,
        audits: args.audit,
    };
    for (path, checked) in args.paths.iter().zip(checker.check_all(&args.paths)) {
        let PathResult { mut diagnostics, contents, has_an_agent } = checked;
        diagnostics.retain(|diagnostic| !args.allow.contains(&diagnostic.rule));
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        let words = match diagnostics.iter().any(|diagnostic| diagnostic.severity.fails(args.strict)) {
            true => "failed: {} ({})",
            false if has_an_agent => "ok: {} ({})",
            false => "valid, with no agent: {} ({})",
        };
        let summary = Sentence::new(words, [&path.display(), &contents]);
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
