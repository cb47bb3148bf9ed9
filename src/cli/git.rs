//! A copy of a git revision's files, for `diff --base`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::output::Failure;
use crate::project::{absolute, relative};
use crate::wire::diagnostic::{Diagnostic, Sentence};

/// The copy is deleted with this. The repository itself is not changed.
pub struct BaseCopy {
    _folder: TempDir,
    revision: String,
    /// The top of the copy.
    top: PathBuf,
    /// What the user's path is in the copy. It may not exist there.
    pub path: PathBuf,
    /// The top of the working tree.
    repository: PathBuf,
}

impl BaseCopy {
    /// `path` lies in the working tree.
    pub fn new(revision: &str, path: &Path) -> Result<Self, Failure> {
        let real = path.canonicalize().map_err(|error| format!("{}: {error}", path.display()))?;
        let start = if real.is_dir() { real.as_path() } else { real.parent().unwrap_or(&real) };
        let top = output_of(git(start).args(["rev-parse", "--show-toplevel"]))?;
        let repository = Path::new(&top).canonicalize().map_err(|error| format!("{top}: {error}"))?;
        let tree = output_of(git(start).args([
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{tree}}"),
        ]))
        .map_err(|_| {
            format!("git knows no revision {revision:?}. If this clone is shallow, fetch more of its history")
        })?;
        let cannot_copy = |error| format!("cannot make a copy of {revision}: {error}");
        let folder = tempfile::tempdir().map_err(cannot_copy)?;
        // A resource can be named after its folder, so the copy has the same name.
        let top = folder.path().join("base").join(repository.file_name().unwrap_or_default());
        // Searches for files in the folders above stop at this.
        std::fs::create_dir_all(top.join(".git")).map_err(cannot_copy)?;
        // Unlike `git archive`, this gives every file, and unlike a worktree it runs no hook.
        let with_own_index = || {
            let mut command = git(&repository);
            command.env("GIT_INDEX_FILE", folder.path().join("index")).env("GIT_LFS_SKIP_SMUDGE", "1");
            command
        };
        output_of(with_own_index().args(["read-tree", "--no-sparse-checkout", &tree]))?;
        output_of(with_own_index().args(["checkout-index", "--all", &format!("--prefix={}/", top.display())]))?;
        let path = top.join(relative(&repository, &real)).components().collect();
        Ok(Self { _folder: folder, revision: revision.into(), top, path, repository })
    }

    /// The copy will be gone, and a pull request can show an annotation only on its own files.
    pub fn move_to_working_tree(&self, diagnostic: &mut Diagnostic) {
        diagnostic.sentence.replace(&format!("{}{}", self.top.display(), std::path::MAIN_SEPARATOR), "");
        let Ok(within) = absolute(&diagnostic.place.path).strip_prefix(&self.top).map(Path::to_owned) else { return };
        let here = Path::new(".").canonicalize().unwrap_or_default();
        let path = Path::new(".").join(relative(&here, &self.repository.join(within)));
        if std::fs::read(&path).ok() != std::fs::read(&diagnostic.place.path).ok() {
            diagnostic.place.line = None;
        }
        if diagnostic.stops_loading() {
            diagnostic.sentence = Sentence::new("in {}: ", [&self.revision]).then(diagnostic.sentence.clone());
        }
        diagnostic.place.path = path;
    }
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null());
    command
}

fn output_of(command: &mut Command) -> Result<String, Failure> {
    let output = command.output().map_err(|error| format!("--base needs git, which cannot be run: {error}"))?;
    if !output.status.success() {
        return Err(format!("--base: git says: {}", String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).into())
}
