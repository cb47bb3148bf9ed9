//! The files of one version of a skill: reading an upload, and packing a download.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{Cursor, Read, Write};

use bytes::Bytes;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::manifest::{MANIFEST_FILE, Manifest};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::limits::FILES_IN_AN_UPLOAD;
use crate::wire::text::clip;

pub const MAX_BUNDLE_BYTES: usize = 30 * 1024 * 1024;
const PLAIN_FILE_MODE: u32 = 0o644;

#[derive(Debug, Clone, PartialEq)]
pub struct BundledFile {
    path: String,
    content: Bytes,
    /// Kept so that a script stays executable.
    mode: u32,
}

impl BundledFile {
    pub fn new(path: String, content: Bytes) -> Self {
        Self { path, content, mode: PLAIN_FILE_MODE }
    }

    fn is_zip(&self) -> bool {
        self.content.starts_with(b"PK") || self.path.ends_with(".zip")
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Bundle {
    pub manifest: Manifest,
    /// The single top folder of the upload, if it had one.
    pub folder: Option<String>,
    pub was_zipped: bool,
    /// Their paths start below that folder.
    files: Vec<BundledFile>,
}

impl Bundle {
    /// `parts` are one zip, or one part for each file.
    pub fn of_upload(parts: Vec<BundledFile>) -> ApiResult<Self> {
        let (mut files, was_zipped) = match parts.as_slice() {
            [only] if only.is_zip() => (unzip(&only.content)?, true),
            _ => (parts, false),
        };
        for file in &mut files {
            file.path = clean_path(&file.path)?;
        }
        if let Some((_, path)) = check::first_repeat(files.iter().map(|file| file.path.as_str())) {
            return Err(refusal(format_args!("the path {path:?} comes twice")));
        }
        let folder = strip_top_folder(&mut files);
        let manifest = files.iter().find(|file| file.path == MANIFEST_FILE).ok_or_else(|| lacks_manifest(&files))?;
        let manifest = Manifest::parse(&manifest.content, folder.as_deref())?;
        Ok(Self { manifest, folder, was_zipped, files })
    }

    /// With nothing but a `SKILL.md`.
    pub(super) fn described(name: &str, description: String) -> Self {
        let text = format!("---\nname: {name}\ndescription: {description}\n---\n");
        let files = vec![BundledFile::new(MANIFEST_FILE.into(), text.into())];
        let manifest = Manifest { name: name.into(), description, framing_problem: None };
        Self { manifest, folder: None, was_zipped: false, files }
    }

    /// With the skill's name as its top folder.
    pub fn to_zip(&self) -> ApiResult<Vec<u8>> {
        self.write_zip().map_err(|error| ApiError::mock(500, format_args!("the skill cannot be packed: {error}")))
    }

    fn write_zip(&self) -> zip::result::ZipResult<Vec<u8>> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let uncompressed = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for file in &self.files {
            zip.start_file(format!("{}/{}", self.manifest.name, file.path), uncompressed.unix_permissions(file.mode))?;
            zip.write_all(&file.content)?;
        }
        Ok(zip.finish()?.into_inner())
    }
}

fn refusal(problem: impl Display) -> ApiError {
    ApiError::field("files[]", problem)
}

fn unzip(content: &[u8]) -> ApiResult<Vec<BundledFile>> {
    let unreadable = |error: &dyn Display| refusal(format_args!("the zip cannot be read: {error}"));
    let too_large = || refusal(format_args!("the zip unpacks to more than {} MB", MAX_BUNDLE_BYTES >> 20));
    let mut zip = ZipArchive::new(Cursor::new(content)).map_err(|error| unreadable(&error))?;
    ensure(zip.len() <= FILES_IN_AN_UPLOAD, || {
        ApiError::mock(400, format_args!("a zip may have at most {FILES_IN_AN_UPLOAD} entries"))
    })?;
    let mut unread = content.len() as u64;
    let mut room = MAX_BUNDLE_BYTES as u64;
    let mut files = Vec::new();
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).map_err(|error| unreadable(&error))?;
        let path = entry.name().map_err(|error| unreadable(&error))?.into_owned();
        if entry.is_dir() {
            clean_path(&path)?;
            continue;
        }
        // Entries that share their bytes could take any time to unpack, and yield nothing.
        unread = unread.checked_sub(entry.compressed_size()).ok_or_else(|| unreadable(&"its entries overlap"))?;
        ensure(entry.size() <= room, too_large)?;
        // The size that an entry states can be a lie.
        let mut content = Vec::with_capacity(entry.size() as usize);
        entry.by_ref().take(room + 1).read_to_end(&mut content).map_err(|error| unreadable(&error))?;
        room = room.checked_sub(content.len() as u64).ok_or_else(too_large)?;
        files.push(BundledFile { path, content: content.into(), mode: entry.unix_mode().unwrap_or(PLAIN_FILE_MODE) });
    }
    Ok(files)
}

fn clean_path(path: &str) -> ApiResult<String> {
    let refuse = |problem: &str| refusal(format_args!("the path {:?} {problem}", clip(path, 200)));
    ensure(path.len() <= 4096, || refuse("is too long"))?;
    ensure(!path.starts_with(['/', '\\']), || refuse("must be relative"))?;
    ensure(!path.contains(char::is_control), || refuse("cannot contain control characters"))?;
    let segments: Vec<&str> = path.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")).collect();
    ensure(!segments.contains(&".."), || refuse("cannot contain `..`"))?;
    ensure(!segments.is_empty() || path.ends_with('/'), || refusal("each file needs its path as its filename"))?;
    Ok(segments.join("/"))
}

/// Does nothing unless one folder holds every file.
fn strip_top_folder(files: &mut [BundledFile]) -> Option<String> {
    let folder = files.first()?.path.split_once('/')?.0.to_owned();
    let start = format!("{folder}/");
    if !files.iter().all(|file| file.path.starts_with(&start)) {
        return None;
    }
    for file in files {
        file.path.drain(..start.len());
    }
    Some(folder)
}

fn lacks_manifest(files: &[BundledFile]) -> ApiError {
    let at_the_top: BTreeSet<&str> = files.iter().filter_map(|file| file.path.split('/').next()).collect();
    let found = Vec::from_iter(at_the_top).join(", ");
    refusal(format_args!("{MANIFEST_FILE} must be at the root, or directly inside a single top folder"))
        .hint(format_args!("found there instead: {found}"))
}
