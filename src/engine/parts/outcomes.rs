//! `user.define_outcome`: work, grade, revise, with the grader's results taken from the scenario.

use std::sync::Arc;

use crate::api::session::{OutcomeEvaluation, OutcomeResult};
use crate::model::{Grade, GradeResult, Step, Steps};
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

pub const DEFAULT_ITERATIONS: u32 = 3;

#[derive(Debug, Default)]
pub struct Outcomes {
    evaluations: Vec<OutcomeEvaluation>,
    running: Option<RunningOutcome>,
}

#[derive(Debug)]
struct RunningOutcome {
    /// Its place in `evaluations`.
    index: usize,
    grades: Arc<[Grade]>,
    max_iterations: u32,
    /// Set while the grader is at work.
    grader: Option<Grader>,
}

#[derive(Debug)]
struct Grader {
    /// The id of its start span.
    start: Id,
    is_held: bool,
}

/// One look of the grader at the work.
pub struct Grading {
    pub outcome_id: Id,
    pub iteration: u32,
    pub result: OutcomeResult,
    pub explanation: String,
    /// `None` if the grader had not begun.
    pub start: Option<Id>,
    /// What the agent does about the grade.
    pub next_steps: Steps,
}

impl Outcomes {
    /// Notes an outcome whose event is still queued.
    pub fn define(&mut self, id: Id, description: String) {
        self.evaluations.push(OutcomeEvaluation::pending(id, description));
    }

    /// Starts work on the oldest pending outcome.
    pub fn begin(&mut self, max_iterations: u32, grades: Arc<[Grade]>) {
        let is_pending = |evaluation: &OutcomeEvaluation| evaluation.result == OutcomeResult::Pending;
        let Some(index) = self.evaluations.iter().position(is_pending) else { return };
        self.evaluations[index].result = OutcomeResult::Running;
        self.running = Some(RunningOutcome { index, grades, max_iterations, grader: None });
    }

    /// The outcome that is being worked on, and its iteration.
    pub fn current(&self) -> Option<(Id, u32)> {
        let evaluation = &self.evaluations[self.running.as_ref()?.index];
        Some((evaluation.outcome_id, evaluation.iteration))
    }

    pub fn begin_grading(&mut self, start: Id) {
        let Some(running) = &mut self.running else { return };
        let evaluation = &mut self.evaluations[running.index];
        evaluation.result = OutcomeResult::Evaluating;
        let is_held = running.grades.get(evaluation.iteration as usize).is_some_and(|grade| grade.hold);
        running.grader = Some(Grader { start, is_held });
    }

    pub fn is_grading(&self) -> bool {
        self.running.as_ref().is_some_and(|running| running.grader.is_some())
    }

    /// The id of the grader's start span, if it has reached a `hold`.
    pub fn hold(&self) -> Option<Id> {
        self.running.as_ref()?.grader.as_ref().filter(|grader| grader.is_held).map(|grader| grader.start)
    }

    /// Ends the grader's `hold`.
    pub fn release(&mut self) {
        if let Some(grader) = self.running.as_mut().and_then(|running| running.grader.as_mut()) {
            grader.is_held = false;
        }
    }

    /// `None` unless the grader is at work and not held.
    pub fn finish_grading(&mut self, now: Timestamp) -> Option<Grading> {
        let running = self.running.as_mut()?;
        let grader = running.grader.take_if(|grader| !grader.is_held)?;
        let evaluation = &mut self.evaluations[running.index];
        let grading = running.grade(evaluation, grader.start);
        evaluation.explanation = Some(grading.explanation.clone());
        if grading.result == OutcomeResult::NeedsRevision {
            evaluation.iteration += 1;
            evaluation.result = OutcomeResult::Running;
        } else {
            self.complete(grading.result, now);
        }
        Some(grading)
    }

    /// `None` if no outcome is being worked on.
    pub fn interrupt(&mut self, now: Timestamp) -> Option<Grading> {
        let (outcome_id, iteration) = self.current()?;
        let start = self.running.as_ref()?.grader.as_ref().map(|grader| grader.start);
        let result = OutcomeResult::Interrupted;
        self.complete(result, now);
        Some(Grading { outcome_id, iteration, result, explanation: String::new(), start, next_steps: Steps::default() })
    }

    fn complete(&mut self, result: OutcomeResult, now: Timestamp) {
        let Some(RunningOutcome { index, .. }) = self.running.take() else { return };
        self.evaluations[index].result = result;
        self.evaluations[index].completed_at = Some(now);
    }

    /// Whether one is pending or running.
    pub fn has_unfinished(&self) -> bool {
        self.evaluations.last().is_some_and(|evaluation| evaluation.completed_at.is_none())
    }

    pub fn has_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn evaluations(&self) -> &[OutcomeEvaluation] {
        &self.evaluations
    }
}

impl RunningOutcome {
    fn grade(&self, evaluation: &OutcomeEvaluation, start: Id) -> Grading {
        let OutcomeEvaluation { outcome_id, iteration, .. } = *evaluation;
        let grade = self.grades.get(iteration as usize);
        let scripted = match grade.map_or(GradeResult::Satisfied, |grade| grade.result) {
            GradeResult::NeedsRevision if iteration + 1 >= self.max_iterations => GradeResult::MaxIterationsReached,
            result => result,
        };
        // Observed: also after a satisfied outcome, the agent has the last word.
        let (result, default_explanation, default_words) = match scripted {
            GradeResult::Satisfied => {
                (OutcomeResult::Satisfied, "The work meets the rubric.", Some("The work is done."))
            }
            GradeResult::NeedsRevision => {
                (OutcomeResult::NeedsRevision, "The work does not meet the rubric yet.", Some("Done."))
            }
            GradeResult::MaxIterationsReached => (
                OutcomeResult::MaxIterationsReached,
                "The work does not meet the rubric.",
                Some("I could not meet the rubric."),
            ),
            GradeResult::Failed => (OutcomeResult::Failed, "The rubric does not apply to the work.", None),
        };
        let explanation = grade.and_then(|grade| grade.explanation.as_deref()).unwrap_or(default_explanation).into();
        let steps = grade.and_then(|grade| grade.steps.clone());
        let next_steps = steps.or_else(|| default_words.map(Step::saying)).unwrap_or_default();
        Grading { outcome_id, iteration, result, explanation, start: Some(start), next_steps }
    }
}
