//! What all workspaces of a server share.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use url::Url;

use super::meter::Meter;
use super::outbound::{Endpoint, HttpClient};
use crate::permission::auto::Evaluator;
use crate::project::Fixtures;
use crate::wire::id::UniqueIds;

pub struct Shared {
    pub fixtures: ReloadableFixtures,
    pub meter: Arc<Meter>,
    pub ids: UniqueIds,
    pub(super) seed: Option<u64>,
    pub(super) outbound: Outbound,
    pub(super) http: Arc<HttpClient>,
    /// Every workspace will be saved as a page.
    pub(super) keeps_deleted_sessions: bool,
}

/// Whom the server calls for every workspace.
#[derive(Default)]
pub struct Outbound {
    pub evaluator: Option<Arc<dyn Evaluator>>,
    pub evaluator_url: Option<Url>,
    pub webhook: Option<Arc<Endpoint>>,
}

impl Outbound {
    pub fn has_evaluator(&self) -> bool {
        self.evaluator.is_some() || self.evaluator_url.is_some()
    }
}

/// `--watch` replaces them. A workspace takes up the latest at its next request.
pub struct ReloadableFixtures {
    latest: RwLock<Arc<Fixtures>>,
    /// Why the files as they are now were not loaded.
    problem: Mutex<Option<String>>,
    /// `--improvise` holds whatever the files say.
    improvises: bool,
}

impl ReloadableFixtures {
    pub fn new(mut fixtures: Fixtures, improvises: bool) -> Self {
        fixtures.settings.improvise |= improvises;
        Self { latest: RwLock::new(Arc::new(fixtures)), problem: Mutex::default(), improvises }
    }

    pub fn latest(&self) -> Arc<Fixtures> {
        self.latest.read().clone()
    }

    pub fn replace(&self, mut fixtures: Fixtures) {
        fixtures.settings.improvise |= self.improvises;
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
