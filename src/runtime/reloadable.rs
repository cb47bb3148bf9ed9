//! The server's fixtures, which `--watch` replaces. A workspace takes up the latest at its next request.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use crate::project::Fixtures;

pub struct ReloadableFixtures {
    latest: RwLock<Arc<Fixtures>>,
    /// Why the files as they are now were not loaded.
    problem: Mutex<Option<String>>,
}

impl ReloadableFixtures {
    pub fn new(fixtures: Fixtures) -> Self {
        Self { latest: RwLock::new(Arc::new(fixtures)), problem: Mutex::default() }
    }

    pub fn latest(&self) -> Arc<Fixtures> {
        self.latest.read().clone()
    }

    pub fn replace(&self, fixtures: Fixtures) {
        // Freed outside the lock, which every request takes.
        let _old = std::mem::replace(&mut *self.latest.write(), Arc::new(fixtures));
        *self.problem.lock() = None;
    }

    pub fn keep_because(&self, problem: String) {
        *self.problem.lock() = Some(problem);
    }

    pub fn problem(&self) -> Option<String> {
        self.problem.lock().clone()
    }
}
