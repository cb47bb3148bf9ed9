//! The grader's look at the work on an outcome.

use super::status::{Progress, go_running};
use crate::api::agent::model::Speed;
use crate::api::session::event::Event;
use crate::api::session::usage::{ModelUsage, Tokens};
use crate::api::webhook::SessionChange;
use crate::engine::context::Context;
use crate::engine::parts::{Grading, PRIMARY};
use crate::engine::session::Session;
use crate::wire::id::Id;

pub fn start_grading(session: &mut Session, cx: &mut Context) {
    let Some((outcome_id, iteration)) = session.outcomes.current() else { return };
    go_running(session, PRIMARY, cx);
    let start = session.write(PRIMARY, &Event::GradingStart { iteration, outcome_id }, cx.now);
    session.write(PRIMARY, &Event::GradingOngoing { iteration, outcome_id }, cx.now);
    session.outcomes.begin_grading(start);
}

pub fn finish_grading(session: &mut Session, cx: &mut Context) -> Progress {
    let Some(grading) = session.outcomes.finish_grading(cx.now) else { return Progress::Waiting };
    write_end(session, &grading, cx);
    if let Some(task) = session.threads[PRIMARY].tasks.front_mut() {
        task.replace_steps(grading.next_steps);
    }
    Progress::Moved
}

/// Documented: an interrupt ends the outcome with an end span, even if the grader had not begun.
pub fn interrupt_outcome(session: &mut Session, cx: &mut Context) {
    if let Some(grading) = session.outcomes.interrupt(cx.now) {
        write_end(session, &grading, cx);
    }
}

fn write_end(session: &mut Session, grading: &Grading, cx: &mut Context) {
    let end = Event::GradingEnd {
        explanation: &grading.explanation,
        iteration: grading.iteration,
        outcome_evaluation_start_id: grading.start.as_ref().map_or("", Id::as_str),
        outcome_id: grading.outcome_id,
        result: grading.result,
        usage: ModelUsage::new(Tokens::default(), Speed::Standard),
    };
    session.write(PRIMARY, &end, cx.now);
    cx.notify(SessionChange::OutcomeEvaluated);
}
