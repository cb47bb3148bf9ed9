//! The cases that a command line names.

use std::path::{Path, PathBuf};

use super::built_in::{built_in, names};
use super::document::{Case, Group};
use crate::project::{SourceFile, entries, is_yaml_or_json, stem};
use crate::wire::diagnostic::Diagnostic;
use crate::wire::pattern::Compiler;

/// Whether it is a built-in case's name, a file or a folder.
pub fn is_known(name: &str) -> bool {
    names().any(|known| known == name) || Path::new(name).exists()
}

/// Those that are named, or else the default ones; and then those of the groups.
pub fn select(named: &[String], groups: &[Group]) -> Result<Vec<Case>, Diagnostic> {
    let mut cases: Vec<Case> = Vec::new();
    for name in names() {
        let Some(case) = built_in(name)? else { continue };
        let is_in_a_group = case.group.map_or(named.is_empty(), |group| groups.contains(&group));
        let is_named = named.contains(&case.name);
        if is_in_a_group || is_named {
            cases.push(Case { is_optional: !is_named, ..case });
        }
    }
    for name in named.iter().filter(|name| !names().any(|known| known == *name)) {
        add_files_at(Path::new(name), &mut cases)?;
    }
    Ok(cases)
}

/// `path` is a file, or a folder of them.
pub fn add_files_at(path: &Path, cases: &mut Vec<Case>) -> Result<(), Diagnostic> {
    for path in files_at(path)? {
        let case = read_file(&path)?;
        if cases.iter().any(|other| other.name == case.name) {
            return Err(Diagnostic::error(&path, format_args!("another case has the name {:?}", case.name)));
        }
        cases.push(Case { file: Some(path), ..case });
    }
    Ok(())
}

fn read_file(path: &Path) -> Result<Case, Diagnostic> {
    let source = SourceFile::read(path)?;
    Case::parse(source.single("case")?, &stem(path), &mut Compiler::for_a_file()).map_err(|error| source.locate(&error))
}

/// The file itself, or a folder's files in name order.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = entries(path).map_err(|error| Diagnostic::error(path, error))?;
    files.retain(|file| !stem(file).starts_with('.') && is_yaml_or_json(file));
    if files.is_empty() {
        return Err(Diagnostic::error(path, "this folder has no .yaml, .yml or .json file"));
    }
    Ok(files)
}

/// With no names, it gives none, and not the default cases.
pub fn select_named(names: &[String]) -> Result<Vec<Case>, Diagnostic> {
    if names.is_empty() { Ok(Vec::new()) } else { select(names, &[]) }
}
