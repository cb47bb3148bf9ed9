//! The main loop.

use super::answers::consume_answers;
use super::delegation::send_reply;
use super::interrupts::consume_interrupt;
use super::model_request::{finish_request, start_request};
use super::prompts::consume_prompts;
use super::results::{collect_results, go_idle_or_keep_running};
use super::status::{Progress, announce_session_idle, go_idle};
use crate::api::agent::model::Speed;
use crate::api::session::Status;
use crate::api::session::event::{Event, StopReason};
use crate::api::session::usage::{ModelUsage, Tokens};
use crate::api::webhook::SessionChange;
use crate::engine::context::Context;
use crate::engine::parts::{Grading, PRIMARY, ThreadIndex};
use crate::engine::session::Session;
use crate::scenario::Steps;

/// Plays until everything waits: for the client, a release, a verdict or a time.
pub fn advance(session: &mut Session, cx: &mut Context) {
    while session.status() != Status::Terminated {
        if play_round(session, cx) == Progress::Waiting {
            announce_session_idle(session, cx);
            return;
        }
    }
}

/// The client's events, and then one move for each thread, so that subagents work side by side.
fn play_round(session: &mut Session, cx: &mut Context) -> Progress {
    let mut progress = consume_interrupt(session, cx);
    if progress == Progress::Waiting {
        progress = consume_answers(session, cx);
    }
    for thread in session.threads.indexes() {
        if session.status() == Status::Terminated {
            break;
        }
        if move_thread(session, thread, cx) == Progress::Moved {
            progress = Progress::Moved;
        }
    }
    progress
}

fn move_thread(session: &mut Session, thread: ThreadIndex, cx: &mut Context) -> Progress {
    if session.threads[thread].request.is_some() {
        return finish_request(session, thread, cx);
    }
    if collect_results(session, thread, cx) == Progress::Moved {
        return Progress::Moved;
    }
    // With async tools, open calls do not keep the model from the next message.
    if !session.has_async_tools() && session.threads[thread].awaited().next().is_some() {
        go_idle_or_keep_running(session, thread, cx);
        return Progress::Waiting;
    }
    if thread == PRIMARY {
        consume_prompts(session, cx);
    }
    let tasks = &session.threads[thread].tasks;
    let Some(task) = tasks.iter().position(|task| task.awaited.is_none()) else {
        go_idle_or_keep_running(session, thread, cx);
        return Progress::Waiting;
    };
    if tasks[task].is_done() {
        finish_task(session, thread, task, cx);
        return Progress::Moved;
    }
    start_request(session, thread, task, cx)
}

fn finish_task(session: &mut Session, thread: ThreadIndex, task: usize, cx: &mut Context) {
    if session.threads[thread].tasks[task].is_graded
        && let Some(steps) = grade_outcome(session, cx)
    {
        session.threads[thread].tasks[task].replace_steps(steps);
        return;
    }
    session.threads[thread].tasks.remove(task);
    if thread != PRIMARY {
        send_reply(session, thread, cx);
        go_idle(session, thread, StopReason::EndTurn, cx);
    }
}

/// Gives the steps that follow from the grade, if any.
fn grade_outcome(session: &mut Session, cx: &mut Context) -> Option<Steps> {
    let Grading { outcome_id, iteration, result, explanation, next_steps } = session.outcomes.grade(cx.now)?;
    let start = session.write(PRIMARY, &Event::GradingStart { iteration, outcome_id }, cx.now);
    session.write(PRIMARY, &Event::GradingOngoing { iteration, outcome_id }, cx.now);
    let end = Event::GradingEnd {
        explanation: &explanation,
        iteration,
        outcome_evaluation_start_id: start,
        outcome_id,
        result,
        usage: ModelUsage::new(Tokens::default(), Speed::Standard),
    };
    session.write(PRIMARY, &end, cx.now);
    cx.notify(SessionChange::OutcomeEvaluated);
    next_steps
}
