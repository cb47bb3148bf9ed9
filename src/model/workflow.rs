//! A workflow run, as a step scripts it. `S` is a step, which holds these in turn.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::words::Words;
use crate::api::session::workflow::{WorkflowError, WorkflowResult};
use crate::wire::error::{ApiError, ApiResult, ensure};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Workflow<S> {
    #[serde(default = "unnamed")]
    pub name: String,
    pub description: Option<String>,
    /// Those that work outside any phase. They come first.
    #[serde(default)]
    pub agents: Vec<RunAgent<S>>,
    /// One after the other.
    #[serde(default)]
    pub phases: Vec<Phase<S>>,
    /// Ends the run with this error, after its last phase.
    error: Option<WorkflowError>,
    /// Ends the run as one that the agent has stopped.
    #[serde(default)]
    stopped: bool,
    /// The turn that the agent gets when the run has ended. By default it says that it is done.
    pub afterwards: Option<Arc<[S]>>,
}

fn unnamed() -> String {
    "workflow".into()
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Phase<S> {
    pub name: String,
    pub description: Option<String>,
    /// They work side by side.
    #[serde(default)]
    pub agents: Vec<RunAgent<S>>,
    /// It is declared, and never entered.
    #[serde(default)]
    pub skipped: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct RunAgent<S> {
    /// One of `workflows.predefined_agents`. Any other name is an inline agent, with the session's tools and policies.
    pub agent: String,
    /// By default, the user's message. `{{result}}` is what the agents of the phase before have said.
    pub message: Option<Words>,
    #[serde(default)]
    pub steps: Arc<[S]>,
}

impl<S> Workflow<S> {
    pub fn result(&self) -> WorkflowResult {
        match self.error.clone() {
            Some(error) => WorkflowResult::Error { error },
            None if self.stopped => WorkflowResult::Stopped,
            None => WorkflowResult::Completed,
        }
    }

    /// Each with its path below the workflow.
    pub fn all_agents(&self) -> impl Iterator<Item = (String, &RunAgent<S>)> {
        let outside = self.agents.iter().enumerate().map(|(index, agent)| (format!("agents.{index}"), agent));
        let inside = self.phases.iter().enumerate().flat_map(|(number, phase)| {
            phase
                .agents
                .iter()
                .enumerate()
                .map(move |(index, agent)| (format!("phases.{number}.agents.{index}"), agent))
        });
        outside.chain(inside)
    }

    pub(super) fn check(&self) -> ApiResult<()> {
        ensure(!self.stopped || self.error.is_none(), || {
            ApiError::field("workflow.stopped", "a run ends either stopped or with an error")
        })?;
        match self.phases.iter().position(|phase| phase.skipped && !phase.agents.is_empty()) {
            Some(index) => {
                Err(ApiError::field(format_args!("workflow.phases.{index}.skipped"), "its agents would never work"))
            }
            None => Ok(()),
        }
    }
}
