//! Ids that no other workspace gets, even under `--seed`.

use std::sync::atomic::{AtomicU64, Ordering};

use uuid::Uuid;

use crate::wire::id::{Id, IdSource, Prefix};

pub struct UniqueIds(AtomicU64);

impl UniqueIds {
    pub fn new(seed: Option<u64>) -> Self {
        // Inverted, so that these ids do not follow those of a workspace.
        Self(AtomicU64::new(seed.map_or_else(random_seed, |seed| !seed)))
    }

    pub fn next(&self, prefix: Prefix) -> Id {
        IdSource::new(self.0.fetch_add(1, Ordering::Relaxed)).fork().next(prefix)
    }
}

pub fn random_seed() -> u64 {
    let (high, low) = Uuid::new_v4().as_u64_pair();
    high ^ low
}
