//! `user.define_outcome`: work, grade, revise, with the grader's results taken from the scenario.

use std::sync::Arc;

use crate::api::session::{OutcomeEvaluation, OutcomeResult};
use crate::scenario::{Grade, GradeResult, Step, Steps};
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

pub const DEFAULT_ITERATIONS: u32 = 3;

#[derive(Debug, Default)]
pub struct Outcomes {
    evaluations: Vec<OutcomeEvaluation>,
    running: Option<RunningOutcome>,
    estimated_bytes: usize,
}

#[derive(Debug)]
struct RunningOutcome {
    /// Its place in `evaluations`.
    index: usize,
    grades: Arc<[Grade]>,
    max_iterations: u32,
}

/// One look of the grader at the work.
pub struct Grading {
    pub outcome_id: Id,
    pub iteration: u32,
    pub result: OutcomeResult,
    pub explanation: String,
    /// What the agent does about the grade, if anything.
    pub next_steps: Option<Steps>,
}

impl Outcomes {
    /// Notes an outcome whose event is still queued.
    pub fn define(&mut self, id: Id, description: String) {
        self.estimated_bytes += description.len() + 2 * size_of::<OutcomeEvaluation>();
        self.evaluations.push(OutcomeEvaluation::pending(id, description));
    }

    /// Starts work on the oldest pending outcome.
    pub fn begin(&mut self, max_iterations: u32, grades: Arc<[Grade]>) {
        let is_pending = |evaluation: &OutcomeEvaluation| evaluation.result == OutcomeResult::Pending;
        let Some(index) = self.evaluations.iter().position(is_pending) else { return };
        self.evaluations[index].result = OutcomeResult::Running;
        self.running = Some(RunningOutcome { index, grades, max_iterations });
    }

    pub fn interrupt(&mut self, now: Timestamp) {
        self.complete(OutcomeResult::Interrupted, now);
    }

    /// `None` if no outcome is being worked on.
    pub fn grade(&mut self, now: Timestamp) -> Option<Grading> {
        let running = self.running.as_ref()?;
        let evaluation = &mut self.evaluations[running.index];
        let grading = running.grade(evaluation.outcome_id, evaluation.iteration);
        evaluation.explanation = Some(grading.explanation.clone());
        match grading.result {
            OutcomeResult::NeedsRevision => evaluation.iteration += 1,
            last => self.complete(last, now),
        }
        Some(grading)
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

    pub fn estimated_bytes(&self) -> usize {
        self.estimated_bytes
    }
}

impl RunningOutcome {
    fn grade(&self, outcome_id: Id, iteration: u32) -> Grading {
        let grade = self.grades.get(iteration as usize);
        let (result, default_explanation, next_steps) = match grade.map(|grade| (grade.result, &grade.steps)) {
            None | Some((GradeResult::Satisfied, _)) => (OutcomeResult::Satisfied, "The work meets the rubric.", None),
            Some((GradeResult::Failed, _)) => (OutcomeResult::Failed, "The rubric does not apply to the work.", None),
            Some((GradeResult::NeedsRevision, _)) if iteration + 1 >= self.max_iterations => {
                let last_word = Step::saying("I could not meet the rubric.");
                (OutcomeResult::MaxIterationsReached, "The work does not meet the rubric.", Some(last_word))
            }
            Some((GradeResult::NeedsRevision, steps)) => {
                (OutcomeResult::NeedsRevision, "The work does not meet the rubric yet.", Some(steps.clone()))
            }
        };
        let explanation = grade.and_then(|grade| grade.explanation.as_deref()).unwrap_or(default_explanation).into();
        Grading { outcome_id, iteration, result, explanation, next_steps }
    }
}
