//! Tells what a file defines: by its `type`, else its folder, else its name, as `ant apply` does.

use std::path::Path;

use serde_json::Value;

use super::accepted::{ACCEPTED_FILE, AcceptedChange};
use super::kind::FixtureKind;
use super::paths::{file_name, folder_name, is_markdown, is_yaml_or_json, stem};
use super::shape;
use super::source_file::{SourceFile, read_fixture_text};
use super::stub::Stub;
use super::walk::{FoundFile, is_expectations_file};
use crate::wire::diagnostic::Diagnostic;
use crate::wire::text::is_near;
use crate::wire::yaml::has_front_matter;

/// Markdown that coding agents read.
const NOTES: [&str; 3] = ["agents", "claude", "gemini"];

pub enum Recognition {
    Taken(FixtureKind, SourceFile),
    /// It is meant for us, and cannot be read.
    Broken(Diagnostic),
    /// It may be meant for us.
    Skipped(Diagnostic),
    Unrelated,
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
        Ok(source) if source.value.is_string() && type_in_text(&text).is_some() => Recognition::Broken(
            Diagnostic::error(&file.path, "this is one text, and has no keys; put a plain space after each colon"),
        ),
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
    Recognition::Skipped(Diagnostic::skipped(path, why))
}

fn unreadable(file: &FoundFile, by_path: Option<FixtureKind>, error: Diagnostic) -> Recognition {
    // Pages such as `deployment.md` are mostly documentation.
    let may_be_prose = is_markdown(&file.path) && by_path != Some(FixtureKind::Agent);
    match by_path.or(file.top_folder) {
        None => Recognition::Unrelated,
        Some(_) if is_notes(&file.path) => Recognition::Unrelated,
        Some(FixtureKind::Settings) => skipped(&file.path, error.sentence),
        Some(_) if may_be_prose && file.top_folder.is_none() => skipped(&file.path, error.sentence),
        Some(_) => Recognition::Broken(error),
    }
}

fn is_notes(path: &Path) -> bool {
    is_markdown(path) && NOTES.contains(&stem(path).to_lowercase().as_str())
}

fn without_front_matter(file: &FoundFile, by_path: Option<FixtureKind>, text: &str) -> Recognition {
    let looks_meant = file.top_folder.is_some()
        || text.trim().is_empty()
        || (by_path == Some(FixtureKind::Agent) && (shape::reads_like_an_agent(text) || !is_named_like_a_page(file)));
    if by_path.is_none() || !looks_meant || is_notes(&file.path) {
        return Recognition::Unrelated;
    }
    skipped(&file.path, "it does not start with front matter between two --- lines")
}

/// Such as `agent-onboarding.md`, or anything below `docs/`.
fn is_named_like_a_page(FoundFile { path, depth, .. }: &FoundFile) -> bool {
    let is_in_docs = path.ancestors().skip(1).take(*depth).any(|folder| file_name(folder).starts_with("doc"));
    is_in_docs || FixtureKind::split_name(path).is_some_and(|(_, rest)| !rest.is_empty())
}

fn unparsable(file: &FoundFile, by_path: Option<FixtureKind>, text: &str, error: Diagnostic) -> Recognition {
    // Below `agents/`, a folder for each agent may hold the files of a whole application.
    let is_in_its_folder =
        file.top_folder.is_some_and(|top_folder| top_folder != FixtureKind::Agent || by_path.is_some());
    if is_in_its_folder {
        return Recognition::Broken(error);
    }
    match type_in_text(text).or(by_path).or(file.top_folder) {
        Some(kind) if kind.prefix().is_some() && shape::reads_like_another_tools(text) => Recognition::Unrelated,
        Some(kind) if shape::reads_like(kind, text) => Recognition::Broken(error),
        // Many tools have a file of this name.
        Some(FixtureKind::Settings) => Recognition::Unrelated,
        Some(_) if by_path.is_some() => skipped(&file.path, error.sentence),
        _ => Recognition::Unrelated,
    }
}

fn type_in_text(text: &str) -> Option<FixtureKind> {
    let written = text.lines().find_map(|line| line.strip_prefix("type:"))?.trim();
    FixtureKind::IN_A_FILE.into_iter().find(|kind| kind.name() == written)
}

