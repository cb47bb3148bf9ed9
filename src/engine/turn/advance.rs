//! The main loop.

use super::advisor::{finish_consultation, is_consulting, wait_for_advice};
use super::answers::consume_answers;
use super::delegation::finish_subagents_task;
use super::grading::{finish_grading, start_grading};
use super::interrupts::consume_interrupt;
use super::model_request::{finish_request, start_request};
use super::next_task::next_task;
use super::pause::go_idle_or_keep_running;
use super::prompts::consume_prompts;
use super::results::collect_results;
use super::status::{Progress, announce_session_idle};
use super::workflows::{finish_task_in_run, move_runs};
use crate::api::session::Status;
use crate::engine::context::Context;
use crate::engine::parts::{PRIMARY, Task, ThreadIndex, ThreadKind};
use crate::engine::session::Session;

/// Plays until everything waits: for the client, a release, a verdict or a time.
pub fn advance(session: &mut Session, cx: &mut Context) {
    while session.status() != Status::Terminated {
        if make_one_move(session, cx) == Progress::Waiting {
            announce_session_idle(session, cx);
            return;
        }
    }
}

/// The client's events come first, then workflow runs, and then the oldest thread that can move. So the order of the
/// session's log does not depend on how many steps a subagent takes out of its sight.
fn make_one_move(session: &mut Session, cx: &mut Context) -> Progress {
    if take_in_events(session, cx) == Progress::Moved || move_runs(session, cx) == Progress::Moved {
        return Progress::Moved;
    }
    for thread in session.threads.indexes() {
        if move_thread(session, thread, cx) == Progress::Moved {
            return Progress::Moved;
        }
    }
    Progress::Waiting
}

/// Lets an interrupt take effect, or else the answers that are due.
pub fn take_in_events(session: &mut Session, cx: &mut Context) -> Progress {
    match consume_interrupt(session, cx) {
        Progress::Moved => Progress::Moved,
        Progress::Waiting => consume_answers(session, cx),
    }
}

/// A thread that has to wait may still write its idle event.
pub fn move_thread(session: &mut Session, thread: ThreadIndex, cx: &mut Context) -> Progress {
    if session.is_thread_terminated(thread) {
        return Progress::Waiting;
    }
    if session.threads[thread].request.is_some() {
        return finish_request(session, thread, cx);
    }
    if thread == PRIMARY && session.outcomes.is_grading() {
        return finish_grading(session, cx);
    }
    if collect_results(session, thread, cx) == Progress::Moved {
        return Progress::Moved;
    }
    // With async tools, open calls do not keep the model from the next message.
    if !session.has_async_tools() && session.threads[thread].awaited().next().is_some() {
        return go_idle_or_keep_running(session, thread, cx);
    }
    if is_consulting(session, thread) {
        return wait_for_advice(session, cx);
    }
    if finish_a_task(session, thread, cx) == Progress::Moved {
        return Progress::Moved;
    }
    if thread == PRIMARY {
        consume_prompts(session, cx);
    }
    if let Some(task) = next_task(session, thread) {
        return start_request(session, thread, task, cx);
    }
    if is_ready_for_grading(session, thread) {
        start_grading(session, cx);
        return Progress::Moved;
    }
    if session.threads[thread].tasks.iter().any(Task::is_done) {
        return Progress::Moved;
    }
    go_idle_or_keep_running(session, thread, cx)
}

fn finish_a_task(session: &mut Session, thread: ThreadIndex, cx: &mut Context) -> Progress {
    let done = session.threads[thread].tasks.iter().position(Task::is_done);
    let Some(index) = done.filter(|_| !is_ready_for_grading(session, thread)) else { return Progress::Waiting };
    let Some(task) = session.threads[thread].tasks.remove(index) else { return Progress::Waiting };
    match session.threads[thread].kind {
        ThreadKind::Primary => {}
        ThreadKind::Subagent => finish_subagents_task(session, thread, task, cx),
        ThreadKind::InRun(_) => finish_task_in_run(session, thread, task, cx),
        ThreadKind::Advisor { is_late } => finish_consultation(session, thread, task, is_late, cx),
    }
    Progress::Moved
}

/// The primary's last task stays until the outcome is over: it plays the steps that follow from each grade.
/// Documented: nothing is graded while a workflow run is open.
fn is_ready_for_grading(session: &Session, thread: ThreadIndex) -> bool {
    let tasks = &session.threads[thread].tasks;
    thread == PRIMARY
        && session.outcomes.has_running()
        && tasks.len() == 1
        && tasks[0].is_done()
        && session.runs.is_empty()
}
