//! Every file that defines something.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ant::scan::{ScannedFile, scan};
use super::exclusions::ExcludedPaths;
use super::kind::FixtureKind;
use super::lock::{Locked, Locks, locks_at_and_above};
use super::paths::{absolute, file_name, identity_of, relative};
use super::recognize::{Recognition, kind_of_named, recognize};
use super::shape;
use super::source_file::{SourceFile, read_fixture_text};
use super::walk::{FoundFile, Walk, is_skill_folder};
use crate::api::skill::MANIFEST_FILE;
use crate::wire::diagnostic::{Diagnostic, SKIPPED_AGENT, SKIPPED_FILE, Sentence, Severity};

pub struct Declaration {
    pub kind: FixtureKind,
    pub source: Arc<SourceFile>,
    /// Its path within its root.
    pub key: String,
    /// The index of its root, among the paths that the user gave.
    pub root: usize,
    /// It lies below a top folder such as `agents/`, was named by itself, or is named by such a file. Of files that
    /// share a name, such a one gets the id that is derived from the name alone.
    pub has_priority: bool,
    pub locked: Option<Locked>,
}

/// Whom a project is loaded for.
#[derive(Default)]
pub enum Reader {
    /// A stale copy in `target/` or an editor's hidden file must not change what tests are served.
    #[default]
    Server,
    /// It has to see all that could be deployed.
    Gate(ExcludedPaths),
}

#[derive(Default)]
pub struct Declarations {
    pub reader: Reader,
    pub all: Vec<Declaration>,
    pub diagnostics: Vec<Diagnostic>,
    /// The index of the last file that the user named by itself.
    pub named: Option<usize>,
    roots: Vec<PathBuf>,
    pub locks: Locks,
    /// By the identity of a file, and by each path that has led to it.
    indexes: HashMap<PathBuf, usize>,
    skipped: Vec<Diagnostic>,
}

impl Declarations {
    /// Each path is a folder, or one file alone.
    pub fn of_paths(paths: &[PathBuf], reader: Reader) -> Self {
        let mut found = Self { reader, ..Self::default() };
        for path in paths {
            let added = if path.is_dir() { found.add_folder(path) } else { found.add_named_file(path, None) };
            found.diagnostics.extend(added.err());
        }
        found
    }

    pub fn of_sources(sources: Vec<(FixtureKind, SourceFile)>) -> Self {
        let mut found = Self { roots: vec![PathBuf::new()], ..Self::default() };
        for (kind, source) in sources {
            found.named = Some(found.declare(kind, source, 0, true));
        }
        found
    }

    /// Those that no reference has led to after all.
    pub fn take_skipped(&mut self) -> Vec<Diagnostic> {
        let skipped = std::mem::take(&mut self.skipped).into_iter();
        let skipped = skipped.filter(|skipped| self.index_of(&skipped.place.path).is_none());
        match self.reader {
            Reader::Server => skipped.collect(),
            Reader::Gate(_) => skipped.map(as_an_error_if_an_agent).collect(),
        }
    }

    pub fn index_of(&self, path: &Path) -> Option<usize> {
        self.indexes.get(path).or_else(|| self.indexes.get(&identity_of(path))).copied()
    }

    /// Rosters name the same files again and again, so this asks the disk only about a path that is new.
    pub fn is_file(&self, path: &Path) -> bool {
        self.indexes.get(path).map_or_else(|| path.is_file(), |index| self.all[*index].kind != FixtureKind::Skill)
    }

    fn add_root(&mut self, folder: &Path, more_locks: &[PathBuf]) -> usize {
        for lock in locks_at_and_above(folder).iter().chain(more_locks) {
            self.diagnostics.extend(self.locks.read(lock).err());
        }
        self.roots.push(folder.into());
        self.roots.len() - 1
    }

    /// With no `kind`, the file has to show which it is.
    pub fn add_named_file(&mut self, path: &Path, kind: Option<FixtureKind>) -> Result<(), Diagnostic> {
        let root = self.add_root(path.parent().unwrap_or(path), &[]);
        let source = SourceFile::read(path)?;
        let kind = match kind.or(self.locks.of_file(path).map(|locked| locked.kind)) {
            Some(kind) => kind,
            None if file_name(path) == MANIFEST_FILE => FixtureKind::Skill,
            None => kind_of_named(&source)?,
        };
        self.named = Some(self.declare_path(kind, path, Some(source), root, true)?);
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path) -> Result<(), Diagnostic> {
        let mut walk = Walk::of(folder)?;
        if let Reader::Gate(exclusions) = &self.reader {
            walk.retain(|path| !exclusions.has(folder, path));
        }
        let root = self.add_root(folder, &walk.locks);
        if is_skill_folder(folder) && walk.files.iter().all(|file| file.top_folder.is_none()) {
            return self.declare_path(FixtureKind::Skill, folder, None, root, false).map(drop);
        }
        let (declared, errors) = (self.all.len(), self.diagnostics.len());
        self.skipped.extend(walk.skipped);
        let mut is_any_taken = false;
        for file in &walk.files {
            is_any_taken |= self.add_found_file(file, root);
        }
        let inside = |locked: &&Locked| absolute(&locked.path).starts_with(absolute(folder)) && locked.path.exists();
        let locked = self.locks.entries().iter().filter(inside).map(|locked| (locked.kind, locked.path.clone()));
        let skills = walk.skills.into_iter().map(|skill| (FixtureKind::Skill, skill));
        for (kind, path) in skills.chain(locked).collect::<Vec<_>>() {
            let declared = self.declare_path(kind, &path, None, root, false);
            self.diagnostics.extend(declared.err());
        }
        self.add_what_only_the_gate_reads(folder, root);
        let is_empty = folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if !is_any_taken && !is_empty && (self.all.len(), self.diagnostics.len()) == (declared, errors) {
            let places = "agents/, environments/, scenarios/, agent.md, environment.yaml and evaluator.yaml";
            return Err(Diagnostic::error(
                folder,
                format_args!("found no fixtures; they go in such places as {places}"),
            ));
        }
        Ok(())
    }

