//! `claude-lock.json`, in which `ant apply` keeps the id of each file's resource.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::kind::FixtureKind;
use super::paths::{absolute, identity_of};
use super::source_file::SourceFile;
use crate::wire::diagnostic::{Diagnostic, Locate};
use crate::wire::id::Id;

pub const LOCK_FILE: &str = "claude-lock.json";

#[derive(Debug, Clone)]
pub struct Locked {
    pub kind: FixtureKind,
    pub id: Id,
    pub version: Option<String>,
    /// The file or the folder. It may be gone, or a URL.
    pub path: PathBuf,
}

/// If two lock files name one resource, the first that was read counts.
#[derive(Default)]
pub struct Locks {
    entries: Vec<Locked>,
    by_file: HashMap<PathBuf, usize>,
    by_url: HashMap<String, Id>,
    by_id: HashMap<Id, usize>,
    read: HashSet<PathBuf>,
}

/// `ant apply` may have been run anywhere up to the top of the repository. The nearest comes first.
pub fn locks_at_and_above(folder: &Path) -> Vec<PathBuf> {
    let (mut locks, mut shown) = (Vec::new(), folder.to_owned());
    for ancestor in absolute(&folder.join(".")).ancestors() {
        locks.extend(ancestor.join(LOCK_FILE).is_file().then(|| shown.join(LOCK_FILE)));
        if ancestor.join(".git").exists() {
            break;
        }
        shown.push("..");
    }
    locks
}

impl Locks {
    pub fn read(&mut self, path: &Path) -> Result<(), Diagnostic> {
        if !self.read.insert(identity_of(path)) {
            return Ok(());
        }
        let source = SourceFile::read(path)?;
        let refusal = |field: &str, cause: &str| Diagnostic::error_at(source.place(field), cause);
        if source.value["version"] != 1 {
            return Err(refusal("version", "only version 1 of this file can be read"));
        }
        let resources = &source.value["resources"];
        if !resources.is_object() && !resources.is_null() {
            return Err(refusal("resources", "resources: expected an object"));
        }
        for (key, entry) in resources.as_object().into_iter().flatten() {
            self.add(path, key, entry).map_err(|cause| refusal("resources", &format!("{key}: {cause}")))?;
        }
        Ok(())
    }

    fn add(&mut self, lock: &Path, key: &str, entry: &Value) -> Result<(), String> {
        let Some((kind, id)) = kind_and_id(entry)? else { return Ok(()) };
        if key.contains("://") {
            self.by_url.entry(key.into()).or_insert(id);
            return Ok(());
        }
        let version = match &entry["version"] {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        let path = lock.with_file_name(key.trim_start_matches("./"));
        self.by_file.entry(identity_of(&path)).or_insert(self.entries.len());
        self.by_id.entry(id).or_insert(self.entries.len());
        self.entries.push(Locked { kind, id, version, path });
        Ok(())
    }

    pub fn entries(&self) -> &[Locked] {
        &self.entries
    }

    pub fn of_file(&self, path: &Path) -> Option<&Locked> {
        if self.entries.is_empty() {
            return None;
        }
        self.entries.get(*self.by_file.get(&identity_of(path))?)
    }

    pub fn of_id(&self, id: Id) -> Option<&Locked> {
        self.entries.get(*self.by_id.get(&id)?)
    }

    pub fn id_of_url(&self, url: &str) -> Option<Id> {
        self.by_url.get(url).copied()
    }
}

/// `None` for a kind that only a later `ant` knows.
fn kind_and_id(entry: &Value) -> Result<Option<(FixtureKind, Id)>, String> {
    let (name, id) = entry["kind"].as_str().zip(entry["id"].as_str()).ok_or("expected a kind and an id")?;
    let by_id = FixtureKind::resources().find_map(|kind| Some((kind, Id::parse(kind.prefix()?, id)?)));
    match by_id {
        Some((kind, _)) if kind.name() != name => Err(format!("expected the kind {:?}, as its id has", kind.name())),
        None if FixtureKind::resources().any(|kind| kind.name() == name) => {
            Err(format!("{id:?} is no id of that kind"))
        }
        found => Ok(found),
    }
}
