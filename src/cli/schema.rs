//! `schema`: JSON Schemas for editors.

use std::process::ExitCode;

use clap::{Args, ValueEnum};
use schemars::generate::SchemaSettings;

use super::output::say;
use crate::engine::Settings;
use crate::gate::EntrySpec;
use crate::harness::cases::Case;
use crate::model::Scenario;
use crate::permission::auto::RuleFile;
use crate::project::StubSpec;
use crate::wire::shapes::{OneOrMany, strict_schemas};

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
    Settings,
    Expectations,
}

pub fn schema(args: &SchemaArgs) -> ExitCode {
    let generator = strict_schemas(SchemaSettings::draft07());
    let (title, mut schema) = match args.file {
        FileKind::Scenario => ("agents-mock scenarios", generator.into_root_schema_for::<OneOrMany<Scenario>>()),
        FileKind::Evaluator => ("agents-mock evaluator rules", generator.into_root_schema_for::<RuleFile>()),
        FileKind::Case => ("agents-mock case", generator.into_root_schema_for::<Case>()),
        FileKind::Stubs => ("agents-mock stubs", generator.into_root_schema_for::<OneOrMany<StubSpec>>()),
        FileKind::Settings => ("agents-mock settings", generator.into_root_schema_for::<Settings>()),
        FileKind::Expectations => {
            ("agents-mock expectations", generator.into_root_schema_for::<OneOrMany<EntrySpec>>())
        }
    };
    schema.insert("title".into(), title.into());
    say(format_args!("{:#}", schema.as_value()));
    ExitCode::SUCCESS
}
