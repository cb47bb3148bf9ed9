//! `user.define_outcome`: work, grade, revise, with the grader's results taken from the scenario.

use std::sync::Arc;

use super::{Context, PRIMARY, Session};
use crate::api::agent::model::Speed;
use crate::api::session::OutcomeEvaluation;
use crate::api::session::client_event::OutcomeDefinition;
use crate::api::session::event::Event;
use crate::api::session::usage::{ModelUsage, Tokens};
use crate::scenario::{Grade, GradeResult, Step, Steps};
use crate::wire::id::{self, Id};

const DEFAULT_ITERATIONS: u32 = 3;

/// The outcome that is being worked on.
pub(super) struct Outcome {
    /// Its place in the session's `outcome_evaluations`.
    index: usize,
    grades: Arc<[Grade]>,
    max_iterations: u32,
}

impl Session {
    pub(super) fn has_open_outcome(&self) -> bool {
        self.outcomes.last().is_some_and(|outcome| outcome.completed_at.is_none())
    }

    pub(super) fn define_outcome(&mut self, definition: &mut OutcomeDefinition) -> Id {
        definition.max_iterations.get_or_insert(DEFAULT_ITERATIONS);
        let (outcome_id, description) =
            (self.ids.next(const { id::Prefix::new("outc") }), definition.description.clone());
        self.weight += description.len() + 2 * size_of::<OutcomeEvaluation>();
        let (result, kind) = ("pending", "outcome_evaluation");
        self.outcomes.push(OutcomeEvaluation {
            completed_at: None,
            description,
            explanation: None,
            iteration: 0,
            outcome_id,
            result,
            kind,
        });
        outcome_id
    }

    pub(super) fn begin_outcome(&mut self, definition: &OutcomeDefinition, grades: Arc<[Grade]>) {
        let Some(index) = self.outcomes.iter().position(|outcome| outcome.result == "pending") else { return };
        self.outcomes[index].result = "running";
        self.open_outcome =
            Some(Outcome { index, grades, max_iterations: definition.max_iterations.unwrap_or(DEFAULT_ITERATIONS) });
    }

    pub(super) fn interrupt_outcome(&mut self, cx: &Context) {
        if let Some(Outcome { index, .. }) = self.open_outcome.take() {
            (self.outcomes[index].result, self.outcomes[index].completed_at) = ("interrupted", Some(cx.now));
        }
    }

    /// Grades the work, and gives the steps that follow from the grade, if any.
    pub(super) fn grade(&mut self, cx: &mut Context) -> Option<Steps> {
        let outcome = self.open_outcome.take()?;
        let OutcomeEvaluation { iteration, outcome_id, .. } = self.outcomes[outcome.index];
        let grade = outcome.grades.get(iteration as usize);
        let (result, default_explanation, next) = match grade.map(|grade| (grade.result, &grade.steps)) {
            None | Some((GradeResult::Satisfied, _)) => ("satisfied", "The work meets the rubric.", None),
            Some((GradeResult::Failed, _)) => ("failed", "The rubric does not apply to the work.", None),
            Some(_) if iteration + 1 >= outcome.max_iterations => (
                "max_iterations_reached",
                "The work does not meet the rubric.",
                Some(Step::saying("I could not meet the rubric.")),
            ),
            Some((_, steps)) => ("needs_revision", "The work does not meet the rubric yet.", Some(steps.clone())),
        };
        let explanation =
            grade.and_then(|grade| grade.explanation.clone()).unwrap_or_else(|| default_explanation.into());

        let outcome_evaluation_start_id = self.write(PRIMARY, &Event::GradingStart { iteration, outcome_id }, cx);
        self.write(PRIMARY, &Event::GradingOngoing { iteration, outcome_id }, cx);
        let usage = ModelUsage::new(Tokens::default(), Speed::Standard);
        self.write(
            PRIMARY,
            &Event::GradingEnd {
                explanation: &explanation,
                iteration,
                outcome_evaluation_start_id,
                outcome_id,
                result,
                usage,
            },
            cx,
        );
        cx.notify("session.outcome_evaluation_ended", None);

        let state = &mut self.outcomes[outcome.index];
        state.explanation = Some(explanation);
        if result == "needs_revision" {
            state.iteration += 1;
            self.open_outcome = Some(outcome);
        } else {
            (state.result, state.completed_at) = (result, Some(cx.now));
        }
        next
    }
}
