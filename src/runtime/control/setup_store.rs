//! A workspace's settings, scenarios, rules and evaluator URL: what its test has posted, over what the fixtures say.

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
use crate::wire::decode::decode;
use crate::wire::error::ApiResult;
use crate::wire::json::Object;

pub struct SetupStore {
    /// For when the workspace has no evaluator of its own.
    server_fallback: Fallback,
    current: Mutex<Current>,
}

struct Current {
    fixtures: Arc<Fixtures>,
    /// Replaced whole, so that a session can play by it with no lock held.
    setup: Arc<Setup>,
    posted: PostedScenarios,
    patched_settings: Object,
    evaluator_url: Option<Url>,
}

impl Current {
    /// They come ahead of those of the fixtures.
    fn posted_scenarios(&self) -> &[Arc<Scenario>] {
        &self.setup.scenarios[..self.setup.scenarios.len() - self.fixtures.scenarios.len()]
    }

    fn posted_rules(&self) -> &[AutoRule] {
        &self.setup.rules[..self.setup.rules.len() - self.fixtures.rules.len()]
    }
}

impl SetupStore {
    pub fn new(fixtures: Arc<Fixtures>, server_has_evaluator: bool) -> Self {
        let server_fallback = if server_has_evaluator { Fallback::Evaluator } else { Fallback::BuiltinRules };
        let setup = Setup {
            settings: fixtures.settings.clone(),
            scenarios: fixtures.scenarios.clone(),
            rules: fixtures.rules.clone(),
            fallback: server_fallback,
        };
        let current = Current {
            fixtures,
            setup: Arc::new(setup),
            posted: PostedScenarios::default(),
            patched_settings: Object::new(),
            evaluator_url: None,
        };
        Self { server_fallback, current: Mutex::new(current) }
    }

    pub fn current(&self) -> Arc<Setup> {
        self.current.lock().setup.clone()
    }

    pub fn fixtures(&self) -> Arc<Fixtures> {
        self.current.lock().fixtures.clone()
    }

    /// What the test has posted stays.
    pub fn replace_fixtures(&self, fixtures: &Arc<Fixtures>) {
        let current = &mut *self.current.lock();
        // Each setting is checked by itself, so those that passed once pass again.
        let settings = fixtures.settings.patched(&current.patched_settings.clone().into()).unwrap_or_default();
        current.setup = Arc::new(Setup {
            settings,
            scenarios: [current.posted_scenarios(), &fixtures.scenarios].concat(),
            rules: [current.posted_rules(), &fixtures.rules].concat(),
            fallback: current.setup.fallback,
        });
        current.fixtures = fixtures.clone();
    }

    pub fn evaluator_url(&self) -> Option<Url> {
        self.current.lock().evaluator_url.clone()
    }

    /// Null goes back to what the fixtures say.
    pub fn patch_settings(&self, patch: &Value) -> ApiResult<Settings> {
        let current = &mut *self.current.lock();
        let mut patched = current.patched_settings.clone();
        patched.extend(decode::<Object>(patch)?);
        patched.retain(|_, value| !value.is_null());
        let settings = current.fixtures.settings.patched(&patched.clone().into())?;
        current.patched_settings = patched;
        Arc::make_mut(&mut current.setup).settings = settings.clone();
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
        self.current.lock().posted_scenarios().iter().map(|scenario| scenario.source.value()).collect()
    }

    pub fn excuse_unplayed(&self) {
        self.current.lock().posted.excuse_unplayed();
    }

    pub fn copy_evaluator_from(&self, other: &Self) {
        let rules = other.current.lock().posted_rules().to_vec();
        self.set_evaluator(rules, other.evaluator_url());
    }

    /// Leaves those of the fixtures.
    pub fn clear_scenarios(&self) {
        let current = &mut *self.current.lock();
        current.posted = PostedScenarios::default();
        Arc::make_mut(&mut current.setup).scenarios = current.fixtures.scenarios.clone();
    }

    /// The rules come before those of the fixtures.
    pub fn set_evaluator(&self, mut rules: Vec<AutoRule>, url: Option<Url>) {
        let current = &mut *self.current.lock();
        rules.extend_from_slice(&current.fixtures.rules);
        let setup = Arc::make_mut(&mut current.setup);
        setup.rules = rules;
        setup.fallback = if url.is_some() { Fallback::Evaluator } else { self.server_fallback };
        current.evaluator_url = url;
    }
}
