//! The items of one kind, in the order in which they were added: storing, finding and paging.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::file::File;
use crate::api::record::{Record, Resource};
use crate::runtime::meter::{Charge, Meter};
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::page::{Cut, Keys, Paging, Position};
use crate::wire::time::Timestamp;

/// An estimate of what the two indexes take for an item.
const INDEX_BYTES: usize = 256;

pub trait Item {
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

    /// The bytes that it keeps besides those in its JSON.
    fn hidden_bytes(&self) -> usize {
        0
    }
}

#[derive(Clone)]
pub struct Collection<T> {
    by_sequence: BTreeMap<i64, Box<Slot<T>>>,
    /// A hash table would stop every request for tens of milliseconds each time that a large one doubles.
    sequences: BTreeMap<Id, i64>,
    /// By an alias of a fixture, the id that it leads to.
    aliases: Option<Arc<BTreeMap<Id, Id>>>,
    /// A number is never used twice, so a cursor stays right after deletes.
    last_sequence: i64,
    charge: Charge,
}

#[derive(Clone)]
struct Slot<T> {
    item: T,
    estimated_bytes: usize,
}

impl<T: Item> Collection<T> {
    pub fn new(meter: &Arc<Meter>) -> Self {
        let charge = meter.charge(0);
        Self { by_sequence: BTreeMap::new(), sequences: BTreeMap::new(), aliases: None, last_sequence: 0, charge }
    }

    pub fn with_aliases(meter: &Arc<Meter>, aliases: &Arc<BTreeMap<Id, Id>>) -> Self {
        Self { aliases: Some(aliases.clone()), ..Self::new(meter) }
    }

    /// The id that an alias leads to. Any other id is itself.
    pub fn current_id(&self, id: &str) -> ApiResult<Id> {
        let id = T::Kind::parse_id(id)?;
        Ok(self.aliases.as_ref().and_then(|aliases| aliases.get(&id).copied()).unwrap_or(id))
    }

    pub fn push(&mut self, item: T, estimated_bytes: usize) {
        self.last_sequence += 1;
        self.charge.adjust(estimated_bytes + size_of::<T>() + INDEX_BYTES, 0);
        self.sequences.insert(item.id(), self.last_sequence);
        self.by_sequence.insert(self.last_sequence, Box::new(Slot { item, estimated_bytes }));
    }

    pub fn contains(&self, id: Id) -> bool {
        self.sequences.contains_key(&id)
    }

    /// The item's key in lists.
    pub fn sequence(&self, id: &str) -> ApiResult<i64> {
        self.sequences.get(&self.current_id(id)?).copied().ok_or_else(|| T::Kind::not_found(id))
    }

    pub fn get(&self, id: &str) -> ApiResult<&T> {
        let slot = self.by_sequence.get(&self.sequence(id)?).ok_or_else(|| T::Kind::not_found(id))?;
        Ok(&slot.item)
    }

    /// For changes that leave the size alone, or that count it themselves.
    pub fn get_mut(&mut self, id: &str) -> ApiResult<&mut T> {
        let sequence = self.sequence(id)?;
        Ok(&mut self.by_sequence.get_mut(&sequence).ok_or_else(|| T::Kind::not_found(id))?.item)
    }

    pub fn remove(&mut self, id: &str) -> ApiResult<T> {
        let slot = self.by_sequence.remove(&self.sequence(id)?).ok_or_else(|| T::Kind::not_found(id))?;
        self.sequences.remove(&slot.item.id());
        self.charge.adjust(0, slot.estimated_bytes + size_of::<T>() + INDEX_BYTES);
        Ok(slot.item)
    }

    /// Oldest first.
    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.by_sequence.values().map(|slot| &slot.item)
    }

    /// Oldest first, each with its key in lists.
    pub fn sequenced(&self) -> impl DoubleEndedIterator<Item = (i64, &T)> {
        self.by_sequence.iter().map(|(sequence, slot)| (*sequence, &slot.item))
    }

    /// For changes that leave the size alone.
    pub fn items_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.by_sequence.values_mut().map(|slot| &mut slot.item)
    }

    /// One page of the items that have these sequence numbers and are kept.
    pub fn cut(&self, paging: &Paging, sequences: Keys, keep: impl Fn(&T) -> bool) -> Cut<&T> {
        paging.cut(sequences, |sequences| {
            let kept = self.by_sequence.range(sequences).filter(|(_, slot)| keep(&slot.item));
            kept.map(|(key, slot)| (Position { created_at: Some(slot.item.created_at()), ..(*key).into() }, &slot.item))
        })
    }
}

impl<T: Shown> Collection<T> {
    pub fn insert(&mut self, item: T) -> Json<T::View> {
        let json = item.json();
        let estimated_bytes = estimate(&item, &json);
        self.push(item, estimated_bytes);
        json
    }

    /// Gives the item as it is afterwards. `edit` must leave it as it was if it fails.
    pub fn edit(&mut self, id: &str, edit: impl FnOnce(&mut T) -> ApiResult<()>) -> ApiResult<Json<T::View>> {
        let sequence = self.sequence(id)?;
        let slot = self.by_sequence.get_mut(&sequence).ok_or_else(|| T::Kind::not_found(id))?;
        edit(&mut slot.item)?;
        let json = slot.item.json();
        let estimated_bytes = estimate(&slot.item, &json);
        self.charge.adjust(estimated_bytes, slot.estimated_bytes);
        slot.estimated_bytes = estimated_bytes;
        Ok(json)
    }
}

/// Parsed fields take about twice the room of their text.
fn estimate<T: Shown>(item: &T, json: &Json<T::View>) -> usize {
    2 * json.text().len() + item.hidden_bytes()
}

impl<T: Resource> Item for Record<T> {
    type Kind = T;

    fn id(&self) -> Id {
        self.id
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }
}

impl<T: Resource + Serialize + JsonSchema> Shown for Record<T> {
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
        impl $crate::runtime::resources::collection::Item for $kind {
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

    fn hidden_bytes(&self) -> usize {
        self.content.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::vault::Vault;
    use crate::wire::id::IdSource;
    use crate::wire::page::{ALL_KEYS, List, PageQuery};

    #[test]
    fn items_keep_the_order_in_which_they_were_added_whatever_their_times() {
        let mut vaults = Collection::new(&Meter::new(1));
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
