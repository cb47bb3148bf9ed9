//! A skill: a folder with a `SKILL.md`.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::declarations::Declaration;
use super::paths::{absolute, file_name, relative};
use super::walk::is_never_read;
use crate::api::record::{Resource, Stamp};
use crate::api::skill::{Bundle, BundledFile, Dialect, MANIFEST_FILE, MAX_BUNDLE_BYTES, Skill, SkillVersion};
use crate::wire::diagnostic::Diagnostic;
use crate::wire::error::ApiError;
use crate::wire::id::Id;
use crate::wire::limits::FILES_IN_AN_UPLOAD;
use crate::wire::time::Timestamp;

pub fn read_skill(Declaration { source, locked, .. }: &Declaration, id: Id) -> Result<Skill, Diagnostic> {
    let folder = &source.path;
    let refusal = |error: ApiError| {
        Diagnostic::error(&folder.join(MANIFEST_FILE), error.cause().trim_start_matches("SKILL.md: "))
    };
    let bundle = Bundle::of_upload(read_files(folder)?).map_err(refusal)?;
    let locked_version = locked.as_ref().and_then(|locked| SkillVersion::parse_id(locked.version.as_ref()?).ok());
    let version_id = locked_version.unwrap_or_else(|| Id::derived(SkillVersion::PREFIX, id.as_str().as_bytes()));
    let stamp = |id| Stamp { id, created_at: Timestamp(0) };
    let version = SkillVersion::new(stamp(version_id), bundle, Dialect::Current).map_err(refusal)?;
    Skill::new(stamp(id), None, version).map_err(refusal)
}

fn read_files(skill: &Path) -> Result<Vec<BundledFile>, Diagnostic> {
    let mut room = MAX_BUNDLE_BYTES as u64;
    let mut files = Vec::new();
    for path in list_files(skill)? {
        let unreadable = |error| Diagnostic::error(&path, error);
        let too_large =
            || Diagnostic::error(skill, format_args!("a skill may have at most {} MB", MAX_BUNDLE_BYTES >> 20));
        room = room.checked_sub(path.metadata().map_err(unreadable)?.len()).ok_or_else(too_large)?;
        let name = format!("{}/{}", file_name(&absolute(skill)), relative(skill, &path));
        files.push(BundledFile::new(name, std::fs::read(&path).map_err(unreadable)?.into()));
    }
    Ok(files)
}

pub fn list_files(skill: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let entries = WalkDir::new(skill).min_depth(1).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(|entry| !is_never_read(entry.path())) {
        let path = entry.map_err(|error| Diagnostic::error(skill, error))?.into_path();
        files.extend(path.is_file().then_some(path));
        if files.len() > FILES_IN_AN_UPLOAD {
            return Err(Diagnostic::error(skill, format_args!("a skill may have at most {FILES_IN_AN_UPLOAD} files")));
        }
    }
    Ok(files)
}
