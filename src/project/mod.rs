//! Fixture files: the agents, environments, scenarios and rules that every workspace starts with.

mod agent;
mod source;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::source::{FileError, Source, parse_document};
use crate::api::agent::Agent;
use crate::api::environment::{Environment, EnvironmentCreate};
use crate::api::record::{Record, Resource};
use crate::permission::auto::{Rule, RuleFile};
use crate::scenario::{self, Scenario};
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

/// Bounds a loop of links.
const MAX_FOLDER_DEPTH: usize = 8;

#[derive(Debug, Default)]
pub struct Fixtures {
    pub agents: Vec<Fixture<Agent>>,
    pub environments: Vec<Fixture<Environment>>,
    pub scenarios: Vec<Arc<Scenario>>,
    pub rules: Vec<Rule>,
    /// For a file that is read alone, whose roster may name agents that are kept elsewhere.
    pub trusts_roster_ids: bool,
}

#[derive(Debug)]
pub struct Fixture<T> {
    pub path: PathBuf,
    /// Its times are set when a workspace copies it.
    pub record: Record<T>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Agent,
    Environment,
    Scenario,
    Rules,
}

impl Kind {
    const NAMES: [(Self, &str); 4] = [
        (Self::Agent, "agent"),
        (Self::Environment, "environment"),
        (Self::Scenario, "scenario"),
        (Self::Rules, "evaluator"),
    ];

    fn of_folder(folder: &Path) -> Option<Self> {
        let name = folder.file_name()?.to_str()?.strip_suffix('s')?;
        Self::NAMES.into_iter().find(|(_, known)| *known == name).map(|(kind, _)| kind)
    }

    /// For a file outside a fixtures folder: its `type`, its folder, its keys, or the start of its name.
    pub fn of_file(source: &Source) -> Result<Self, FileError> {
        let named = |is_named: &dyn Fn(&str) -> bool| {
            Self::NAMES.into_iter().find(|(_, name)| is_named(name)).map(|(kind, _)| kind)
        };
        let has = |key| source.value.get(key).is_some();
        let by_keys = [
            (has("model"), Self::Agent),
            (has("steps") || source.value.is_array(), Self::Scenario),
            (has("rules"), Self::Rules),
            (has("config"), Self::Environment),
        ];
        named(&|name| source.value["type"] == name)
            .or_else(|| Self::of_folder(source.path.parent()?))
            .or_else(|| by_keys.into_iter().find(|(fits, _)| *fits).map(|(_, kind)| kind))
            .or_else(|| named(&|name| stem(&source.path).starts_with(name)))
            .or((source::extension(&source.path) == "md").then_some(Self::Agent))
            .ok_or_else(|| {
                FileError::new(
                    &source.path,
                    "cannot tell what this file defines; put it in agents/, environments/ or scenarios/",
                )
            })
    }
}

impl Fixtures {
    /// The error has one line for each bad file.
    pub fn from_folders(folders: &[PathBuf]) -> Result<Self, String> {
        let mut fixtures = Self::default();
        let errors: Vec<String> =
            folders.iter().flat_map(|folder| fixtures.load_folder(folder)).map(|error| error.to_string()).collect();
        if errors.is_empty() { Ok(fixtures) } else { Err(errors.join("\n")) }
    }

    /// Loads what it can of a fixtures folder, and gives every error.
    fn load_folder(&mut self, folder: &Path) -> Vec<FileError> {
        let mut files = Vec::new();
        if let Err(error) = find_files(folder, Kind::of_folder(folder), 0, &mut files) {
            return vec![error];
        }
        let is_empty = folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if files.is_empty() && !is_empty {
            return vec![FileError::new(
                folder,
                "found no fixtures; they go in agents/, environments/, scenarios/ and evaluator.yaml",
            )];
        }
        let mut errors = Vec::new();
        let read = files
            .into_iter()
            .filter_map(|(kind, path)| Some((kind, Source::read(&path).map_err(|error| errors.push(error)).ok()?)));
        let mut sources: Vec<(Kind, Source)> = read.collect();
        // A roster names agents that have none, so those come first.
        sources.sort_by_key(|(_, source)| source.value.get("multiagent").is_some());
        errors.extend(sources.iter().filter_map(|(kind, source)| self.load(*kind, source).err()));
        errors
    }

