//! Finds fixture files, and tells what each defines.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::source_file::{FileError, SourceFile, extension};
use super::stub::Stub;

/// Bounds a loop of links.
const MAX_FOLDER_DEPTH: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FixtureKind {
    Agent,
    Environment,
    Scenario,
    Rules,
    Stubs,
}

impl FixtureKind {
    const NAMES: [(Self, &str); 4] = [
        (Self::Agent, "agent"),
        (Self::Environment, "environment"),
        (Self::Scenario, "scenario"),
        (Self::Rules, "evaluator"),
    ];

    /// For a file outside a fixtures folder: its `type`, its folder, its keys, or the start of its name.
    pub(super) fn of_file(source: &SourceFile) -> Result<Self, FileError> {
        Self::by_name(|name| source.value["type"] == name)
            .or_else(|| Self::of_folder(source.path.parent()?))
            .or_else(|| Stub::is_meant_by(&source.value).then_some(Self::Stubs))
            .or_else(|| Self::by_keys(&source.value))
            .or_else(|| Self::by_name(|name| stem(&source.path).starts_with(name)))
            .or((extension(&source.path) == "md").then_some(Self::Agent))
            .ok_or_else(|| {
                let cause = "cannot tell what this file defines; put it in agents/, environments/ or scenarios/";
                FileError::new(&source.path, cause)
            })
    }

    fn of_folder(folder: &Path) -> Option<Self> {
        let singular = folder.file_name()?.to_str()?.strip_suffix('s')?;
        Self::by_name(|name| name == singular)
    }

    fn by_name(fits: impl Fn(&str) -> bool) -> Option<Self> {
        Self::NAMES.into_iter().find(|(_, name)| fits(name)).map(|(kind, _)| kind)
    }

    fn by_keys(value: &Value) -> Option<Self> {
        let has = |key| value.get(key).is_some();
        let candidates = [
            (has("model"), Self::Agent),
            (has("steps") || value.is_array(), Self::Scenario),
            (has("rules"), Self::Rules),
            (has("config"), Self::Environment),
        ];
        candidates.into_iter().find(|(fits, _)| *fits).map(|(_, kind)| kind)
    }
}

/// In name order. `folder` is a fixtures folder, or one of its `agents/`, `environments/` and `scenarios/`.
pub fn find_files(folder: &Path) -> Result<Vec<(FixtureKind, PathBuf)>, FileError> {
    if let Some(kind) = FixtureKind::of_folder(folder) {
        return find_files_of_kind(folder, kind, 0);
    }
    let mut files = Vec::new();
    for path in visible_entries(folder)? {
        if path.is_dir() {
            if let Some(kind) = FixtureKind::of_folder(&path) {
                files.extend(find_files_of_kind(&path, kind, 1)?);
            }
        } else if is_fixture_file(&path) && stem(&path) == "evaluator" {
            files.push((FixtureKind::Rules, path));
        } else if is_stubs_file(&path) {
            files.push((FixtureKind::Stubs, path));
        }
    }
    Ok(files)
}

fn find_files_of_kind(
    folder: &Path,
    kind: FixtureKind,
    depth: usize,
) -> Result<Vec<(FixtureKind, PathBuf)>, FileError> {
    if depth > MAX_FOLDER_DEPTH {
        return Err(FileError::new(folder, "folders are nested too deeply"));
    }
    let mut files = Vec::new();
    for path in visible_entries(folder)? {
        if path.is_dir() {
            files.extend(find_files_of_kind(&path, kind, depth + 1)?);
        } else if is_fixture_file(&path) {
            files.push((kind, path));
        }
    }
    Ok(files)
}

fn visible_entries(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    let listing = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(|error| FileError::new(folder, error))?;
    paths.retain(|path| !stem(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

fn is_stubs_file(path: &Path) -> bool {
    stem(path) == "stubs" && is_fixture_file(path) && extension(path) != "md"
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

pub fn is_fixture_file(path: &Path) -> bool {
    ["yaml", "yml", "json", "md"].contains(&extension(path).as_str()) && !stem(path).eq_ignore_ascii_case("readme")
}
