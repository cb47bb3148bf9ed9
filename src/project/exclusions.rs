//! The files and folders that `--exclude` names.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::paths::{relative, tidy};

#[derive(Debug, Clone, Default)]
pub struct ExcludedPaths {
    globs: GlobSet,
    /// The root as the user wrote it, where the project that is read is a copy.
    written_root: Option<PathBuf>,
}

impl ExcludedPaths {
    pub fn new(globs: &[String]) -> Result<Self, String> {
        let parse = |glob: &String| {
            GlobBuilder::new(glob.trim_start_matches("./").trim_end_matches('/')).literal_separator(true).build()
        };
        let parsed: Result<Vec<_>, _> = globs.iter().map(parse).collect();
        let globs = parsed.and_then(GlobSet::new).map_err(|error| format!("--exclude: {error}"))?;
        Ok(Self { globs, written_root: None })
    }

    pub fn for_a_copy_of(&self, root: &Path) -> Self {
        Self { written_root: Some(root.into()), ..self.clone() }
    }

    /// A glob can name the path or a folder that it lies in: within the project, or as the user would write it.
    pub fn has(&self, root: &Path, path: &Path) -> bool {
        if self.globs.is_empty() {
            return false;
        }
        let within = PathBuf::from(relative(root, path));
        let written = tidy(&self.written_root.as_deref().unwrap_or(root).join(&within));
        // The folders above the root are no part of the project.
        let depth = within.components().count();
        within.ancestors().take(depth).chain(written.ancestors().take(depth)).any(|path| self.globs.is_match(path))
    }
}
