//! The kind that `ant` gives a file. Unlike the mock, it does not ask whether the file's keys bear that out.

use std::path::Path;

use serde_json::Value;

use crate::project::kind::FixtureKind;
use crate::project::paths::is_markdown;
use crate::project::source_file::SourceFile;
use crate::wire::yaml;

/// `ant` reads no further.
pub fn first_document(source: &SourceFile) -> &Value {
    if source.documents > 1 { yaml::items(&source.value).first().unwrap_or(&Value::Null) } else { &source.value }
}

/// For a file that `ant` comes upon in a folder, or through a glob.
pub fn kind_when_found(path: &Path, document: &Value) -> Option<FixtureKind> {
    let declares_something = match document {
        Value::Object(fields) => is_markdown(path) || !fields.is_empty(),
        other => is_markdown(path) && other.is_null(),
    };
    // Other tools keep secrets in `vaults/`.
    let fits_its_folder = |kind: &FixtureKind| *kind != FixtureKind::Vault || document.get("display_name").is_some();
    let by_path = || FixtureKind::by_folder(path).filter(fits_its_folder).or_else(|| FixtureKind::by_name(path));
    FixtureKind::by_type(document).or_else(|| by_path().filter(|_| declares_something))
}

/// For a file that another file names by its path.
pub fn kind_when_named(path: &Path, document: &Value) -> Option<FixtureKind> {
    kind_when_found(path, document).or(is_markdown(path).then_some(FixtureKind::Agent))
}
