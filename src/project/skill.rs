//! A skill: a folder with a `SKILL.md`.

use std::path::{Path, PathBuf};

use super::declarations::Declaration;
use super::file_error::FileError;
use super::paths::{absolute, entries, file_name, relative};
use super::walk::is_never_read;
use crate::api::record::{Resource, Stamp};
use crate::api::skill::{Bundle, BundledFile, Dialect, MANIFEST_FILE, MAX_BUNDLE_BYTES, Skill, SkillVersion};
use crate::wire::error::ApiError;
use crate::wire::id::Id;
use crate::wire::limits::FILES_IN_AN_UPLOAD;
use crate::wire::time::Timestamp;

pub fn read_skill(Declaration { source, locked, .. }: &Declaration, id: Id) -> Result<Skill, FileError> {
    let folder = &source.path;
    let refusal =
        |error: ApiError| FileError::new(&folder.join(MANIFEST_FILE), error.cause().trim_start_matches("SKILL.md: "));
    let bundle = Bundle::of_upload(read_files(folder)?).map_err(refusal)?;
    let locked_version = locked.as_ref().and_then(|locked| SkillVersion::parse_id(locked.version.as_ref()?).ok());
    let version_id = locked_version.unwrap_or_else(|| Id::derived(SkillVersion::PREFIX, id.as_str().as_bytes()));
    let stamp = |id| Stamp { id, created_at: Timestamp(0) };
    let version = SkillVersion::new(stamp(version_id), bundle, Dialect::Current).map_err(refusal)?;
    Skill::new(stamp(id), None, version).map_err(refusal)
}

fn read_files(skill: &Path) -> Result<Vec<BundledFile>, FileError> {
    let mut room = MAX_BUNDLE_BYTES as u64;
    let mut files = Vec::new();
    for path in list_files(skill)? {
        let unreadable = |error| FileError::new(&path, error);
        let too_large =
            || FileError::new(skill, format_args!("a skill may have at most {} MB", MAX_BUNDLE_BYTES >> 20));
        room = room.checked_sub(path.metadata().map_err(unreadable)?.len()).ok_or_else(too_large)?;
        let name = format!("{}/{}", file_name(&absolute(skill)), relative(skill, &path));
        files.push(BundledFile::new(name, std::fs::read(&path).map_err(unreadable)?.into()));
    }
    Ok(files)
}

pub fn list_files(skill: &Path) -> Result<Vec<PathBuf>, FileError> {
    let (mut files, mut folders) = (Vec::new(), vec![skill.to_owned()]);
    while let Some(folder) = folders.pop() {
        let entries = entries(&folder).map_err(|error| FileError::new(&folder, error))?;
        for path in entries.into_iter().filter(|path| !is_never_read(path)) {
            if path.is_file() {
                files.push(path);
            } else if path.is_dir() && !path.is_symlink() {
                folders.push(path);
            }
        }
        if files.len() > FILES_IN_AN_UPLOAD {
            return Err(FileError::new(skill, format_args!("a skill may have at most {FILES_IN_AN_UPLOAD} files")));
        }
    }
    Ok(files)
}
