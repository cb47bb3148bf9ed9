//! `check` and `schema`: help with writing fixture files.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use schemars::generate::SchemaSettings;

use super::{Failure, complain, exit_code, say};
use crate::permission::auto::RuleFile;
use crate::project::{Fixtures, Kind, Source};
use crate::scenario::Scenario;
use crate::wire::shapes::{OneOrMany, strict_schemas};

#[derive(Args)]
pub struct CheckArgs {
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn check(args: &CheckArgs) -> ExitCode {
    let mut all_valid = true;
    for path in &args.paths {
        match load(path) {
            Ok(fixtures) => say(format_args!("ok: {} ({})", path.display(), contents(&fixtures))),
            Err(failure) => {
                complain(&failure);
                all_valid = false;
            }
        }
    }
    exit_code(all_valid)
}

fn load(path: &Path) -> Result<Fixtures, Failure> {
    if path.is_dir() {
        return Fixtures::from_folders(&[path.into()]);
    }
    let mut fixtures = Fixtures { trusts_roster_ids: true, ..Fixtures::default() };
    let loaded = Source::read(path).and_then(|source| fixtures.load(Kind::of_file(&source)?, &source));
    loaded.map(|()| fixtures).map_err(|error| error.to_string())
}

fn contents(fixtures: &Fixtures) -> String {
    let Fixtures { agents, environments, scenarios, rules, .. } = fixtures;
    let counts = [
        (agents.len(), "agent"),
        (environments.len(), "environment"),
        (scenarios.len(), "scenario"),
        (rules.len(), "rule"),
    ];
    let parts =
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| crate::wire::text::counted(count, noun));
    parts.reduce(|list, part| list + ", " + &part).unwrap_or_else(|| "nothing".into())
}

#[derive(Args)]
pub struct SchemaArgs {
    file: FileKind,
}

#[derive(Clone, ValueEnum)]
enum FileKind {
    Scenario,
    Evaluator,
}

pub fn schema(args: &SchemaArgs) -> ExitCode {
    let generator = strict_schemas(SchemaSettings::draft07());
    let (title, mut schema) = match args.file {
        FileKind::Scenario => ("agents-mock scenarios", generator.into_root_schema_for::<OneOrMany<Scenario>>()),
        FileKind::Evaluator => ("agents-mock evaluator rules", generator.into_root_schema_for::<RuleFile>()),
    };
    schema.insert("title".into(), title.into());
    say(format_args!("{:#}", schema.as_value()));
    ExitCode::SUCCESS
}
