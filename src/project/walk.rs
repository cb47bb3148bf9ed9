//! Finds the files and folders below a project's root that could define something for the server. The gate also
//! looks at what this leaves out: see `ant/scan.rs`.

use std::path::{Path, PathBuf};

use super::kind::FixtureKind;
use super::lock::LOCK_FILE;
use super::paths::{entries, extension, file_name, is_markdown, is_yaml_or_json, stem};
use crate::api::skill::MANIFEST_FILE;
use crate::wire::diagnostic::Diagnostic;

/// Bounds a loop of links.
const MAX_DEPTH_IN_A_TOP_FOLDER: usize = 8;
const MAX_DEPTH: usize = 64;
const TOOLS_FOLDERS: [&str; 2] = ["node_modules", "__pycache__"];
/// Below a top folder such as `agents/`, a folder of such a name is read like any other.
const BUILD_FOLDERS: [&str; 5] = ["build", "dist", "target", "vendor", "venv"];
const UNREAD_EXTENSIONS: [&str; 5] = ["jsonc", "json5", "jsonl", "mdx", "txt"];

pub struct FoundFile {
    pub path: PathBuf,
    /// The kind of the folder at the top that it lies below, such as `agents/`.
    pub top_folder: Option<FixtureKind>,
    /// How many folders lie between it and the root.
    pub depth: usize,
}

/// Each list is in name order.
#[derive(Default)]
pub struct Walk {
    pub files: Vec<FoundFile>,
    pub skills: Vec<PathBuf>,
    pub locks: Vec<PathBuf>,
    pub skipped: Vec<Diagnostic>,
}

pub fn is_skill_folder(folder: &Path) -> bool {
    folder.join(MANIFEST_FILE).is_file()
}

pub fn is_expectations_file(path: &Path) -> bool {
    stem(path).eq_ignore_ascii_case(FixtureKind::Expectations.name()) && is_yaml_or_json(path)
}

/// `.gitignore` does not count, because `ant apply` deploys ignored files too.
pub fn is_never_read(path: &Path) -> bool {
    let name = file_name(path);
    name.starts_with('.') || TOOLS_FOLDERS.contains(&name.as_str())
}

impl Walk {
    pub fn of(root: &Path) -> Result<Self, Diagnostic> {
        let mut walk = Self::default();
        walk.enter(root, FixtureKind::of_top_folder(root), 0)?;
        Ok(walk)
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Path) -> bool) {
        self.files.retain(|file| is_kept(&file.path));
        self.skills.retain(|path| is_kept(path));
        self.locks.retain(|path| is_kept(path));
        self.skipped.retain(|skipped| is_kept(&skipped.place.path));
    }

    fn enter(&mut self, folder: &Path, top_folder: Option<FixtureKind>, depth: usize) -> Result<(), Diagnostic> {
        if depth > if top_folder.is_some() { MAX_DEPTH_IN_A_TOP_FOLDER } else { MAX_DEPTH } {
            return Err(Diagnostic::error(folder, "folders are nested too deeply"));
        }
        for path in entries(folder).map_err(|error| Diagnostic::error(folder, error))? {
            if is_never_read(&path) {
                if depth == 0 && file_name(&path).starts_with('.') {
                    self.add_expectations_in(&path);
                }
                continue;
            }
            if path.is_dir() {
                let top_folder = top_folder.or(FixtureKind::of_top_folder(&path).filter(|_| depth == 0));
                self.add_folder(path, top_folder, depth + 1)?;
            } else {
                self.add_file(path, top_folder, depth);
            }
        }
        Ok(())
    }

    /// Teams keep such files in `.github/`, where a change needs an owner's review.
    fn add_expectations_in(&mut self, hidden_folder: &Path) {
        let paths = entries(hidden_folder).unwrap_or_default().into_iter().filter(|path| is_expectations_file(path));
        self.files.extend(paths.map(|path| FoundFile { path, top_folder: None, depth: 1 }));
    }

    fn add_folder(&mut self, folder: PathBuf, top_folder: Option<FixtureKind>, depth: usize) -> Result<(), Diagnostic> {
        let is_build_output = BUILD_FOLDERS.contains(&file_name(&folder).as_str());
        if folder.join("pyvenv.cfg").exists() || (top_folder.is_none() && is_build_output) {
            return Ok(());
        }
        if is_skill_folder(&folder) {
            self.skills.push(folder);
            return Ok(());
        }
        if top_folder.is_some() {
            return self.enter(&folder, top_folder, depth);
        }
        if !folder.is_symlink()
            && let Err(error) = self.enter(&folder, None, depth)
        {
            self.skipped.push(Diagnostic::skipped(&error.place.path, error.sentence));
        }
        Ok(())
    }

    fn add_file(&mut self, path: PathBuf, top_folder: Option<FixtureKind>, depth: usize) {
        let is_pipe_or_device = path.exists() && !path.is_file();
        if is_pipe_or_device || stem(&path).eq_ignore_ascii_case("readme") {
            return;
        }
        if file_name(&path) == LOCK_FILE {
            self.locks.push(path);
        } else if is_yaml_or_json(&path) || is_markdown(&path) {
            let is_rules = depth == 0 && stem(&path) == FixtureKind::Rules.name();
            let top_folder =
                top_folder.or(is_rules.then_some(FixtureKind::Rules)).filter(|_| extension(&path) != "markdown");
            self.files.push(FoundFile { path, top_folder, depth });
        } else if has_wrong_extension(&path) && (top_folder.is_some() || FixtureKind::by_name(&path).is_some()) {
            self.skipped.push(Diagnostic::skipped(&path, "only .md, .yaml, .yml and .json files are read"));
        }
    }
}

/// A text file counts only as `a.yaml.txt`, which some editors make.
fn has_wrong_extension(path: &Path) -> bool {
    let (extension, inner) = (extension(path), PathBuf::from(stem(path)));
    UNREAD_EXTENSIONS.contains(&extension.as_str())
        && (extension != "txt" || is_yaml_or_json(&inner) || is_markdown(&inner))
}
