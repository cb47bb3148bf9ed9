//! `accepted.yaml`: the looser changes that someone has accepted, each for the one change that adds its entry.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::paths::relative;
use super::source_file::{SourceFile, read_fixture_text};
use crate::wire::check;
use crate::wire::decode::decode;
use crate::wire::diagnostic::{Diagnostic, Locate, Sentence, Severity};
use crate::wire::limits::DOCUMENT_BYTES;
use crate::wire::text::sha256_of;
use crate::wire::yaml;

pub const ACCEPTED_FILE: &str = "accepted.yaml";
const HEADER: &str = "# Written by `agents-mock diff --accept`. An entry counts only in the change that adds it.\n";
const FINGERPRINT_DIGITS: usize = 24;

#[derive(Serialize, Deserialize)]
pub struct AcceptedChange {
    /// Within the project.
    file: String,
    /// As `diff` words it.
    change: String,
    /// Of what those words leave out, such as a schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprint: Option<String>,
    because: String,
}

/// All but the reason, so that rewording an old entry does not make it new.
type ChangeKey = (String, String, Option<String>);

impl AcceptedChange {
    pub(super) fn is_meant_by(document: &Value) -> bool {
        document[0].get("change").is_some() && document[0].get("because").is_some()
    }

    fn of(looser: &Diagnostic, roots: &ProjectRoots, because: &str) -> Self {
        Self {
            file: roots.key_of(&looser.place.path),
            change: looser.message().to_string(),
            fingerprint: (!looser.detail.is_empty()).then(|| sha256_of(&looser.detail)[..FINGERPRINT_DIGITS].into()),
            because: because.into(),
        }
    }

    fn key(&self) -> ChangeKey {
        (self.file.clone(), self.change.clone(), self.fingerprint.clone())
    }
}

/// The folders of the two projects.
pub struct ProjectRoots {
    pub old: PathBuf,
    pub new: PathBuf,
}

impl ProjectRoots {
    /// A deleted expectation has its place in the old project.
    fn key_of(&self, path: &Path) -> String {
        let keys = [&self.new, &self.old].map(|root| relative(root, path));
        keys.into_iter().min_by_key(|key| (key.starts_with("../"), key.len())).unwrap_or_default()
    }
}

/// The entries of both projects.
pub struct AcceptedChanges<'a> {
    roots: &'a ProjectRoots,
    /// How often the old project has each.
    old: HashMap<ChangeKey, usize>,
    new: Vec<AcceptedChange>,
    source: SourceFile,
}

impl<'a> AcceptedChanges<'a> {
    pub fn read(roots: &'a ProjectRoots) -> Result<Self, Diagnostic> {
        let source = read_if_there(&roots.new.join(ACCEPTED_FILE))?;
        // A change must be able to mend the old file.
        let old_entries = read_if_there(&roots.old.join(ACCEPTED_FILE)).and_then(|old| entries_of(&old));
        let mut old = HashMap::new();
        for entry in old_entries.unwrap_or_default() {
            *old.entry(entry.key()).or_default() += 1;
        }
        Ok(Self { roots, old, new: entries_of(&source)?, source })
    }

    /// The entries that this change adds, by their indexes.
    fn added(&self) -> HashMap<ChangeKey, usize> {
        let (mut unmatched, mut added) = (self.old.clone(), HashMap::new());
        for (index, entry) in self.new.iter().enumerate() {
            match unmatched.get_mut(&entry.key()).filter(|count| **count > 0) {
                Some(count) => *count -= 1,
                None => drop(added.insert(entry.key(), index)),
            }
        }
        added
    }

    /// Makes each looser change that has an entry an accepted one, and warns of entries that match nothing.
    pub fn apply(&self, diagnostics: &mut Vec<Diagnostic>) {
        let added = self.added();
        if added.is_empty() {
            return;
        }
        let mut unused: BTreeSet<usize> = added.values().copied().collect();
        for looser in diagnostics.iter_mut().filter(|diagnostic| diagnostic.severity == Severity::Looser) {
            let Some(&index) = added.get(&AcceptedChange::of(looser, self.roots, "").key()) else { continue };
            unused.remove(&index);
            looser.severity = Severity::Accepted;
            looser.sentence = looser.sentence.clone().then(Sentence::new(". Accepted: {}", [&self.new[index].because]));
        }
        for index in unused {
            let sentence = Sentence::new("this entry accepts nothing that has changed, and will not count later", []);
            let place = self.source.place(&index.to_string());
            diagnostics.push(Diagnostic::new(Severity::Warning, "unused_acceptance", sentence, place));
        }
    }

    /// The new text of the file, with an entry for each looser change that has none yet. `None` if there are none.
    pub fn text_accepting(&self, diagnostics: &[Diagnostic], because: &str) -> Result<Option<String>, Diagnostic> {
        let mut counts: HashMap<ChangeKey, usize> = HashMap::new();
        self.new.iter().for_each(|entry| *counts.entry(entry.key()).or_default() += 1);
        let mut entries = Vec::new();
        for looser in diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Looser) {
            let key = AcceptedChange::of(looser, self.roots, because).key();
            let in_the_old = self.old.get(&key).copied().unwrap_or(0);
            let count = counts.entry(key).or_default();
            while *count <= in_the_old {
                entries.push(AcceptedChange::of(looser, self.roots, because));
                *count += 1;
            }
        }
        if entries.is_empty() {
            return Ok(None);
        }
        // Appending keeps people's comments.
        let path = &self.source.path;
        let start = if path.exists() { read_fixture_text(path)? } else { HEADER.into() };
        let text =
            format!("{}\n{}", start.trim_end(), serde_saphyr::to_string(&entries).expect("texts have a form in YAML"));
        let refusal = |cause: &dyn Display| Diagnostic::error(path, format_args!("cannot be added to: {cause}"));
        if text.len() > DOCUMENT_BYTES {
            return Err(refusal(&format_args!(
                "it may have at most {DOCUMENT_BYTES} bytes, so delete its old entries"
            )));
        }
        let is_readable = SourceFile::parse(path, &text).and_then(|source| entries_of(&source)).is_ok();
        is_readable.then_some(Some(text)).ok_or_else(|| refusal(&"start each entry with a - at the start of a line"))
    }
}

fn read_if_there(path: &Path) -> Result<SourceFile, Diagnostic> {
    if path.exists() { SourceFile::read(path) } else { Ok(SourceFile::blank(path)) }
}

fn entries_of(source: &SourceFile) -> Result<Vec<AcceptedChange>, Diagnostic> {
    let entry_of = |(index, item)| {
        let entry = decode::<AcceptedChange>(item)
            .and_then(|entry| check::present("because", entry.because.trim().is_empty()).map(|()| entry));
        entry.map_err(|error| source.locate(&error.under(index)))
    };
    yaml::items(&source.value).iter().enumerate().map(entry_of).collect()
}
