//! Tells what a file defines: by its `type`, else its folder, else its name, as `ant apply` does.

use std::path::Path;

use serde_json::Value;

use super::file_error::FileError;
use super::kind::FixtureKind;
use super::paths::{folder_name, is_markdown, is_yaml_or_json, stem};
use super::shape;
use super::source_file::{SourceFile, read_fixture_text};
use super::stub::Stub;
use super::walk::FoundFile;
use crate::wire::text::is_near;
use crate::wire::yaml::has_front_matter;

/// Markdown that coding agents read.
const NOTES: [&str; 3] = ["agents", "claude", "gemini"];

pub enum Recognition {
    Taken(FixtureKind, SourceFile),
    /// It is meant for us, and cannot be read.
    Broken(FileError),
    /// It may be meant for us.
    Skipped(FileError),
    Unrelated,
}

pub fn is_expectations_file(path: &Path) -> bool {
    stem(path).eq_ignore_ascii_case(FixtureKind::Expectations.name()) && is_yaml_or_json(path)
}

/// For a file that a walk came upon.
pub fn recognize(file: &FoundFile) -> Recognition {
    let by_path = kind_by_path(file);
    let text = match read_fixture_text(&file.path) {
        Ok(text) => text,
        Err(error) => return unreadable(file, by_path, error),
    };
    if is_markdown(&file.path) && !has_front_matter(&text) {
        return without_front_matter(file, by_path, &text);
    }
    match SourceFile::parse(&file.path, &text) {
        Ok(source) if source.value.is_string() && type_in_text(&text).is_some() => Recognition::Broken(FileError::new(
            &file.path,
            "this is one text, and has no keys; put a plain space after each colon",
        )),
        Ok(source) => parsed(file, by_path, source),
        Err(error) => unparsable(file, by_path, &text, error),
    }
}

fn kind_by_path(FoundFile { path, depth, .. }: &FoundFile) -> Option<FixtureKind> {
    if is_expectations_file(path) {
        return Some(FixtureKind::Expectations);
    }
    let at_the_top = FixtureKind::by_whole_name(path).filter(|_| *depth == 0);
    at_the_top.or_else(|| FixtureKind::by_folder(path)).or_else(|| FixtureKind::by_name(path))
}

fn skipped(path: &Path, why: impl std::fmt::Display) -> Recognition {
    Recognition::Skipped(FileError::new(path, format_args!("is skipped: {why}")))
}

fn unreadable(file: &FoundFile, by_path: Option<FixtureKind>, error: FileError) -> Recognition {
    // Pages such as `deployment.md` are mostly documentation.
    let may_be_prose = is_markdown(&file.path) && by_path != Some(FixtureKind::Agent);
    match by_path.or(file.home) {
        None => Recognition::Unrelated,
        Some(_) if is_notes(&file.path) => Recognition::Unrelated,
        Some(FixtureKind::Settings) => skipped(&file.path, error.cause),
        Some(_) if may_be_prose && file.home.is_none() => skipped(&file.path, error.cause),
        Some(_) => Recognition::Broken(error),
    }
}

fn is_notes(path: &Path) -> bool {
    is_markdown(path) && NOTES.contains(&stem(path).to_lowercase().as_str())
}

fn without_front_matter(file: &FoundFile, by_path: Option<FixtureKind>, text: &str) -> Recognition {
    let is_documentation = by_path != Some(FixtureKind::Agent) && file.home.is_none() && !text.trim().is_empty();
    let looks_meant = by_path.is_some() && !is_documentation;
    if !looks_meant || is_notes(&file.path) {
        return Recognition::Unrelated;
    }
    skipped(&file.path, "it does not start with front matter between two --- lines")
}

fn unparsable(file: &FoundFile, by_path: Option<FixtureKind>, text: &str, error: FileError) -> Recognition {
    // Below `agents/`, a folder for each agent may hold the files of a whole application.
    let is_at_home = file.home.is_some_and(|home| home != FixtureKind::Agent || by_path.is_some());
    if is_at_home {
        return Recognition::Broken(error);
    }
    match type_in_text(text).or(by_path).or(file.home) {
        Some(kind) if kind.prefix().is_some() && shape::reads_like_another_tools(text) => Recognition::Unrelated,
        Some(kind) if shape::reads_like(kind, text) => Recognition::Broken(error),
        // Many tools have a file of this name.
        Some(FixtureKind::Settings) => Recognition::Unrelated,
        Some(_) if by_path.is_some() => skipped(&file.path, error.cause),
        _ => Recognition::Unrelated,
    }
}

fn type_in_text(text: &str) -> Option<FixtureKind> {
    let written = text.lines().find_map(|line| line.strip_prefix("type:"))?.trim();
    FixtureKind::IN_A_FILE.into_iter().find(|kind| kind.name() == written)
}

