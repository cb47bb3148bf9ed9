//! A workflow run that has not ended, as progress through its script.

use std::sync::Arc;

use super::index::ThreadIndex;
use crate::model::{RunAgent, Step, Workflow};
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum WorkflowRunState {
    /// It has yet to say whether it runs.
    Created,
    Running,
    /// By the budget.
    Paused,
}

#[derive(Debug)]
pub struct WorkflowRun {
    pub id: Id,
    pub script: Arc<Workflow<Step>>,
    pub state: WorkflowRunState,
    pub deadline: Timestamp,
    /// One for each phase of the script.
    pub phase_ids: Vec<Id>,
    /// `None` ahead of the first.
    phase: Option<usize>,
    /// Until that phase has ended: its id, and that of the event that started it.
    pub open_phase: Option<(Id, Id)>,
    /// Oldest first.
    pub threads: Vec<ThreadIndex>,
    /// How many of those belong to earlier phases.
    earlier_threads: usize,
    /// The user's message that led to the run.
    pub message: Arc<str>,
    /// What the agents of the last phase that had any have said, one a line.
    pub results: Vec<Arc<str>>,
}

impl WorkflowRun {
    pub fn new(
        id: Id,
        script: Arc<Workflow<Step>>,
        phase_ids: Vec<Id>,
        message: Arc<str>,
        deadline: Timestamp,
    ) -> Self {
        Self {
            id,
            script,
            state: WorkflowRunState::Created,
            deadline,
            phase_ids,
            phase: None,
            open_phase: None,
            threads: Vec::new(),
            earlier_threads: 0,
            message,
            results: Vec::new(),
        }
    }

    pub fn threads_of_phase(&self) -> &[ThreadIndex] {
        &self.threads[self.earlier_threads..]
    }

    /// The first of this phase that has no thread yet.
    pub fn next_agent(&self) -> Option<&RunAgent<Step>> {
        let agents = self.phase.map_or(&self.script.agents, |phase| &self.script.phases[phase].agents);
        agents.get(self.threads_of_phase().len())
    }

    /// Gives the id of the phase that it is then in. `None` if there is no other.
    pub fn enter_next_phase(&mut self) -> Option<Id> {
        let mut later = self.phase.map_or(0, |phase| phase + 1)..self.script.phases.len();
        let next = later.find(|phase| !self.script.phases[*phase].skipped)?;
        self.phase = Some(next);
        self.earlier_threads = self.threads.len();
        Some(self.phase_ids[next])
    }
}
