//! A task: a thread's work on one message, as progress through the steps of a scenario.

use std::ops::Deref;
use std::sync::Arc;

use super::index::{CallIndex, ThreadIndex};
use crate::api::session::content::Content;
use crate::model::{Step, Steps};

#[derive(Debug)]
pub struct Task {
    pub message: Arc<str>,
    steps: Steps,
    next_step: usize,
    /// The next step has failed once already, and this is its retry.
    is_retry: bool,
    /// The model has something to answer, so it has the last word even if the steps have run out.
    pub owes_reply: bool,
    /// The latest results and replies that the model has heard.
    pub results: Vec<Arc<str>>,
    /// Those that it will hear in its next request.
    news: Vec<Arc<str>>,
    /// Set until the calls of the last step have their results.
    pub awaited: Option<Awaited>,
    /// The subagents that it has given work, until they are done and it has their replies.
    pub delegated: Vec<ThreadIndex>,
    /// The thread of its last consultation.
    pub advisor: Option<ThreadIndex>,
    /// What a subagent will send to the primary when the task is done.
    pub reply: Option<Content>,
}

/// The calls of one step.
#[derive(Debug)]
pub struct Awaited {
    pub calls: Vec<CallIndex>,
    pub on_denied: Option<Steps>,
    pub pause: Pause,
}

/// How far the thread has got in pausing for a step's calls.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pause {
    NotYet,
    /// It is idle, and will run once more before it waits.
    Brief,
    Lasting,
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
            owes_reply: false,
            results: Vec::new(),
            news: Vec::new(),
            awaited: None,
            delegated: Vec::new(),
            advisor: None,
            reply: None,
        }
    }

    pub fn is_done(&self) -> bool {
        self.awaited.is_none() && self.next_step().is_none() && !self.owes_reply && self.delegated.is_empty()
    }

    pub fn is_retry(&self) -> bool {
        self.is_retry
    }

    pub fn next_step(&self) -> Option<&Step> {
        self.steps.get(self.next_step)
    }

    /// When the steps have run out, the model says that it is done.
    pub fn begin_step(&mut self) -> DueStep {
        if self.next_step().is_none() {
            self.replace_steps(Step::saying("Done."));
        }
        if !self.news.is_empty() {
            self.results = std::mem::take(&mut self.news);
        }
        DueStep { steps: self.steps.clone(), index: self.next_step }
    }

    pub fn finish_step(&mut self, awaited: Option<Awaited>) {
        self.next_step += 1;
        self.is_retry = false;
        self.owes_reply = awaited.is_some();
        self.awaited = awaited;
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
    }

    /// Drops the remaining steps, and waits for nobody.
    pub fn abandon(&mut self) {
        self.next_step = self.steps.len();
        self.delegated.clear();
    }

    pub fn hear(&mut self, result: Arc<str>) {
        self.news.push(result);
    }
}
