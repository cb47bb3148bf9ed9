//! Tells case files from fixtures, since `check` takes both.

use std::path::Path;

use crate::harness::cases::{Case, files_at};
use crate::project::{SourceFile, is_yaml_or_json};

pub fn is_a_case(path: &Path) -> bool {
    path.is_file()
        && is_yaml_or_json(path)
        && SourceFile::read(path).is_ok_and(|source| Case::is_meant_by(&source.value))
}

/// For a folder that has no fixtures. There, a file with only `steps` is no scenario.
pub fn is_a_folder_of_cases(path: &Path) -> bool {
    let has_steps = |file: &Path| SourceFile::read(file).is_ok_and(|source| source.value.get("steps").is_some());
    path.is_dir() && files_at(path).is_ok_and(|files| files.iter().any(|file| is_a_case(file) || has_steps(file)))
}
