//! The project around a file or a folder that was named by itself, as a pre-commit hook names them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::accepted::ACCEPTED_FILE;
use super::kind::FixtureKind;
use super::lock::LOCK_FILE;
use super::paths::{absolute, entries, file_name, folder_of, relative};
use super::recognize::{Recognition, recognize};
use super::shape;
use super::source_file::SourceFile;
use super::walk::{FoundFile, Walk, is_expectations_file};

/// The project whose expectations hold for `part`, and which is larger than it.
#[derive(Clone)]
pub struct EnclosingProject {
    pub root: PathBuf,
    /// Its files of expectations that lie outside the part.
    pub expectations: Vec<PathBuf>,
}

impl EnclosingProject {
    /// A file of expectations holds for the nearest folder, at or above it, that has an agent.
    pub fn of(part: &Path) -> Option<Self> {
        let inside = absolute(part);
        let is_above = |folder: &PathBuf| inside.starts_with(absolute(folder));
        let root_of =
            |file: &PathBuf| Some(folder_of(file)).filter(is_above).or_else(|| Some(project_of(file)).filter(is_above));
        let (roots, expectations): (Vec<PathBuf>, Vec<PathBuf>) =
            expectations_around(part).into_iter().filter_map(|file| Some((root_of(&file)?, file))).unzip();
        let outermost = roots.into_iter().min_by_key(|root| absolute(root).components().count())?;
        Some(Self { root: outermost, expectations })
    }
}

/// The files outside the part that lie directly in a folder above it, or anywhere below the top.
fn expectations_around(part: &Path) -> BTreeSet<PathBuf> {
    let above = folders_above(part);
    let mut files: BTreeSet<PathBuf> = above.iter().flat_map(|folder| entries(folder).unwrap_or_default()).collect();
    if let Some(walk) = index_of_top(&above).and_then(|top| Walk::of(&above[top]).ok()) {
        files.extend(walk.files.into_iter().map(|file| file.path));
    }
    files.retain(|path| {
        is_expectations_file(path) && !absolute(path).starts_with(absolute(part)) && holds_expectations(path)
    });
    files
}

/// For a file that means nothing by itself, such as `expectations.yaml` or a list of tools: the project that it serves.
pub fn project_served_by(file: &Path) -> Option<PathBuf> {
    let is_taken_in = || SourceFile::read(file).is_ok_and(|source| shape::holds_parts_of_an_agent(&source.value));
    let is_accepted = || SourceFile::read(file).is_ok_and(|source| !source.value.is_object());
    let serves_a_project = is_expectations_file(file)
        || file_name(file) == LOCK_FILE
        || (file_name(file) == ACCEPTED_FILE && is_accepted())
        || is_taken_in();
    (file.is_file() && serves_a_project).then(|| project_of(file))
}

/// The nearest folder that has an agent, or else the file's own.
fn project_of(file: &Path) -> PathBuf {
    let above = folders_above(file);
    let count = index_of_top(&above).unwrap_or(0) + 1;
    above.into_iter().take(count).find(|folder| has_an_agent(folder)).unwrap_or_else(|| folder_of(file))
}

fn has_an_agent(folder: &Path) -> bool {
    let is_an_agent = |file: &FoundFile| matches!(recognize(file), Recognition::Taken(FixtureKind::Agent, _));
    Walk::of(folder).is_ok_and(|walk| walk.files.iter().any(is_an_agent))
}

/// Other tools have files of this name too.
fn holds_expectations(path: &Path) -> bool {
    let file = FoundFile { path: path.into(), top_folder: None, depth: 1 };
    matches!(recognize(&file), Recognition::Taken(..) | Recognition::Broken(_))
}

/// The nearest first, and none above the repository. They are written as `path` is: from here, or in full.
fn folders_above(path: &Path) -> Vec<PathBuf> {
    let (mut folders, full) = (Vec::new(), absolute(&path.join(".")));
    for (below, folder) in full.ancestors().zip(full.ancestors().skip(1)) {
        if is_a_repository(below) {
            break;
        }
        folders.push(if path.is_absolute() {
            folder.into()
        } else {
            Path::new(".").join(relative(Path::new("."), folder)).components().collect()
        });
    }
    folders
}

fn is_a_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// How far a search goes: to the top of the repository, or outside one, to the current folder.
fn index_of_top(folders: &[PathBuf]) -> Option<usize> {
    let is_current = |folder: &PathBuf| absolute(folder) == absolute(Path::new("."));
    folders.iter().position(|folder| is_a_repository(folder)).or_else(|| folders.iter().position(is_current))
}
