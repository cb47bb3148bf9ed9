//! Where in a user's files something is written.

use std::fmt;
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    pub path: PathBuf,
    pub line: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}", self.path.display())
    }
}

/// The way from a field of a request body, such as `tools.0.configs`, back to a file.
pub trait Locate: fmt::Debug + Send + Sync {
    /// For a field that is not written, the place of what would hold it.
    fn place(&self, field: &str) -> Place;
}
