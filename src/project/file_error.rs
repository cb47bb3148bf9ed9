//! What is wrong with a user's file.

use std::fmt;
use std::path::Path;

use crate::wire::place::Place;
use crate::wire::text::one_line;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub struct FileError {
    pub place: Place,
    pub cause: String,
}

impl FileError {
    pub fn new(path: &Path, cause: impl fmt::Display) -> Self {
        Self::at(Place { path: path.into(), line: None }, cause)
    }

    pub fn at(place: Place, cause: impl fmt::Display) -> Self {
        Self { place, cause: cause.to_string() }
    }

    pub fn at_line(mut self, line: usize) -> Self {
        self.place.line = Some(line as u64);
        self
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&one_line(&format!("{}: {}", self.place, self.cause)))
    }
}
