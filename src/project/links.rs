//! Follows the references of each declaration, and declares the files that they lead to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::declarations::{Declaration, Declarations};
use super::glob::{expand_glob, is_glob};
use super::kind::FixtureKind;
use super::paths::{beside, file_name, stem};
use super::recognize::{Recognition, recognize};
use super::reference::{Reference, ReferenceTarget, Slot, VersionPin, slots_of};
use super::source_file::SourceFile;
use super::walk::{FoundFile, is_skill_folder};
use crate::api::record::Resource;
use crate::api::skill::{MANIFEST_FILE, Skill};
use crate::wire::diagnostic::Diagnostic;
use crate::wire::id::Id;
use crate::wire::json::Object;
use crate::wire::limits::FILES_IN_A_GLOB;

/// For each slot of a declaration that is filled, what its entries stand for.
pub type Links = Vec<(Slot, Vec<Link>)>;

pub struct Link {
    /// The field in which it is written. A glob gives several links.
    pub field: String,
    pub to: Linked,
}

pub enum Linked {
    /// As the API takes it.
    Entry(Value),
    /// A skill that the mock does not fetch: its entry, and its URL.
    Url(Value, String),
    File(LinkedFile),
}

pub struct LinkedFile {
    /// Of its declaration.
    pub index: usize,
    /// The keys that were written beside its path.
    pub settings: Object,
    pub pin: VersionPin,
    pub is_from_a_glob: bool,
}

/// One result for each declaration, also for those that this adds.
pub fn follow_all(declarations: &mut Declarations) -> Vec<Result<Links, Diagnostic>> {
    let mut all = Vec::new();
    while let Some(Declaration { kind, source, .. }) = declarations.all.get(all.len()) {
        let (slots, source) = (slots_of(*kind), source.clone());
        all.push(Follower { declarations, from: all.len(), source }.follow_slots(slots));
    }
    all
}

struct Follower<'a> {
    declarations: &'a mut Declarations,
    from: usize,
    source: Arc<SourceFile>,
}

