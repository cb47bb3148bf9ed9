//! The gate, on projects that are loaded as users' files are.

mod changes;
mod expectations;
mod property;
mod random;
mod schemas;

use std::collections::HashMap;
use std::path::Path;

use super::{FixtureKind, Fixtures, SourceFile, load_sources};
use crate::gate;
use crate::gate::{AppliedProject, ProjectRevision};
use crate::wire::diagnostic::Diagnostic;

/// Each file's kind is that of its folder. A file in no folder has expectations.
fn load(files: &[(String, String)]) -> Fixtures {
    let source = |(path, text): &(String, String)| {
        (
            FixtureKind::by_folder(Path::new(path)).unwrap_or(FixtureKind::Expectations),
            SourceFile::parse(Path::new(path), text).unwrap(),
        )
    };
    load_sources(files.iter().map(source).collect()).unwrap()
}

/// As if the service took on just what the new files say.
fn diff(old: &Fixtures, new: &Fixtures) -> Vec<Diagnostic> {
    let applied = AppliedProject { project: new.project(), remedies: HashMap::new(), diagnostics: Vec::new() };
    let (old_project, new_project) = (old.project(), new.project());
    let old = ProjectRevision { project: &old_project, expectations: &old.expectations, named: None };
    gate::diff(&old, &ProjectRevision { project: &new_project, expectations: &new.expectations, named: None }, &applied)
}
