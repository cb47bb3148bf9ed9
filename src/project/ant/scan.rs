//! A second walk through a project, by the rules of `ant`. It finds what the server's walk leaves out.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use super::classify::{first_document, kind_when_found};
use crate::project::exclusions::ExcludedPaths;
use crate::project::kind::FixtureKind;
use crate::project::lock::LOCK_FILE;
use crate::project::paths::{file_name, is_markdown, is_yaml_or_json, stem};
use crate::project::shape;
use crate::project::source_file::SourceFile;
use crate::project::walk::is_skill_folder;
use crate::wire::diagnostic::Diagnostic;
use crate::wire::limits::DOCUMENT_BYTES;
use crate::wire::yaml;

const NEVER_ENTERED: [&str; 5] = [".git", ".venv", "venv", "node_modules", "__pycache__"];

pub enum ScannedFile {
    /// `ant` would deploy it.
    Resource(FixtureKind, PathBuf),
    /// `ant` would send it as what it is not.
    Mistaken(Diagnostic),
    /// Nothing reads it, though it looks as if something should.
    Skipped(Diagnostic),
}

/// How much of a folder counts, from the most to the least.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum FolderKind {
    /// `ant apply .` reads it.
    Walked,
    /// Generated agents lie here, and are deployed by naming the folder.
    BuildOutput,
    /// Hidden folders and `vendor/`.
    PassedOver,
}

impl FolderKind {
    fn of_folder(name: &str) -> Self {
        match name {
            "build" | "dist" => Self::BuildOutput,
            _ if name == "vendor" || name.starts_with('.') => Self::PassedOver,
            _ => Self::Walked,
        }
    }
}

/// `declared` gives the kind and the content of a file that the server's walk has taken.
pub fn scan<'a>(
    root: &Path,
    exclusions: &ExcludedPaths,
    declared: impl Fn(&Path) -> Option<(FixtureKind, &'a SourceFile)>,
) -> Vec<ScannedFile> {
    let mut scanned = Vec::new();
    let mut entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        // The server's walk reports a folder that cannot be read.
        let Ok(entry) = entry else { continue };
        let (path, folder_kind, is_excluded) =
            (entry.path(), folder_kind_of(&entry), exclusions.has(root, entry.path()));
        if entry.file_type().is_dir() {
            let (is_left_out, is_skill) =
                (is_excluded || is_not_the_projects(path, folder_kind), is_skill_folder(path));
            if is_skill && !is_left_out && folder_kind == FolderKind::Walked {
                scanned.push(ScannedFile::Resource(FixtureKind::Skill, path.into()));
            }
            if is_skill || is_left_out {
                entries.skip_current_dir();
            }
        } else if !is_excluded && (is_markdown(path) || is_yaml_or_json(path)) && file_name(path) != LOCK_FILE {
            scanned.extend(match declared(path) {
                Some((kind, source)) => look_at_declared(kind, source, folder_kind),
                None => look_at_unread(path, folder_kind),
            });
        }
    }
    scanned
}

fn folder_kind_of(entry: &DirEntry) -> FolderKind {
    let below_the_root = entry.path().ancestors().take(entry.depth());
    let folders = below_the_root.skip(usize::from(!entry.file_type().is_dir()));
    folders.map(|folder| FolderKind::of_folder(&file_name(folder))).max().unwrap_or(FolderKind::Walked)
}

/// Dependencies, caches and other checkouts. A marker counts only where `ant` does not look, or it could hide an agent.
fn is_not_the_projects(folder: &Path, folder_kind: FolderKind) -> bool {
    let is_marked = || [".git", "CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|marker| folder.join(marker).exists());
    NEVER_ENTERED.contains(&file_name(folder).as_str()) || (folder_kind == FolderKind::PassedOver && is_marked())
}

fn look_at_declared(kind: FixtureKind, source: &SourceFile, folder_kind: FolderKind) -> Option<ScannedFile> {
    let sent_as = kind_when_found(&source.path, first_document(source))?;
    (sent_as != kind && folder_kind == FolderKind::Walked).then(|| mistaken(&source.path, sent_as))
}

fn look_at_unread(path: &Path, folder_kind: FolderKind) -> Option<ScannedFile> {
    let text = read_leniently(path)?;
    let is_named_expectations = stem(path).to_lowercase().ends_with(FixtureKind::Expectations.name());
    if folder_kind == FolderKind::PassedOver && !is_named_expectations && !text.contains("model") {
        return None;
    }
    let Some(document) = parse(path, &text) else {
        let is_prose = is_markdown(path) && !yaml::has_front_matter(&text);
        let may_be_sent = folder_kind != FolderKind::PassedOver && !is_prose && shape::reads_like_a_typed_agent(&text);
        return may_be_sent.then(|| ScannedFile::Skipped(Diagnostic::skipped(path, "it cannot be parsed")));
    };
    let is_hidden = folder_kind == FolderKind::PassedOver || file_name(path).starts_with('.');
    if is_named_expectations && is_hidden && shape::guess(&document) == Some(FixtureKind::Expectations) {
        let error = Diagnostic::error(path, "is not read here: move it, or name it with --expectations");
        return Some(ScannedFile::Skipped(error));
    }
    match kind_when_found(path, &document).filter(|_| folder_kind != FolderKind::PassedOver) {
        Some(kind) if shape::is_shaped_like(kind, &document) => Some(ScannedFile::Resource(kind, path.into())),
        // Whoever has such a file does not apply its folder.
        _ if shape::is_another_tools(&document) => None,
        Some(kind) if folder_kind == FolderKind::Walked => Some(mistaken(path, kind)),
        _ => shape::gives_an_agent_tools(&document).then(|| {
            ScannedFile::Skipped(Diagnostic::skipped(path, "it looks like an agent, and lies where none is read"))
        }),
    }
}

/// A stray byte must not hide a file from the gate.
fn read_leniently(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let file = path.is_file().then(|| std::fs::File::open(path))?.ok()?;
    file.take(DOCUMENT_BYTES as u64).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}

/// `ant` reads a JSON file as YAML, so it takes more than JSON.
fn parse(path: &Path, text: &str) -> Option<Value> {
    match SourceFile::parse(path, text) {
        Ok(source) => Some(first_document(&source).clone()),
        Err(_) if is_markdown(path) => None,
        Err(_) => yaml::documents(text).ok()?.into_iter().next(),
    }
}

fn mistaken(path: &Path, kind: FixtureKind) -> ScannedFile {
    let cause = format!(
        "`ant apply` on this project's folder would send this file as {}, and fail. Rename it or move it; or, if you \
         apply only other paths, name it with --exclude",
        kind.noun()
    );
    ScannedFile::Mistaken(Diagnostic::warning(path, cause).refused_by_ant())
}
