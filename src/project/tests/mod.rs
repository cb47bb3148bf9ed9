//! The gate, on projects that are loaded as users' files are.

mod changes;
mod property;
mod random;

use std::path::Path;

use super::{FixtureKind, Fixtures, SourceFile, load_sources};
use crate::gate;
use crate::wire::diagnostic::Diagnostic;

/// Each file's kind is that of its folder.
fn load(files: &[(String, String)]) -> Fixtures {
    let source = |(path, text): &(String, String)| {
        (FixtureKind::by_folder(Path::new(path)).unwrap(), SourceFile::parse(Path::new(path), text).unwrap())
    };
    load_sources(files.iter().map(source).collect()).unwrap()
}

fn diff(old: &Fixtures, new: &Fixtures) -> Vec<Diagnostic> {
    gate::diff(&old.project(), &new.project(), None)
}