fn parsed(file: &FoundFile, by_path: Option<FixtureKind>, source: SourceFile) -> Recognition {
    let value = &source.value;
    if let Some(home) = file.home.filter(|home| stays_at_home(*home, by_path, value)) {
        return Recognition::Taken(home, source);
    }
    if shape::holds_parts_of_an_agent(value) {
        return Recognition::Unrelated;
    }
    let named = FixtureKind::by_type(value).or(by_path);
    match named.or(file.home) {
        Some(kind) if shape::is_shaped_like(kind, value) => Recognition::Taken(kind, source),
        _ if shape::is_another_tools(value) => Recognition::Unrelated,
        Some(kind) if named.is_some() && shape::may_be_meant_as(kind, value) => match value {
            Value::Null => skipped(&file.path, "it defines nothing"),
            _ => skipped(&file.path, format_args!("its keys are not those of {}", kind.noun())),
        },
        _ => misplaced(file, value),
    }
}

/// Whatever the first release read is what it was then, whatever its name says.
fn stays_at_home(home: FixtureKind, by_path: Option<FixtureKind>, value: &Value) -> bool {
    let has_other_type = FixtureKind::by_type(value).is_some_and(|kind| kind != home);
    let has_other_name = by_path.is_some_and(|kind| kind != home);
    match home {
        FixtureKind::Agent | FixtureKind::Environment if has_other_type || value.is_null() => false,
        FixtureKind::Agent if value.is_array() && shape::holds_parts_of_an_agent(value) => false,
        FixtureKind::Agent => value.get("model").is_some() || by_path == Some(home),
        FixtureKind::Environment => !has_other_name || shape::has_only_keys_of(home, value),
        _ => by_path != Some(FixtureKind::Expectations) || shape::guess(value) != by_path,
    }
}

/// For a file that neither its `type` nor its path gives a kind.
fn misplaced(file: &FoundFile, value: &Value) -> Recognition {
    let path = &file.path;
    let folder = folder_name(path).replace('-', "_");
    let mut with_a_folder = FixtureKind::IN_A_FILE.into_iter().chain([FixtureKind::Scenario]);
    if let Some(kind) = with_a_folder.find(|kind| file.depth == 1 && is_near(&folder, &kind.folder())) {
        return skipped(path, format_args!("its folder is not named {}/", kind.folder()));
    }
    let is_misspelt = |kind: FixtureKind| is_near(&stem(path), kind.name());
    let kind = match shape::guess(value) {
        Some(kind) => kind,
        None if is_misspelt(FixtureKind::Expectations) && is_yaml_or_json(path) => FixtureKind::Expectations,
        None => return Recognition::Unrelated,
    };
    let remedy = match kind {
        // A gate that is not held must not pass.
        FixtureKind::Expectations if shape::is_shaped_like(kind, value) => {
            return Recognition::Broken(FileError::new(path, "is not read: name the file expectations.yaml"));
        }
        FixtureKind::Expectations => return Recognition::Unrelated,
        FixtureKind::Scenario => "only scenarios/ at the top of a folder is read for those".into(),
        FixtureKind::Rules | FixtureKind::Stubs | FixtureKind::Settings => {
            format!("only {}.yaml at the top of a folder is read for those", kind.name())
        }
        _ => format!("add `type: {}`, or move it into {}/", kind.name(), kind.folder()),
    };
    skipped(path, format_args!("it looks like {}; {remedy}", kind.noun()))
}

/// For a file that the user named.
pub fn kind_of_named(source: &SourceFile) -> Result<FixtureKind, FileError> {
    let (path, value) = (&source.path, &source.value);
    let has = |key| value.get(key).is_some();
    let of_format_1 =
        |fits: &dyn Fn(FixtureKind) -> bool| FixtureKind::OF_FORMAT_1.into_iter().find(|kind| fits(*kind));
    let by_keys = [
        (FixtureKind::Stubs, Stub::is_meant_by(value)),
        (FixtureKind::Expectations, shape::guess(value) == Some(FixtureKind::Expectations)),
        (FixtureKind::Settings, shape::guess(value) == Some(FixtureKind::Settings)),
        (FixtureKind::Scenario, has("steps") || value.is_array()),
        (FixtureKind::Rules, has("rules")),
        (FixtureKind::Environment, has("config")),
    ];
    FixtureKind::by_type(value)
        .or_else(|| of_format_1(&|kind| kind.folder() == folder_name(path)))
        .or(has("model").then_some(FixtureKind::Agent))
        .or_else(|| FixtureKind::by_folder(path))
        .or_else(|| by_keys.into_iter().find(|(_, fits)| *fits).map(|(kind, _)| kind))
        .or_else(|| FixtureKind::by_name(path))
        .or_else(|| of_format_1(&|kind| stem(path).starts_with(kind.name())))
        .or_else(|| FixtureKind::by_whole_name(path))
        .or(is_markdown(path).then_some(FixtureKind::Agent))
        .ok_or_else(|| {
            let remedy = "give it a `type`, or put it in a folder such as agents/, environments/ or scenarios/";
            FileError::new(path, format_args!("cannot tell what this file defines; {remedy}"))
        })
}
