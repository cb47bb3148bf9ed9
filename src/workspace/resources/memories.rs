//! One memory store, with its memories and their versions.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;

use super::collection::{Collection, Item, Shown, plain_items};
use crate::api::memory::{
    Actor, Change, Detail, ListedMemory, Memory, MemoryStore, MemoryStoreView, MemoryUpdate, MemoryVersion, Text, path,
};
use crate::api::record::{Record, Resource};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, IdSource};
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, Cut, Paging};
use crate::wire::time::Timestamp;

const MAX_MEMORIES: usize = 10_000;

#[derive(Clone)]
pub struct Memories {
    pub store: Record<MemoryStore>,
    memories: Collection<Memory>,
    by_path: BTreeMap<String, Id>,
    pub versions: Collection<MemoryVersion>,
}

/// Who makes a change, and when.
pub struct Writer<'a> {
    pub(super) actor: Actor,
    pub(super) now: Timestamp,
    pub(super) ids: &'a mut IdSource,
}

impl Memories {
    pub(super) fn new(store: Record<MemoryStore>) -> Self {
        Self { store, memories: Collection::default(), by_path: BTreeMap::new(), versions: Collection::default() }
    }

    pub fn get(&self, id: &str) -> ApiResult<&Memory> {
        self.memories.get(id)
    }

    pub fn at_path(&self, path: &str) -> Option<&Memory> {
        self.get(self.by_path.get(path)?.as_str()).ok()
    }

    /// Oldest first.
    pub fn all(&self) -> impl Iterator<Item = &Memory> {
        self.memories.items()
    }

    /// In the order of their paths.
    fn below<'a>(&'a self, folder: &str) -> impl Iterator<Item = &'a Memory> {
        let from_there = self.by_path.range::<str, _>((Included(folder), Unbounded));
        from_there
            .take_while(move |(path, _)| path.starts_with(folder))
            .filter_map(|(_, id)| self.get(id.as_str()).ok())
    }

    /// At any depth.
    pub fn list(&self, paging: &Paging, folder: &str, detail: Detail) -> Cut<ListedMemory<'_>> {
        let cut = self.memories.cut(paging, ALL_KEYS, |memory| memory.path.starts_with(folder));
        cut.map(|memory| ListedMemory::Memory(memory.view(detail)))
    }

    /// What is directly in the folder, with one prefix for each folder below it.
    pub fn list_folder(&self, paging: &Paging, folder: &str, detail: Detail) -> Cut<ListedMemory<'_>> {
        let mut last_prefix = "";
        paging.cut_by_name(self.below(folder).filter_map(|memory| {
            let Some(slash) = memory.path[folder.len()..].find('/') else {
                return Some((memory.path.as_str(), ListedMemory::Memory(memory.view(detail))));
            };
            let prefix = &memory.path[..=folder.len() + slash];
            let is_new = std::mem::replace(&mut last_prefix, prefix) != prefix;
            is_new.then(|| (prefix, ListedMemory::prefix(prefix)))
        }))
    }

    pub fn create(&mut self, path: String, text: Text, writer: &mut Writer) -> ApiResult<Memory> {
        self.check_writable()?;
        self.check_free(&path, None)?;
        ensure(self.by_path.len() < MAX_MEMORIES, || {
            ApiError::invalid(format_args!("A memory store holds at most {MAX_MEMORIES} memories"))
        })?;
        let (id, version, now) = (writer.ids.next(Memory::PREFIX), writer.ids.next(MemoryVersion::PREFIX), writer.now);
        let memory = Memory { id, store: self.store.id, version, created_at: now, updated_at: now, path, text };
        self.by_path.insert(memory.path.clone(), id);
        self.memories.push(memory.clone());
        self.add_version(&memory, Change::Created, writer);
        Ok(memory)
    }

    pub fn update(&mut self, id: &str, update: MemoryUpdate, writer: &mut Writer) -> ApiResult<Memory> {
        update.check()?;
        self.check_writable()?;
        let old = self.get(id)?.clone();
        let path = update.path.clone().unwrap_or_else(|| old.path.clone());
        let text = update.content.as_deref().map_or_else(|| Ok(old.text.clone()), Text::new)?;
        // Documented: this succeeds even with a stale precondition, so that a retry does.
        if path == old.path && text == old.text {
            return Ok(old);
        }
        old.text.check_precondition(update.expected_sha256())?;
        self.check_free(&path, Some(old.id))?;
        self.by_path.remove(&old.path);
        self.by_path.insert(path.clone(), old.id);
        let new = Memory { path, text, ..writer.revise(old) };
        *self.memories.get_mut(id)? = new.clone();
        self.add_version(&new, Change::Modified, writer);
        Ok(new)
    }

    /// Creates the memory at this path, or replaces its content.
    pub fn write(&mut self, path: &str, content: String, writer: &mut Writer) -> ApiResult<Memory> {
        match self.by_path.get(path).copied() {
            Some(id) => self.update(id.as_str(), MemoryUpdate::of_content(content), writer),
            None => self.create(path.into(), Text::new(&content)?, writer),
        }
    }

    pub fn delete(&mut self, id: &str, expected_sha256: Option<&str>, writer: &mut Writer) -> ApiResult<Id> {
        self.get(id)?.text.check_precondition(expected_sha256)?;
        let memory = writer.revise(Arc::unwrap_or_clone(self.memories.remove(id)?));
        self.by_path.remove(&memory.path);
        self.add_version(&memory, Change::Deleted, writer);
        Ok(memory.id)
    }

    pub fn redact(&mut self, id: &str, writer: &Writer) -> ApiResult<&MemoryVersion> {
        let version = self.versions.get_mut(id)?;
        if self.memories.get(version.memory.as_str()).is_ok_and(|memory| memory.version == version.id) {
            return Err(ApiError::invalid("Cannot redact the current version of a memory; update or delete it first"));
        }
        version.redact(writer.now, writer.actor);
        Ok(version)
    }

    fn add_version(&mut self, memory: &Memory, change: Change, writer: &Writer) {
        self.versions.push(MemoryVersion::of(memory, change, writer.actor));
    }

    fn check_writable(&self) -> ApiResult<()> {
        ensure(!self.store.is_archived(), MemoryStore::archived_error)
    }

    /// Observed: as in a file system, `/a` and `/a/b` are in each other's way.
    fn check_free(&self, path: &str, own: Option<Id>) -> ApiResult<()> {
        path::check(path)?;
        let folder = format!("{path}/");
        let at_or_above = path::ancestors(path).chain([path]).filter_map(|taken| self.at_path(taken));
        match at_or_above.chain(self.below(&folder)).find(|other| Some(other.id) != own) {
            Some(other) => Err(other.conflict_with(path)),
            None => Ok(()),
        }
    }
}

impl Writer<'_> {
    fn revise(&mut self, memory: Memory) -> Memory {
        Memory { version: self.ids.next(MemoryVersion::PREFIX), updated_at: self.now, ..memory }
    }
}

plain_items!(Memory, MemoryVersion);

impl Item for Memories {
    type Kind = MemoryStore;

    fn id(&self) -> Id {
        self.store.id
    }

    fn created_at(&self) -> Timestamp {
        self.store.created_at
    }
}

impl Shown for Memories {
    type View = MemoryStoreView<'static>;

    fn json(&self) -> Json<MemoryStoreView<'static>> {
        Json::of(&self.store.view())
    }

    fn is_archived(&self) -> bool {
        self.store.is_archived()
    }
}

impl AsMut<Record<MemoryStore>> for Memories {
    fn as_mut(&mut self) -> &mut Record<MemoryStore> {
        &mut self.store
    }
}