    pub fn load(&mut self, kind: Kind, source: &Source) -> Result<(), FileError> {
        let loaded = match kind {
            Kind::Agent => return self.load_agent(source).map(drop),
            Kind::Environment => self.load_environment(source),
            Kind::Scenario => scenario::parse(&source.value).map(|scenarios| self.scenarios.extend(scenarios)),
            Kind::Rules => decode(&source.value).and_then(RuleFile::compile).map(|(rules, _)| self.rules.extend(rules)),
        };
        loaded.map_err(|error| source.blame(&error))
    }

    fn load_environment(&mut self, source: &Source) -> ApiResult<()> {
        let (id, create) = identify::<_, EnvironmentCreate>(&source.path, source.value.clone(), &self.environments)?;
        let (environment, metadata) = create.into_parts()?;
        let record = Record::new(id, Timestamp(0), metadata, environment)?;
        self.environments.push(Fixture { path: source.path.clone(), record });
        Ok(())
    }
}

/// Takes out the keys that are not part of the create body, and gives the id.
fn identify<T: Resource, Create: DeserializeOwned>(
    path: &Path,
    mut value: Value,
    loaded: &[Fixture<T>],
) -> ApiResult<(Id, Create)> {
    let mut take = |key| value.as_object_mut().and_then(|fields| fields.remove(key));
    ensure(take("type").is_none_or(|kind| kind == T::TYPE), || {
        ApiError::field("type", format_args!("expected {:?}", T::TYPE))
    })?;
    let id = match take("id") {
        None => Id::derived(T::PREFIX, stem(path).as_bytes()),
        Some(id) => id.as_str().and_then(|id| Id::parse(T::PREFIX, id)).ok_or_else(|| {
            ApiError::field(
                "id",
                format_args!("expected {}_01 and 22 letters or digits other than 0, I, O and l", T::PREFIX),
            )
        })?,
    };
    if let Some(other) = loaded.iter().find(|other| other.record.id == id) {
        return Err(ApiError::field(
            "id",
            format_args!("{id} is taken by {}; rename one file, or give it an id", other.path.display()),
        ));
    }
    Ok((id, decode(&value)?))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

fn is_fixture_file(path: &Path) -> bool {
    ["yaml", "yml", "json", "md"].contains(&source::extension(path).as_str())
        && !stem(path).eq_ignore_ascii_case("readme")
}

/// In name order. `kind` is that of the folder, or `None` at the top of a fixtures folder.
fn find_files(
    folder: &Path,
    kind: Option<Kind>,
    depth: usize,
    files: &mut Vec<(Kind, PathBuf)>,
) -> Result<(), FileError> {
    let listing = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(|error| FileError::new(folder, error))?;
    paths.retain(|path| !stem(path).starts_with('.'));
    paths.sort();
    for path in paths {
        match (path.is_dir(), kind) {
            (true, _) if depth == MAX_FOLDER_DEPTH => {
                return Err(FileError::new(&path, "folders are nested too deeply"));
            }
            (true, Some(_)) => find_files(&path, kind, depth + 1, files)?,
            (true, None) if Kind::of_folder(&path).is_some() => {
                find_files(&path, Kind::of_folder(&path), depth + 1, files)?
            }
            (false, Some(kind)) if is_fixture_file(&path) => files.push((kind, path)),
            (false, None) if is_fixture_file(&path) && stem(&path) == "evaluator" => files.push((Kind::Rules, path)),
            _ => {}
        }
    }
    Ok(())
}
