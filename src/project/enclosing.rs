//! The project around a file or a folder that was named by itself, as a pre-commit hook names them.

use std::path::{Path, PathBuf};

use super::accepted::ACCEPTED_FILE;
use super::kind::FixtureKind;
use super::lock::LOCK_FILE;
use super::paths::{absolute, entries, file_name, relative};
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
        let (inside, above) = (absolute(part), folders_above(part));
        let in_a_folder_above = above.iter().flat_map(|folder| entries(folder).unwrap_or_default());
        let top =
            above.iter().find(|folder| is_a_repository(folder)).or(above.iter().find(|folder| is_current(folder)));
        let anywhere =
            top.and_then(|top| Walk::of(top).ok()).into_iter().flat_map(|walk| walk.files).map(|file| file.path);
        let mut files: Vec<PathBuf> =
            in_a_folder_above.chain(anywhere).filter(|path| is_expectations_file(path)).collect();
        files.retain(|path| !absolute(path).starts_with(&inside) && holds_expectations(path));
        files.sort();
        files.dedup();
        let mut enclosing: Option<Self> = None;
        for file in files {
            let is_above = |root: &PathBuf| inside.starts_with(absolute(root));
            let Some(root) =
                Some(folder_of(&file)).filter(is_above).or_else(|| Some(project_of(&file)).filter(is_above))
            else {
                continue;
            };
            let project = enclosing.get_or_insert_with(|| Self { root: root.clone(), expectations: Vec::new() });
            if absolute(&project.root).starts_with(absolute(&root)) {
                project.root = root;
            }
            project.expectations.push(file);
        }
        enclosing
    }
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
    let top =
        above.iter().position(|folder| is_a_repository(folder)).or(above.iter().position(|folder| is_current(folder)));
    above.into_iter().take(top.unwrap_or(0) + 1).find(|folder| has_an_agent(folder)).unwrap_or_else(|| folder_of(file))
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

fn folder_of(file: &Path) -> PathBuf {
    file.with_file_name(".").components().collect()
}

fn is_a_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

fn is_current(folder: &Path) -> bool {
    absolute(folder) == absolute(Path::new("."))
}
