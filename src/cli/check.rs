//! `check` and `schema`: help with writing fixture files.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use schemars::generate::SchemaSettings;

use super::output::{Failure, exit_code, print_failure, print_note, say};
use crate::contract::cases::{self, Case};
use crate::http;
use crate::permission::auto::RuleFile;
use crate::project::{self, Fixtures, SourceFile, StubSpec};
use crate::scenario::Scenario;
use crate::wire::shapes::{OneOrMany, strict_schemas};
use crate::wire::text::counted;

#[derive(Args)]
pub struct CheckArgs {
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn check(args: &CheckArgs) -> ExitCode {
    let mut all_valid = true;
    for path in &args.paths {
        if let Err(failure) = check_path(path) {
            print_failure(&failure);
            all_valid = false;
        }
    }
    exit_code(all_valid)
}

fn check_path(path: &Path) -> Result<(), Failure> {
    if SourceFile::read(path).is_ok_and(|source| Case::is_meant_by(&source.value)) {
        cases::read_file(path).map_err(|error| error.to_string())?;
        say(format_args!("ok: {} (1 case)", path.display()));
        return Ok(());
    }
    let fixtures = project::load_path(path)?;
    for warning in &fixtures.warnings {
        print_note("warning", warning);
    }
    for stub in &fixtures.stubs {
        http::check_stub(stub).map_err(|error| format!("{}: a stub would never answer: {error}", path.display()))?;
    }
    if !fixtures.refusals.is_empty() {
        return Err(fixtures.refusals.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
    }
    say(format_args!("ok: {} ({})", path.display(), contents(&fixtures)));
    Ok(())
}

fn contents(fixtures: &Fixtures) -> String {
    let Fixtures { agents, environments, scenarios, rules, stubs, .. } = fixtures;
    let counts = [
        (agents.len(), "agent"),
        (environments.len(), "environment"),
        (scenarios.len(), "scenario"),
        (rules.len(), "rule"),
        (stubs.len(), "stub"),
    ];
    let parts: Vec<String> =
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)).collect();
    if parts.is_empty() { "nothing".into() } else { parts.join(", ") }
}

#[derive(Args)]
pub struct SchemaArgs {
    file: FileKind,
}

#[derive(Clone, ValueEnum)]
enum FileKind {
    Scenario,
    Evaluator,
    Case,
    Stubs,
}

pub fn schema(args: &SchemaArgs) -> ExitCode {
    let generator = strict_schemas(SchemaSettings::draft07());
    let (title, mut schema) = match args.file {
        FileKind::Scenario => ("agents-mock scenarios", generator.into_root_schema_for::<OneOrMany<Scenario>>()),
        FileKind::Evaluator => ("agents-mock evaluator rules", generator.into_root_schema_for::<RuleFile>()),
        FileKind::Case => ("agents-mock case", generator.into_root_schema_for::<Case>()),
        FileKind::Stubs => ("agents-mock stubs", generator.into_root_schema_for::<OneOrMany<StubSpec>>()),
    };
    schema.insert("title".into(), title.into());
    say(format_args!("{:#}", schema.as_value()));
    ExitCode::SUCCESS
}
