//! Which resource of one project is which of the other.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use crate::gate::project::Declared;
use crate::wire::id::Id;

/// By a resource's id, those of its counterparts in the other project.
#[derive(Default)]
pub struct Pairs(HashMap<Id, Vec<Id>>);

impl Pairs {
    /// Two resources are the same if they have the same file, as `ant apply` sees it, or were given the same id. Those
    /// that are left go by their names, so that moving a file changes nothing.
    pub fn add<T>(&mut self, these: &[Declared<T>], others: &[Declared<T>], named: Option<(&str, &str)>) {
        let by_key: HashMap<&str, &Declared<T>> = others.iter().map(|other| (other.key.as_str(), other)).collect();
        let given_ids: HashSet<Id> = others.iter().filter(|other| other.is_id_given).map(|other| other.id).collect();
        for this in these {
            let key = named.filter(|(own, _)| *own == this.key).map_or(this.key.as_str(), |(_, other)| other);
            let same_file = by_key.get(key).filter(|other| other.subject.kind == this.subject.kind);
            let same_id = Some(this.id).filter(|id| this.is_id_given && given_ids.contains(id));
            let mut counterparts: Vec<Id> = same_file.map(|other| other.id).into_iter().chain(same_id).collect();
            counterparts.dedup();
            self.0.insert(this.id, counterparts);
        }
        self.add_leftovers(these, others, |resource| (resource.subject.kind, &resource.subject.name));
    }

    /// Pairs those that have no counterpart yet and have the same `key`. They are then compared like any other pair, so
    /// this lets nothing through that an edit in place would not.
    pub fn add_leftovers<'a, T, Key: Hash + Eq>(
        &mut self,
        these: &'a [Declared<T>],
        others: &'a [Declared<T>],
        key: impl Fn(&'a Declared<T>) -> Key,
    ) {
        let taken: HashSet<Id> = these.iter().flat_map(|this| self.of(this.id)).copied().collect();
        let mut by_key: HashMap<Key, Vec<Id>> = HashMap::new();
        for other in others.iter().rev().filter(|other| !taken.contains(&other.id)) {
            by_key.entry(key(other)).or_default().push(other.id);
        }
        for this in these {
            let counterparts = self.0.entry(this.id).or_default();
            if counterparts.is_empty() {
                counterparts.extend(by_key.get_mut(&key(this)).and_then(Vec::pop));
            }
        }
    }

    pub fn of(&self, id: Id) -> &[Id] {
        self.0.get(&id).map_or(&[], Vec::as_slice)
    }

    /// A resource outside both projects goes by its id.
    pub fn are_same(&self, this: Id, other: Id) -> bool {
        self.0.get(&this).map_or(this == other, |counterparts| counterparts.contains(&other))
    }
}
