//! The turns for which a test had no scenario: those that were improvised, and whether the others tested anything.

use std::collections::VecDeque;

use serde_json::Value;

use crate::api::agent::SessionAgent;
use crate::findings::{Finding, FindingRule};
use crate::model::has_a_tool_that_waits;
use crate::wire::json::RawJson;
use crate::wire::limits::keep_latest;
use crate::wire::text::clip;

const IMPROVISED_KEPT: usize = 100;

#[derive(Default)]
pub struct UnscriptedTurns {
    /// As scenarios, oldest first.
    improvised: VecDeque<RawJson>,
    /// The name of the first agent that could have made its client answer a call.
    agent_with_tools: Option<String>,
    /// In any turn of the workspace.
    pub has_made_a_call: bool,
}

impl UnscriptedTurns {
    pub fn note_improvised(&mut self, scenario: RawJson) {
        if !self.improvised.contains(&scenario) {
            keep_latest(&mut self.improvised, [scenario], IMPROVISED_KEPT);
        }
    }

    pub fn note_unscripted(&mut self, agent: &SessionAgent) {
        if self.agent_with_tools.is_none() && !self.has_made_a_call && has_a_tool_that_waits(agent) {
            self.agent_with_tools = Some(agent.primary.config.name.clone());
        }
    }

    /// One message can be a part of another, so those that match the most come first.
    pub fn improvised_scenarios(&self) -> Vec<Value> {
        let mut scenarios: Vec<Value> = self.improvised.iter().map(RawJson::value).collect();
        scenarios.sort_by_key(|scenario| std::cmp::Reverse(scenario["match"]["message"].as_str().map(str::len)));
        scenarios
    }

    pub fn finding_if_stopped(&self) -> Option<Finding> {
        let agent = clip(self.agent_with_tools.as_ref().filter(|_| !self.has_made_a_call)?, 100);
        let message = format!(
            "The agent {agent:?} has tools that wait for the client, and called none: the model only quoted the prompt."
        );
        Some(Finding::new(FindingRule::NothingCalled, message))
    }
}
