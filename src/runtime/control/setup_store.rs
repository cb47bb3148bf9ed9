//! A workspace's settings, scenarios, rules and evaluator URL.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use url::Url;

use super::posted::PostedScenarios;
use crate::contract::Finding;
use crate::engine::{Settings, Setup};
use crate::permission::Fallback;
use crate::permission::auto::AutoRule;
use crate::project::Fixtures;
use crate::scenario::Scenario;
use crate::wire::error::ApiResult;

pub struct SetupStore {
    pub fixtures: Arc<Fixtures>,
    /// For when the workspace has no evaluator of its own.
    server_fallback: Fallback,
    current: Mutex<Current>,
}

struct Current {
    /// Replaced whole, so that a session can play by it with no lock held.
    setup: Arc<Setup>,
    posted: PostedScenarios,
    evaluator_url: Option<Url>,
}

impl SetupStore {
    pub fn new(fixtures: Arc<Fixtures>, server_has_evaluator: bool) -> Self {
        let server_fallback = if server_has_evaluator { Fallback::Evaluator } else { Fallback::BuiltinRules };
        let setup = Setup {
            settings: Settings::default(),
            scenarios: fixtures.scenarios.clone(),
            rules: fixtures.rules.clone(),
            fallback: server_fallback,
        };
        let current = Current { setup: Arc::new(setup), posted: PostedScenarios::default(), evaluator_url: None };
        Self { fixtures, server_fallback, current: Mutex::new(current) }
    }

    pub fn current(&self) -> Arc<Setup> {
        self.current.lock().setup.clone()
    }

    pub fn evaluator_url(&self) -> Option<Url> {
        self.current.lock().evaluator_url.clone()
    }

    pub fn patch_settings(&self, patch: &Value) -> ApiResult<Settings> {
        let setup = &mut self.current.lock().setup;
        let settings = setup.settings.patched(patch)?;
        Arc::make_mut(setup).settings = settings.clone();
        Ok(settings)
    }

    /// They are tried in their own order, ahead of all earlier ones.
    pub fn add_scenarios(&self, scenarios: &[Arc<Scenario>]) {
        let current = &mut *self.current.lock();
        Arc::make_mut(&mut current.setup).scenarios.splice(..0, scenarios.iter().cloned());
        for scenario in scenarios {
            current.posted.add(scenario);
        }
    }

    pub fn note_prompt(&self, played: Option<&Arc<Scenario>>) {
        self.current.lock().posted.note_prompt(played);
    }

    pub fn findings_if_stopped(&self) -> Vec<Finding> {
        self.current.lock().posted.findings_if_stopped()
    }

    /// As they were written, in the order in which they are tried.
    pub fn posted_scenarios(&self) -> Vec<Value> {
        let scenarios = &self.current().scenarios;
        let posted = &scenarios[..scenarios.len() - self.fixtures.scenarios.len()];
        posted.iter().map(|scenario| scenario.source.value()).collect()
    }

    pub fn excuse_unplayed(&self) {
        self.current.lock().posted.excuse_unplayed();
    }

    pub fn copy_evaluator_from(&self, other: &Self) {
        let (theirs, url) = (other.current(), other.evaluator_url());
        let current = &mut *self.current.lock();
        let setup = Arc::make_mut(&mut current.setup);
        setup.rules.clone_from(&theirs.rules);
        setup.fallback = theirs.fallback;
        current.evaluator_url = url;
    }

    /// Leaves those of the fixtures.
    pub fn clear_scenarios(&self) {
        let current = &mut *self.current.lock();
        current.posted = PostedScenarios::default();
        Arc::make_mut(&mut current.setup).scenarios = self.fixtures.scenarios.clone();
    }

    /// The rules come before those of the fixtures.
    pub fn set_evaluator(&self, mut rules: Vec<AutoRule>, url: Option<Url>) {
        let current = &mut *self.current.lock();
        rules.extend_from_slice(&self.fixtures.rules);
        let setup = Arc::make_mut(&mut current.setup);
        setup.rules = rules;
        setup.fallback = if url.is_some() { Fallback::Evaluator } else { self.server_fallback };
        current.evaluator_url = url;
    }
}