impl Follower<'_> {
    fn follow_slots(&mut self, slots: &[Slot]) -> Result<Links, Diagnostic> {
        let source = self.source.clone();
        let mut filled = Links::new();
        for &slot in slots {
            let entries: Vec<(String, &Value)> = match source.value.pointer(&slot.pointer()) {
                Some(Value::Array(items)) if slot.is_list => {
                    items.iter().enumerate().map(|(index, item)| (format!("{}.{index}", slot.field), item)).collect()
                }
                Some(single) if !slot.is_list => vec![(slot.field.into(), single)],
                _ => continue,
            };
            let mut links = Vec::new();
            for (field, entry) in entries {
                links.extend(self.follow(slot, &field, entry)?.into_iter().map(|to| Link { field: field.clone(), to }));
                if links.len() > FILES_IN_A_GLOB {
                    return Err(self.source.refuse(slot.field, &format!("may have at most {FILES_IN_A_GLOB} entries")));
                }
            }
            filled.push((slot, links));
        }
        Ok(filled)
    }

    fn follow(&mut self, slot: Slot, field: &str, entry: &Value) -> Result<Vec<Linked>, Diagnostic> {
        let Some(Reference { target, settings, is_latest }) =
            slot.reference(entry).map_err(|cause| self.source.refuse(field, cause))?
        else {
            self.declare_locked(slot, slot.id_in(entry).unwrap_or_default());
            return Ok(vec![Linked::Entry(entry.clone())]);
        };
        match target {
            ReferenceTarget::Id(id) => {
                self.declare_locked(slot, id);
                Ok(vec![Linked::Entry(slot.entry(id, settings))])
            }
            ReferenceTarget::Url(url) if slot.kind == FixtureKind::Skill => {
                let id = self.declarations.locks.id_of_url(url).unwrap_or_else(|| id_of_unread_skill(url));
                Ok(vec![Linked::Url(slot.entry(id.as_str(), settings), url.into())])
            }
            ReferenceTarget::Url(_) => Err(self.source.refuse(field, "only a skill can be named by a URL")),
            ReferenceTarget::Path(text) => {
                let paths = self.paths_named(slot, text).map_err(|cause| self.source.refuse(field, &cause))?;
                let (pin, is_from_a_glob) =
                    (if is_latest { VersionPin::Latest } else { VersionPin::Followed }, is_glob(text));
                let linked =
                    |index| Linked::File(LinkedFile { index, settings: settings.clone(), pin, is_from_a_glob });
                paths.iter().map(|path| self.declare(slot, field, path).map(linked)).collect()
            }
        }
    }

    /// Gives the index of the file's declaration.
    fn declare(&mut self, slot: Slot, field: &str, path: &Path) -> Result<usize, Diagnostic> {
        let Declaration { root, has_priority, .. } = self.declarations.all[self.from];
        let index = self.declarations.declare_path(slot.kind, path, None, root, has_priority)?;
        let kind = self.declarations.all[index].kind;
        if kind != slot.kind {
            return Err(self
                .source
                .refuse(field, &format!("{} is {}, and not {}", path.display(), kind.noun(), slot.kind.noun())));
        }
        if index == self.from {
            return Err(self.source.refuse(field, "an agent cannot name its own file; write {type: self}"));
        }
        Ok(index)
    }

    /// A glob takes those of its matches that are of the slot's kind.
    fn paths_named(&self, slot: Slot, text: &str) -> Result<Vec<PathBuf>, String> {
        let wants_skill = slot.kind == FixtureKind::Skill;
        if !is_glob(text) {
            let path = beside(&self.source.path, text);
            let (is_there, wanted) = if wants_skill {
                (is_skill(&path), "folder with a SKILL.md")
            } else {
                (self.declarations.is_file(&path), "file")
            };
            return if is_there { Ok(vec![path]) } else { Err(format!("{text:?} leads to no {wanted}")) };
        }
        let mut matches = expand_glob(&self.source.path.with_file_name(""), text)?;
        matches.retain(|path| if wants_skill { is_skill(path) } else { self.is_file_of_kind(path, slot.kind) });
        match matches.len() {
            0 => Err(format!("{text:?} matches nothing that is {}", slot.kind.noun())),
            several if several > 1 && !slot.is_list => Err(format!("{text:?} matches {several} files, and not one")),
            _ => Ok(matches),
        }
    }

    fn is_file_of_kind(&self, path: &Path, wanted: FixtureKind) -> bool {
        if let Some(index) = self.declarations.index_of(path) {
            return self.declarations.all[index].kind == wanted;
        }
        path.is_file()
            && match recognize(&FoundFile { path: path.into(), top_folder: None, depth: 1 }) {
                Recognition::Taken(kind, _) => kind == wanted,
                // It is taken, so that its error shows.
                Recognition::Broken(_) => true,
                Recognition::Skipped(_) | Recognition::Unrelated => false,
            }
    }

    /// An id that a lock file knows is that of a file, also where only part of the project was asked for.
    fn declare_locked(&mut self, slot: Slot, id: &str) {
        let locked = slot.kind.prefix().and_then(|prefix| self.declarations.locks.of_id(Id::parse(prefix, id)?));
        let Some(path) = locked.map(|locked| locked.path.clone()).filter(|path| path.exists()) else { return };
        let root = self.declarations.all[self.from].root;
        let declared = self.declarations.declare_path(slot.kind, &path, None, root, false);
        self.declarations.diagnostics.extend(declared.err());
    }
}

fn is_skill(path: &Path) -> bool {
    is_skill_folder(path) || (file_name(path) == MANIFEST_FILE && path.is_file())
}

fn id_of_unread_skill(reference: &str) -> Id {
    Id::derived(Skill::PREFIX, stem(Path::new(reference)).as_bytes())
}
