//! The last events of a workflow run.

use crate::api::session::event::Event;
use crate::api::session::workflow::WorkflowResult;
use crate::engine::context::Context;
use crate::engine::parts::{PRIMARY, Role, WorkflowRun};
use crate::engine::session::Session;

/// Does nothing unless the run is in a phase.
pub fn end_phase(session: &mut Session, run: &mut WorkflowRun, role: Role, cx: &Context) {
    let Some((workflow_run_phase_id, phase_started_id)) = run.open_phase.take() else { return };
    let ended = Event::PhaseEnded { workflow_run_id: run.id, workflow_run_phase_id, phase_started_id };
    session.write_as(role, PRIMARY, &ended, cx.now);
}

/// Documented: its open phase is closed first, its threads are archived, and an error comes ahead of the end.
pub fn close_run(session: &mut Session, run: &mut WorkflowRun, result: &WorkflowResult, role: Role, cx: &Context) {
    end_phase(session, run, role, cx);
    for thread in &run.threads {
        session.threads[*thread].archived_at.get_or_insert(cx.now);
    }
    if let WorkflowResult::Error { error } = result {
        session.write_as(role, PRIMARY, &Event::RunError { workflow_run_id: Some(run.id), error }, cx.now);
    }
    session.write_as(role, PRIMARY, &Event::RunEnded { workflow_run_id: run.id, result }, cx.now);
}

/// For a session that is about to terminate.
pub fn close_all_runs(session: &mut Session, result: &WorkflowResult, role: Role, cx: &Context) {
    for mut run in std::mem::take(&mut session.runs) {
        close_run(session, &mut run, result, role, cx);
    }
}