fn parsed(file: &FoundFile, by_path: Option<FixtureKind>, source: SourceFile) -> Recognition {
    let value = &source.value;
    if file_name(&file.path) == ACCEPTED_FILE && AcceptedChange::is_meant_by(value) {
        return Recognition::Unrelated;
    }
    if let Some(top_folder) = file.top_folder.filter(|top_folder| is_of_its_top_folder(*top_folder, by_path, value)) {
        return Recognition::Taken(top_folder, source);
    }
    if shape::holds_parts_of_an_agent(value) {
        return Recognition::Unrelated;
    }
    let named = FixtureKind::by_type(value).or(by_path);
    match named.or(file.top_folder) {
        Some(kind) if shape::is_shaped_like(kind, value) => Recognition::Taken(kind, source),
        _ if shape::is_another_tools(value) => Recognition::Unrelated,
        Some(kind) if named.is_some() && shape::may_be_meant_as(kind, value) => match value {
            Value::Null => skipped(&file.path, "it defines nothing"),
            _ => skipped(&file.path, format_args!("its keys are not those of {}", kind.noun())),
        },
        _ => misplaced(file, value),
    }
}

/// Below a top folder, a file that has that kind's keys is of that kind, whatever its name says.
fn is_of_its_top_folder(top_folder: FixtureKind, by_path: Option<FixtureKind>, value: &Value) -> bool {
    let has_other_type = FixtureKind::by_type(value).is_some_and(|kind| kind != top_folder);
    let has_other_name = by_path.is_some_and(|kind| kind != top_folder);
    match top_folder {
        FixtureKind::Agent | FixtureKind::Environment if has_other_type || value.is_null() => false,
        FixtureKind::Agent if value.is_array() && shape::holds_parts_of_an_agent(value) => false,
        FixtureKind::Agent => value.get("model").is_some() || by_path == Some(top_folder),
        FixtureKind::Environment => !has_other_name || shape::has_only_keys_of(top_folder, value),
        _ => by_path != Some(FixtureKind::Expectations) || shape::guess(value) != by_path,
    }
}

/// For a file that neither its `type` nor its path gives a kind.
fn misplaced(file: &FoundFile, value: &Value) -> Recognition {
    let path = &file.path;
    let folder = folder_name(path).replace('-', "_");
    let mut with_a_folder = FixtureKind::IN_A_FILE.into_iter().chain([FixtureKind::Scenario]);
    let may_be_misnamed = file.depth == 1 && FixtureKind::by_folder(path).is_none();
    if let Some(kind) = with_a_folder.find(|kind| may_be_misnamed && is_near(&folder, &kind.folder())) {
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
            return Recognition::Broken(Diagnostic::error(path, "is not read: name the file expectations.yaml"));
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
pub fn kind_of_named(source: &SourceFile) -> Result<FixtureKind, Diagnostic> {
    let (path, value) = (&source.path, &source.value);
    let has = |key| value.get(key).is_some();
    let with_a_top_folder =
        |fits: &dyn Fn(FixtureKind) -> bool| FixtureKind::WITH_A_TOP_FOLDER.into_iter().find(|kind| fits(*kind));
    let by_keys = [
        (FixtureKind::Stubs, Stub::is_meant_by(value)),
        (FixtureKind::Expectations, shape::guess(value) == Some(FixtureKind::Expectations)),
        (FixtureKind::Settings, shape::guess(value) == Some(FixtureKind::Settings)),
        (FixtureKind::Scenario, has("steps") || value.is_array()),
        (FixtureKind::Rules, has("rules")),
        (FixtureKind::Environment, has("config")),
    ];
    FixtureKind::by_type(value)
        .or_else(|| with_a_top_folder(&|kind| kind.folder() == folder_name(path)))
        .or(has("model").then_some(FixtureKind::Agent))
        .or_else(|| FixtureKind::by_folder(path))
        .or_else(|| by_keys.into_iter().find(|(_, fits)| *fits).map(|(kind, _)| kind))
        .or_else(|| FixtureKind::by_name(path))
        .or_else(|| with_a_top_folder(&|kind| stem(path).starts_with(kind.name())))
        .or_else(|| FixtureKind::by_whole_name(path))
        .or(is_markdown(path).then_some(FixtureKind::Agent))
        .ok_or_else(|| {
            let remedy = "give it a `type`, or put it in a folder such as agents/, environments/ or scenarios/";
            Diagnostic::error(path, format_args!("cannot tell what this file defines; {remedy}"))
        })
}
