//! What is amiss in a project, by what follows from it.

use std::collections::HashSet;

use super::file_error::FileError;

/// A folder that the first release loaded must keep loading. So it matters whether that release read a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// It did, and the id that it derived holds.
    Format1,
    /// It could not load this folder at all.
    New,
    /// It may have loaded this folder, and passed over the file.
    BesideFormat1,
}

#[derive(Debug, Default)]
pub struct Problems {
    /// The server does not start.
    pub errors: Vec<FileError>,
    /// Errors that the first release did not see. `check` fails, and the server starts without what cannot be read.
    pub flaws: Vec<FileError>,
    /// What the service would refuse. `check` fails, and it loads all the same.
    pub refusals: Vec<FileError>,
    /// Files that are not read, and look meant.
    pub skipped: Vec<FileError>,
    /// Doubts, and keys that have no effect.
    pub warnings: Vec<FileError>,
}

impl Problems {
    pub(super) fn add(&mut self, error: FileError, standing: Standing) {
        match standing {
            Standing::Format1 | Standing::New => self.errors.push(error),
            Standing::BesideFormat1 => self.flaws.push(error),
        }
    }

    /// A bad file is met again by each file that names it.
    pub(super) fn drop_repeats(&mut self) {
        let mut seen = HashSet::new();
        self.errors.retain(|error| seen.insert(error.to_string()));
        self.flaws.retain(|flaw| seen.insert(flaw.to_string()));
    }

    /// What the user of a server that has started should know.
    pub fn notes(&self) -> Vec<String> {
        let refusals = self.refusals.iter().map(|refusal| format!("the service would refuse this: {refusal}"));
        let others = self.flaws.iter().chain(&self.skipped).chain(&self.warnings);
        refusals.chain(others.map(FileError::to_string)).collect()
    }
}
