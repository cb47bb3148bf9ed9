//! A workspace's settings, scenarios, rules and evaluator URL: what its test has posted, over what the fixtures say.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;
use url::Url;

use crate::engine::{Settings, Setup};
use crate::findings::{AfterGivingUp, Finding, FindingKind, FindingRule};
use crate::model::Scenario;
use crate::permission::Fallback;
use crate::permission::auto::AutoRule;
use crate::project::Fixtures;
use crate::wire::decode::decode;
use crate::wire::error::ApiResult;
use crate::wire::json::Object;
use crate::wire::redact::json_excerpt;
use crate::wire::text::clip;

pub struct SetupStore {
    pub fixtures: Arc<Fixtures>,
    pub current: Setup,
    /// In the order in which they are tried: the latest that were posted first, and those of the fixtures last.
    pub scenarios: Vec<Arc<Scenario>>,
    pub(super) evaluator_url: Option<Url>,
    /// For when the workspace has no evaluator of its own.
    server_fallback: Fallback,
    patched_settings: Object,
    /// Oldest first.
    posted: Vec<PostedScenario>,
    /// By address. `posted` keeps each alive.
    unplayed: HashSet<usize>,
    /// How many prompts have taken effect in the workspace.
    prompts: u64,
    pub has_played_a_scenario: bool,
}

struct PostedScenario {
    scenario: Arc<Scenario>,
    prompts_before: u64,
}

impl SetupStore {
    pub(super) fn new(fixtures: &Arc<Fixtures>, server_has_evaluator: bool, seed: u64) -> Self {
        let fallback = if server_has_evaluator { Fallback::Evaluator } else { Fallback::BuiltinRules };
        Self {
            fixtures: fixtures.clone(),
            current: Setup { settings: fixtures.settings.clone(), rules: fixtures.rules.clone(), fallback, seed },
            scenarios: fixtures.scenarios.clone(),
            evaluator_url: None,
            server_fallback: fallback,
            patched_settings: Object::new(),
            posted: Vec::new(),
            unplayed: HashSet::new(),
            prompts: 0,
            has_played_a_scenario: false,
        }
    }

    /// What the test has posted stays.
    pub(super) fn replace_fixtures(&mut self, fixtures: &Arc<Fixtures>) {
        let settings = fixtures.settings.patched(&self.patched_settings.clone().into());
        self.current.settings = settings.expect("each setting is checked by itself, so what passed once passes again");
        self.current.rules = [self.posted_rules(), &fixtures.rules].concat();
        self.scenarios = [self.posted_scenarios(), &fixtures.scenarios].concat();
        self.fixtures = fixtures.clone();
    }

    /// Null goes back to what the fixtures say.
    pub fn patch_settings(&mut self, patch: &Value) -> ApiResult<&Settings> {
        let mut patched = self.patched_settings.clone();
        patched.extend(decode::<Object>(patch)?);
        patched.retain(|_, value| !value.is_null());
        self.current.settings = self.fixtures.settings.patched(&patched.clone().into())?;
        self.patched_settings = patched;
        Ok(&self.current.settings)
    }

    /// They are tried in their own order, ahead of all earlier ones.
    pub fn add_scenarios(&mut self, scenarios: &[Arc<Scenario>]) {
        self.scenarios.splice(..0, scenarios.iter().cloned());
        for scenario in scenarios {
            if !scenario.optional {
                self.unplayed.insert(Arc::as_ptr(scenario).addr());
            }
            self.posted.push(PostedScenario { scenario: scenario.clone(), prompts_before: self.prompts });
        }
    }

    /// Leaves those of the fixtures.
    pub fn clear_scenarios(&mut self) {
        (self.posted, self.unplayed, self.scenarios) = (Vec::new(), HashSet::new(), self.fixtures.scenarios.clone());
    }

    /// In the order in which they are tried.
    pub fn posted_scenarios(&self) -> &[Arc<Scenario>] {
        &self.scenarios[..self.posted.len()]
    }

    /// The rules come before those of the fixtures.
    pub fn set_evaluator(&mut self, mut rules: Vec<AutoRule>, url: Option<Url>) {
        rules.extend_from_slice(&self.fixtures.rules);
        self.current.rules = rules;
        self.current.fallback = if url.is_some() { Fallback::Evaluator } else { self.server_fallback };
        self.evaluator_url = url;
    }

    pub(super) fn posted_rules(&self) -> &[AutoRule] {
        &self.current.rules[..self.current.rules.len() - self.fixtures.rules.len()]
    }

    pub(super) fn note_prompt(&mut self, played: Option<&Arc<Scenario>>) {
        self.prompts += 1;
        if let Some(scenario) = played {
            self.has_played_a_scenario = true;
            self.unplayed.remove(&Arc::as_ptr(scenario).addr());
        }
    }

    pub(super) fn count_all_as_played(&mut self) {
        self.unplayed.clear();
    }

    pub(super) fn findings_if_stopped(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (index, PostedScenario { scenario, prompts_before }) in self.posted.iter().enumerate() {
            if !self.unplayed.contains(&Arc::as_ptr(scenario).addr()) {
                continue;
            }
            let subject =
                format!("The scenario {:?} (number {} of those posted)", clip(&scenario.name, 100), index + 1);
            let why = why_unplayed(scenario, self.prompts - prompts_before);
            let finding = Finding::new(FindingRule::UnusedScenario, format!("{subject} was never played: {why}."));
            // An outage can keep a client from sending its first message.
            let after_giving_up =
                if self.prompts == *prompts_before { AfterGivingUp::Excused } else { AfterGivingUp::Stands };
            findings.push(Finding { after_giving_up, ..finding });
            if let Some(call) = scenario.expected_calls.first() {
                let message = format!("{subject} expects an answer to its {} call, but was never played.", call.tool);
                findings.push(Finding::new(FindingRule::UnexpectedAnswer, message).of_kind(FindingKind::NotChecked));
            }
        }
        findings
    }
}

fn why_unplayed(scenario: &Scenario, prompts_since: u64) -> String {
    if prompts_since == 0 {
        return "no session has had a message since it was posted".into();
    }
    match scenario.source.value().get("match") {
        Some(conditions) => format!(
            "each message missed its match {}, or went to a scenario ahead of it",
            json_excerpt(conditions.clone(), 500)
        ),
        None => "each message went to a scenario ahead of it".into(),
    }
}
