//! Finds an item's sequence number by its id.

use std::collections::{BTreeMap, HashMap};

use crate::wire::id::Id;

/// A table for each last character of an id. One alone would take tens of milliseconds to double, and a tree is slower.
#[derive(Clone, Default)]
pub struct IdIndex(BTreeMap<u8, HashMap<Id, i64>>);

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
