//! Which of the scenarios that a test posted have been played.

use std::collections::HashSet;
use std::sync::Arc;

use crate::contract::{Finding, FindingRule};
use crate::scenario::Scenario;
use crate::wire::text::clip;

#[derive(Default)]
pub struct PostedScenarios {
    /// Oldest first.
    all: Vec<Posted>,
    /// By address. `all` keeps each alive.
    unplayed: HashSet<usize>,
    /// How many prompts have taken effect in the workspace.
    prompts: u64,
}

struct Posted {
    scenario: Arc<Scenario>,
    prompts_before: u64,
}

impl PostedScenarios {
    pub fn add(&mut self, scenario: &Arc<Scenario>) {
        self.unplayed.insert(Arc::as_ptr(scenario).addr());
        self.all.push(Posted { scenario: scenario.clone(), prompts_before: self.prompts });
    }

    pub fn note_prompt(&mut self, played: Option<&Arc<Scenario>>) {
        self.prompts += 1;
        if let Some(scenario) = played {
            self.unplayed.remove(&Arc::as_ptr(scenario).addr());
        }
    }

    pub fn excuse_unplayed(&mut self) {
        self.unplayed.clear();
    }

    pub fn findings_if_stopped(&self) -> Vec<Finding> {
        let is_unplayed =
            |(_, posted): &(usize, &Posted)| self.unplayed.contains(&Arc::as_ptr(&posted.scenario).addr());
        let mut findings = Vec::new();
        for (index, Posted { scenario, prompts_before }) in self.all.iter().enumerate().filter(is_unplayed) {
            let subject =
                format!("The scenario {:?} (number {} of those posted)", clip(&scenario.name, 100), index + 1);
            let why = why_unplayed(scenario, self.prompts - prompts_before);
            findings.push(Finding::new(FindingRule::UnusedScenario, format!("{subject} was never played: {why}.")));
            if let Some(call) = scenario.expected_calls.first() {
                let message = format!("{subject} expects an answer to its {} call, but was never played.", call.tool);
                findings.push(Finding::new(FindingRule::UnexpectedAnswer, message));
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
        Some(conditions) => format!("each message missed its match {conditions}, or went to a scenario ahead of it"),
        None => "each message went to a scenario ahead of it".into(),
    }
}
