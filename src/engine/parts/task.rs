//! A task: a thread's work on one message, as progress through the steps of a scenario.

use std::ops::Deref;
use std::sync::Arc;

use super::index::{CallIndex, ThreadIndex};
use crate::scenario::{self, Step, Steps};

#[derive(Debug)]
pub struct Task {
    message: Arc<str>,
    steps: Steps,
    next_step: usize,
    /// The next step has failed once already, and this is its retry.
    is_retry: bool,
    /// The model has results to hear, so it has the last word even if the steps have run out.
    owes_reply: bool,
    /// The results of the latest step that had any, one a line.
    results: String,
    /// The grader looks at the work once the steps are over.
    pub is_graded: bool,
    /// Set until all that the last step started has come back.
    pub awaited: Option<Awaited>,
}

/// What a step has started and must hear back from.
#[derive(Debug)]
pub struct Awaited {
    pub calls: Vec<CallIndex>,
    pub subagents: Vec<ThreadIndex>,
    pub on_denied: Option<Steps>,
    /// The calls ahead of the first blocking one are closed. The rest wait for every answer.
    pub has_paused: bool,
}

/// A step that can be kept while the session changes.
#[derive(Debug, Clone)]
pub struct DueStep {
    steps: Steps,
    index: usize,
}

impl Deref for DueStep {
    type Target = Step;

    fn deref(&self) -> &Step {
        &self.steps[self.index]
    }
}

impl Task {
    pub fn new(steps: Steps, message: Arc<str>) -> Self {
        Self {
            message,
            steps,
            next_step: 0,
            is_retry: false,
            owes_reply: true,
            results: String::new(),
            is_graded: false,
            awaited: None,
        }
    }

    pub fn is_done(&self) -> bool {
        self.awaited.is_none() && self.next_step >= self.steps.len() && !self.owes_reply
    }

    pub fn is_retry(&self) -> bool {
        self.is_retry
    }

    /// When the steps have run out, the model says that it is done.
    pub fn begin_step(&mut self) -> DueStep {
        if self.next_step >= self.steps.len() {
            self.replace_steps(Step::saying("Done."));
        }
        DueStep { steps: self.steps.clone(), index: self.next_step }
    }

    pub fn finish_step(&mut self, awaited: Option<Awaited>) {
        self.next_step += 1;
        self.is_retry = false;
        self.owes_reply = awaited.is_some();
        self.awaited = awaited;
    }

    /// Adds to what the step that has just finished waits for.
    pub fn await_subagent(&mut self, subagent: ThreadIndex) {
        if let Some(awaited) = &mut self.awaited {
            awaited.subagents.push(subagent);
        }
    }

    /// After a failure that is retried: the rest of the step, or the next step if it has no rest.
    pub fn retry(&mut self, failed: &Step) {
        if failed.has_output() {
            self.is_retry = true;
            return;
        }
        self.finish_step(None);
        self.owes_reply = true;
    }

    pub fn replace_steps(&mut self, steps: Steps) {
        self.steps = steps;
        self.next_step = 0;
        self.owes_reply = true;
    }

    pub fn set_results(&mut self, results: &[String]) {
        self.results = results.join("\n");
    }

    /// Fills `{{message}}` and `{{result}}`. `None` if the text would be too large.
    pub fn fill(&self, template: &str) -> Option<String> {
        scenario::fill(template, &self.message, &self.results)
    }
}
