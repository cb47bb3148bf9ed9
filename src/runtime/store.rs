//! Storing, finding and paging, for every kind of resource.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::meter::{Charge, Meter};
use crate::api::file::File;
use crate::api::record::{Record, Resource};
use crate::api::work::Work;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::json::{RawJson, object_of};
use crate::wire::page::{Keys, Page, Paging};
use crate::wire::time::Timestamp;

pub trait Stored {
    type Kind: Resource;

    /// The id, and the time of creation by which lists are ordered.
    fn key(&self) -> (Id, Timestamp);
}

/// A resource that the API shows as it is stored.
pub trait Shown: Stored {
    fn json(&self) -> RawJson;

    fn is_archived(&self) -> bool {
        false
    }

    /// The bytes that it keeps besides those in its JSON.
    fn hidden_bytes(&self) -> usize {
        0
    }
}

/// Observed: the service writes keys in alphabetical order.
pub fn render(value: &impl Serialize) -> RawJson {
    RawJson::of(&object_of(value))
}

pub struct Store<T> {
    by_age: BTreeMap<i64, Box<Slot<T>>>,
    /// A hash table would stop every request for tens of milliseconds each time that a large one doubles.
    ages: BTreeMap<Id, i64>,
    charge: Charge,
}

struct Slot<T> {
    item: T,
    weight: usize,
}

impl<T: Stored> Store<T> {
    pub fn new(meter: &Arc<Meter>) -> Self {
        Self { by_age: BTreeMap::new(), ages: BTreeMap::new(), charge: meter.charge(0) }
    }

    pub fn put(&mut self, item: T, weight: usize) {
        let (id, created_at) = item.key();
        let weight = weight + size_of::<T>() + 256;
        self.charge.adjust(weight, 0);
        self.ages.insert(id, created_at.0);
        self.by_age.insert(created_at.0, Box::new(Slot { item, weight }));
    }

    fn age(&self, id: &str) -> ApiResult<i64> {
        self.ages.get(&T::Kind::parse_id(id)?).copied().ok_or_else(|| T::Kind::not_found(id))
    }

    pub fn get(&self, id: &str) -> ApiResult<&T> {
        self.by_age.get(&self.age(id)?).map(|slot| &slot.item).ok_or_else(|| T::Kind::not_found(id))
    }

    pub fn remove(&mut self, id: &str) -> ApiResult<T> {
        let slot = self.by_age.remove(&self.age(id)?).ok_or_else(|| T::Kind::not_found(id))?;
        self.ages.remove(&slot.item.key().0);
        self.charge.adjust(0, slot.weight);
        Ok(slot.item)
    }

    /// Oldest first.
    pub fn items(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.by_age.values().map(|slot| &slot.item)
    }

    /// For changes that leave the size alone.
    pub fn items_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.by_age.values_mut().map(|slot| &mut slot.item)
    }

    pub fn page_with(
        &self,
        paging: &Paging,
        keys: Keys,
        keep: impl Fn(&T) -> bool,
        render: impl Fn(&T) -> RawJson,
    ) -> Page {
        let items = |keys| self.by_age.range(keys).map(|(key, slot)| (*key, &slot.item)).filter(|(_, item)| keep(item));
        paging.cut(keys, items, render)
    }
}

impl<T: Shown> Store<T> {
    pub fn insert(&mut self, item: T) -> RawJson {
        let json = item.json();
        // Parsed fields take about twice the room of their text.
        let weight = 2 * json.text().len() + item.hidden_bytes();
        self.put(item, weight);
        json
    }

    /// `edit` must leave the item as it was if it fails.
    pub fn edit<R>(&mut self, id: &str, edit: impl FnOnce(&mut T) -> ApiResult<R>) -> ApiResult<(RawJson, R)> {
        let mut item = self.remove(id)?;
        let outcome = edit(&mut item);
        let json = self.insert(item);
        outcome.map(|outcome| (json, outcome))
    }

    pub fn page(&self, paging: &Paging, keys: Keys, include_archived: bool) -> Page {
        self.page_with(paging, keys, |item| include_archived || !item.is_archived(), T::json)
    }
}

impl<T: Resource> Stored for Record<T> {
    type Kind = T;

    fn key(&self) -> (Id, Timestamp) {
        (self.id, self.created_at)
    }
}

impl<T: Resource + Serialize> Shown for Record<T> {
    fn json(&self) -> RawJson {
        render(self)
    }

    fn is_archived(&self) -> bool {
        self.archived_at.is_some()
    }
}

impl Stored for File {
    type Kind = Self;

    fn key(&self) -> (Id, Timestamp) {
        (self.id, self.created_at)
    }
}

impl Shown for File {
    fn json(&self) -> RawJson {
        RawJson::of(self)
    }

    fn hidden_bytes(&self) -> usize {
        self.content.len()
    }
}

impl Stored for Work {
    type Kind = Self;

    fn key(&self) -> (Id, Timestamp) {
        (self.id, self.created_at)
    }
}

impl Shown for Work {
    fn json(&self) -> RawJson {
        RawJson::of(self)
    }
}