    fn add_what_only_the_gate_reads(&mut self, folder: &Path, root: usize) {
        let Reader::Gate(exclusions) = &self.reader else { return };
        let declared = |path: &Path| self.index_of(path).map(|index| (self.all[index].kind, &*self.all[index].source));
        let scanned = scan(folder, exclusions, declared);
        let noted: HashSet<PathBuf> =
            self.diagnostics.iter().chain(&self.skipped).map(|noted| noted.place.path.clone()).collect();
        for file in scanned {
            match file {
                ScannedFile::Resource(kind, path) => {
                    let declared = self.declare_path(kind, &path, None, root, false);
                    self.diagnostics.extend(declared.err());
                }
                ScannedFile::Mistaken(why) | ScannedFile::Skipped(why) if noted.contains(&why.place.path) => {}
                ScannedFile::Mistaken(why) => self.diagnostics.push(why),
                ScannedFile::Skipped(why) => self.skipped.push(why),
            }
        }
    }

    /// Says whether it is taken.
    fn add_found_file(&mut self, file: &FoundFile, root: usize) -> bool {
        match recognize(file) {
            Recognition::Taken(kind, source) => {
                let index = self.declare(kind, source, root, file.top_folder == Some(kind));
                self.indexes.insert(file.path.clone(), index);
                return true;
            }
            Recognition::Broken(error) => self.diagnostics.push(error),
            Recognition::Skipped(why) => self.skipped.push(why),
            Recognition::Unrelated => {}
        }
        false
    }

    /// A resource is declared once, however many paths lead to it.
    fn declare(&mut self, kind: FixtureKind, source: SourceFile, root: usize, has_priority: bool) -> usize {
        let identity = identity_of(&source.path);
        let is_once_only = kind.prefix().is_some() || kind == FixtureKind::Expectations;
        if let Some(&index) = self.indexes.get(&identity).filter(|_| is_once_only) {
            self.all[index].has_priority |= has_priority;
            return index;
        }
        self.indexes.insert(identity, self.all.len());
        let locked = self.locks.of_file(&source.path).filter(|locked| locked.kind == kind).cloned();
        let key = relative(&self.roots.get(root).cloned().unwrap_or_default().join("."), &source.path);
        self.all.push(Declaration { kind, source: Arc::new(source), key, root, has_priority, locked });
        self.all.len() - 1
    }

    /// The file is read unless it is known, or `source` has it.
    pub fn declare_path(
        &mut self,
        kind: FixtureKind,
        path: &Path,
        source: Option<SourceFile>,
        root: usize,
        has_priority: bool,
    ) -> Result<usize, Diagnostic> {
        let is_manifest = kind == FixtureKind::Skill && file_name(path) == MANIFEST_FILE;
        let path = if is_manifest { &path.with_file_name(".") } else { path };
        if let Some(&index) = self.indexes.get(path) {
            self.all[index].has_priority |= has_priority;
            return Ok(index);
        }
        let index = match (self.index_of(path), source) {
            (Some(index), _) => index,
            _ if kind == FixtureKind::Skill => self.declare(kind, SourceFile::blank(path), root, has_priority),
            (None, Some(source)) => self.declare(kind, source, root, has_priority),
            (None, None) => self.declare(kind, SourceFile::read(path)?, root, has_priority),
        };
        self.indexes.insert(path.into(), index);
        self.all[index].has_priority |= has_priority;
        Ok(index)
    }
}

/// Someone may deploy it by its path, and the gate would not have seen it.
fn as_an_error_if_an_agent(skipped: Diagnostic) -> Diagnostic {
    let is_an_agent = || read_fixture_text(&skipped.place.path).is_ok_and(|text| shape::reads_like_an_agent(&text));
    if skipped.rule != SKIPPED_FILE || !is_an_agent() {
        return skipped;
    }
    let remedy = Sentence::new(". If it is never deployed, name it with {}", [&"--exclude"]);
    Diagnostic { sentence: skipped.sentence.clone().then(remedy), ..skipped }.with_rule(Severity::Error, SKIPPED_AGENT)
}
