//! Loads folders and files. An error given as text has one line for each bad file.

use std::path::{Path, PathBuf};

use super::agent::{UnknownMembers, load_agent};
use super::discover::{FixtureKind, find_files};
use super::fixtures::{Fixture, Fixtures};
use super::identity::identify;
use super::source_file::{FileError, SourceFile};
use super::stub::Stub;
use crate::api::agent::{Agent, SessionAgent};
use crate::api::environment::EnvironmentCreate;
use crate::api::record::Record;
use crate::permission::auto::RuleFile;
use crate::scenario;
use crate::wire::decode::decode;
use crate::wire::error::ApiResult;
use crate::wire::time::Timestamp;

pub fn load_folders(folders: &[PathBuf]) -> Result<Fixtures, String> {
    let mut fixtures = Fixtures::default();
    let mut errors = Vec::new();
    for folder in folders {
        errors.extend(load_folder(&mut fixtures, folder));
    }
    if !errors.is_empty() {
        return Err(errors.iter().map(FileError::to_string).collect::<Vec<_>>().join("\n"));
    }
    Ok(fixtures)
}

/// A folder, or one file alone.
pub fn load_path(path: &Path) -> Result<Fixtures, String> {
    if path.is_dir() {
        return load_folders(&[path.into()]);
    }
    load_file_alone(path).map_err(|error| error.to_string())
}

pub fn load_agent_file(path: &Path) -> Result<Record<Agent>, FileError> {
    load_agent(&mut Fixtures::default(), &SourceFile::read(path)?, UnknownMembers::Trusted)
}

/// With the members that its roster names by path.
pub fn load_session_agent(path: &Path) -> Result<SessionAgent, FileError> {
    let mut fixtures = Fixtures::default();
    let agent = load_agent(&mut fixtures, &SourceFile::read(path)?, UnknownMembers::Trusted)?;
    Ok(fixtures.session_agent(&agent))
}

fn load_file_alone(path: &Path) -> Result<Fixtures, FileError> {
    let source = SourceFile::read(path)?;
    let mut fixtures = Fixtures::default();
    match FixtureKind::of_file(&source)? {
        FixtureKind::Agent => {
            load_agent(&mut fixtures, &source, UnknownMembers::Trusted)?;
        }
        kind => load_source(&mut fixtures, kind, &source)?,
    }
    Ok(fixtures)
}

/// Loads what it can, and gives every error.
fn load_folder(fixtures: &mut Fixtures, folder: &Path) -> Vec<FileError> {
    let files = match find_files(folder) {
        Ok(files) => files,
        Err(error) => return vec![error],
    };
    let is_empty = folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    if files.is_empty() && !is_empty {
        let cause = "found no fixtures; they go in agents/, environments/, scenarios/, evaluator.yaml and stubs.yaml";
        return vec![FileError::new(folder, cause)];
    }
    let mut sources = Vec::new();
    let mut errors = Vec::new();
    for (kind, path) in files {
        match SourceFile::read(&path) {
            Ok(source) => sources.push((kind, source)),
            Err(error) => errors.push(error),
        }
    }
    // A roster names agents that have none, so those come first.
    sources.sort_by_key(|(_, source)| source.value.get("multiagent").is_some());
    for (kind, source) in &sources {
        if let Err(error) = load_source(fixtures, *kind, source) {
            errors.push(error);
        }
    }
    errors
}

pub fn load_source(fixtures: &mut Fixtures, kind: FixtureKind, source: &SourceFile) -> Result<(), FileError> {
    let locate = |error| source.locate(&error);
    match kind {
        FixtureKind::Agent => {
            load_agent(fixtures, source, UnknownMembers::Refused)?;
        }
        FixtureKind::Environment => load_environment(fixtures, source).map_err(locate)?,
        FixtureKind::Scenario => {
            for scenario in scenario::parse(&source.value).map_err(locate)? {
                let warning = |key| FileError::new(&source.path, format_args!("in {:?}, {key}", scenario.name));
                fixtures.warnings.extend(scenario.ignored_keys.iter().map(warning));
                fixtures.scenarios.push(scenario);
            }
        }
        FixtureKind::Rules => {
            let compiled = decode(&source.value).and_then(RuleFile::compile).map_err(locate)?;
            fixtures.rules.extend(compiled.rules);
        }
        // A folder may have had another tool's file of this name all along.
        FixtureKind::Stubs if !Stub::is_meant_by(&source.value) => {
            fixtures.warnings.push(FileError::new(&source.path, "is skipped: it has no entry with `on` or `reply`"));
        }
        FixtureKind::Stubs => fixtures.stubs.extend(Stub::parse_all(&source.value).map_err(locate)?),
    }
    Ok(())
}

fn load_environment(fixtures: &mut Fixtures, source: &SourceFile) -> ApiResult<()> {
    let (id, create): (_, EnvironmentCreate) = identify(&source.path, source.value.clone(), &fixtures.environments)?;
    let (environment, metadata) = create.into_parts()?;
    if let Err(error) = environment.review() {
        fixtures.refusals.push(source.locate(&error));
    }
    let record = Record::new(id, Timestamp(0), metadata, environment)?;
    fixtures.environments.push(Fixture { path: source.path.clone(), record });
    Ok(())
}
