//! The items of one kind, in the order in which they were added: storing, finding and paging.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::file::File;
use crate::api::record::{Record, Resource};
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::page::{Cut, Keys, Paging, Position};
use crate::wire::time::Timestamp;

pub trait Item: Clone {
    type Kind: Resource;

    fn id(&self) -> Id;
    fn created_at(&self) -> Timestamp;
}

/// An item that the API shows as it is stored.
pub trait Shown: Item {
    type View: JsonSchema;

    fn json(&self) -> Json<Self::View>;

    fn is_archived(&self) -> bool {
        false
    }
}

/// A clone shares each item until one of the two changes it.
#[derive(Clone)]
pub struct Collection<T> {
    by_sequence: BTreeMap<i64, Arc<T>>,
    sequences: IdIndex,
    /// By an alias of a fixture, the id that it leads to.
    aliases: Option<Arc<BTreeMap<Id, Id>>>,
    /// A number is never used twice, so a cursor stays right after deletes.
    last_sequence: i64,
}

impl<T> Default for Collection<T> {
    fn default() -> Self {
        Self { by_sequence: BTreeMap::new(), sequences: IdIndex::default(), aliases: None, last_sequence: 0 }
    }
}

impl<T: Item> Collection<T> {
    pub fn set_aliases(&mut self, aliases: &Arc<BTreeMap<Id, Id>>) {
        self.aliases = Some(aliases.clone());
    }

    /// The id that an alias leads to. Any other id is itself.
    pub fn current_id(&self, id: &str) -> ApiResult<Id> {
        let id = T::Kind::parse_id(id)?;
        Ok(self.aliases.as_ref().and_then(|aliases| aliases.get(&id).copied()).unwrap_or(id))
    }

    pub fn push(&mut self, item: T) {
        self.last_sequence += 1;
        self.sequences.insert(item.id(), self.last_sequence);
        self.by_sequence.insert(self.last_sequence, Arc::new(item));
    }

    /// Takes the place of any item with the same id.
    pub fn put(&mut self, item: T) {
        match self.sequences.get(item.id()) {
            Some(sequence) => drop(self.by_sequence.insert(sequence, Arc::new(item))),
            None => self.push(item),
        }
    }

    pub fn contains(&self, id: Id) -> bool {
        self.sequences.get(id).is_some()
    }

    /// The item's key in lists.
    pub fn sequence(&self, id: &str) -> ApiResult<i64> {
        self.sequences.get(self.current_id(id)?).ok_or_else(|| T::Kind::not_found(id))
    }

    pub fn get(&self, id: &str) -> ApiResult<&T> {
        Ok(self.by_sequence.get(&self.sequence(id)?).ok_or_else(|| T::Kind::not_found(id))?)
    }

    pub fn get_mut(&mut self, id: &str) -> ApiResult<&mut T> {
        let sequence = self.sequence(id)?;
        self.by_sequence.get_mut(&sequence).map(Arc::make_mut).ok_or_else(|| T::Kind::not_found(id))
    }

    pub fn remove(&mut self, id: &str) -> ApiResult<Arc<T>> {
        let item = self.by_sequence.remove(&self.sequence(id)?).ok_or_else(|| T::Kind::not_found(id))?;
        self.sequences.remove(item.id());
        Ok(item)
    }

    /// Oldest first.
    pub fn items(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.by_sequence.values().map(Arc::as_ref)
    }

    /// Oldest first, each with its key in lists.
    pub fn sequenced(&self) -> impl DoubleEndedIterator<Item = (i64, &T)> {
        self.by_sequence.iter().map(|(sequence, item)| (*sequence, &**item))
    }

    pub fn items_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.by_sequence.values_mut().map(Arc::make_mut)
    }

    /// One page of the items that have these sequence numbers and are kept.
    pub fn cut(&self, paging: &Paging, sequences: Keys, keep: impl Fn(&T) -> bool) -> Cut<&T> {
        paging.cut(sequences, |sequences| {
            let kept = self.by_sequence.range(sequences).filter(|(_, item)| keep(item));
            kept.map(|(key, item)| (Position { created_at: Some(item.created_at()), ..(*key).into() }, &**item))
        })
    }
}

impl<T: Shown> Collection<T> {
    pub fn insert(&mut self, item: T) -> Json<T::View> {
        let json = item.json();
        self.push(item);
        json
    }

    /// Gives the item as it is afterwards. `edit` must leave it as it was if it fails.
    pub fn edit(&mut self, id: &str, edit: impl FnOnce(&mut T) -> ApiResult<()>) -> ApiResult<Json<T::View>> {
        let item = self.get_mut(id)?;
        edit(item)?;
        Ok(item.json())
    }
}

impl<T: Resource + Clone> Item for Record<T> {
    type Kind = T;

    fn id(&self) -> Id {
        self.id
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }
}

impl<T: Resource + Clone + Serialize + JsonSchema> Shown for Record<T> {
    type View = Self;

    fn json(&self) -> Json<Self> {
        Json::sorted(self)
    }

    fn is_archived(&self) -> bool {
        self.archived_at.is_some()
    }
}

/// Makes items of resources that have `id` and `created_at` as fields.
macro_rules! plain_items {
    ($($kind:ty),+) => {$(
        impl $crate::workspace::resources::collection::Item for $kind {
            type Kind = Self;

            fn id(&self) -> $crate::wire::id::Id {
                self.id
            }

            fn created_at(&self) -> $crate::wire::time::Timestamp {
                self.created_at
            }
        }
    )+};
}
pub(super) use plain_items;

plain_items!(File);

impl Shown for File {
    type View = Self;

    fn json(&self) -> Json<Self> {
        Json::of(self)
    }
}

/// Finds an item's sequence number by its id.
///
/// It has a table for each last character of an id. One alone would take tens of milliseconds to double, and a tree is slower.
#[derive(Clone, Default)]
struct IdIndex(BTreeMap<u8, HashMap<Id, i64>>);

impl IdIndex {
    pub fn get(&self, id: Id) -> Option<i64> {
        self.0.get(&table_of(id))?.get(&id).copied()
    }

    pub fn insert(&mut self, id: Id, sequence: i64) {
        self.0.entry(table_of(id)).or_default().insert(id, sequence);
    }

    pub fn remove(&mut self, id: Id) {
        self.0.entry(table_of(id)).or_default().remove(&id);
    }
}

fn table_of(id: Id) -> u8 {
    id.as_str().bytes().last().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::vault::Vault;
    use crate::wire::id::IdSource;
    use crate::wire::page::{ALL_KEYS, List, PageQuery};

    #[test]
    fn items_keep_the_order_in_which_they_were_added_whatever_their_times() {
        let mut vaults = Collection::default();
        let mut source = IdSource::new(1);
        let mut ids = Vec::new();
        for time in [5, 5, 3] {
            let vault = Vault::named("v".into()).unwrap();
            let record = Record::new(source.next(Vault::PREFIX), Timestamp(time), Default::default(), vault).unwrap();
            ids.push(record.id);
            vaults.insert(record);
        }
        vaults.edit(ids[0].as_str(), |_| Ok(())).unwrap();
        let paging = Paging::new(List::oldest_first("vault"), PageQuery::default(), None).unwrap();
        let listed: Vec<Id> = vaults.cut(&paging, ALL_KEYS, |_| true).items.iter().map(|vault| vault.id).collect();
        assert_eq!(listed, ids);
    }
}
