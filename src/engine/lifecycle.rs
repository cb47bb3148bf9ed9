//! What is done to a session from outside a turn: update, archive, delete and emit.

use std::sync::Arc;

use super::context::{Context, EngineWarning};
use super::parts::{PRIMARY, Role, Task, ThreadIndex};
use super::session::Session;
#[cfg(feature = "cli")]
pub use super::turn::fail_session;
pub use super::turn::terminate_silently;
use super::turn::{close_all_runs, end_turn_early, go_running, terminate_session, terminate_subagent};
use crate::api::agent::review;
use crate::api::session::event::{Event, StopReason};
use crate::api::session::logged::SessionEvent;
use crate::api::session::usage::Budget;
use crate::api::session::workflow::WorkflowResult;
use crate::api::session::{SessionSpec, SessionUpdate, Status, ToolsUpdate, fit};
use crate::api::webhook::SessionChange;
use crate::model::Steps;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::{Json, Object};
use crate::wire::shapes::Patch;

pub fn update(session: &mut Session, update: SessionUpdate, cx: &mut Context) -> ApiResult<()> {
    let SessionUpdate { agent, budget, metadata, title, vault_ids } = update;
    let revised = session.record.revised(cx.now, metadata, |spec| {
        if vault_ids.is_some_and(|ids| !ids.is_empty()) {
            return Err(ApiError::field("vault_ids", "cannot be changed after a session is created"));
        }
        title.apply(&mut spec.title);
        change_budget(session, spec, budget)?;
        match agent {
            Some(tools) => change_tools(session, spec, tools, cx),
            None => Ok(()),
        }
    })?;
    let Some(new) = revised else { return Ok(()) };
    let old = &session.record;
    let event = Event::Updated {
        agent: if_changed(&old.body.agent, &new.body.agent),
        budget: if_changed(&old.body.budget, &new.body.budget),
        metadata: if_changed(&old.metadata, &new.metadata).filter(|metadata| !metadata.is_empty()),
        title: if_changed(&old.body.title, &new.body.title),
    };
    let has_new_budget = old.body.budget != new.body.budget;
    session.write(PRIMARY, &event, cx.now);
    if has_new_budget {
        session.has_announced_budget = false;
    }
    session.record = new;
    cx.notify(SessionChange::Updated);
    Ok(())
}

fn change_budget(session: &Session, spec: &mut SessionSpec, patch: Patch<Budget>) -> ApiResult<()> {
    if let Patch::Set(budget) = &patch {
        budget.check()?;
        if spec.budget.is_none() {
            return Err(ApiError::invalid(
                "`budget` can only be attached when a session is created: a session that has no budget cannot gain one, \
                 and removing a budget is permanent. A session's existing budget may be raised, lowered, or removed.",
            ));
        }
        if session.totals.exhausts(budget) {
            return Err(ApiError::invalid(
                "`budget.max_list_cost` must be greater than the session's consumed list cost",
            ));
        }
    }
    patch.apply(&mut spec.budget);
    Ok(())
}

fn change_tools(session: &Session, spec: &mut SessionSpec, update: ToolsUpdate, cx: &Context) -> ApiResult<()> {
    if !session.runs.is_empty() {
        return Err(run_is_open("The agent cannot be updated"));
    }
    if shows_running(session, cx) {
        return Err(ApiError::field("agent", "cannot be updated while the session is running"));
    }
    let agent = &mut spec.agent;
    agent.primary.config = Arc::new(agent.primary.config.updated(update.tools, update.mcp_servers)?);
    // Its copies of itself follow.
    if let Some(roster) = &mut agent.multiagent {
        let own = &agent.primary;
        **roster = roster.try_map(|member| Ok(if member.id == own.id { own.clone() } else { member.clone() }))?;
    }
    review(agent).map_err(|error| error.under("agent"))?;
    fit::check_network(&agent.primary.config, session.sandbox.network())
}

fn if_changed<'a, T: PartialEq>(old: &T, new: &'a T) -> Option<&'a T> {
    (old != new).then_some(new)
}

/// Observed: a paused session counts as idle. An open stream gets an event for the archive, and the history does not.
pub fn archive(session: &mut Session, cx: &mut Context) -> ApiResult<()> {
    if shows_running(session, cx) {
        let message = format!(
            "Session {} cannot be archived while its status is \"running\". \
             Only pending or idle sessions may be archived.",
            session.record.id
        );
        return Err(ApiError::invalid(message).hint(how_to_stop(session)));
    }
    if session.status() != Status::Terminated {
        stop_open_runs(session, cx);
        session.write_as(Role::StreamOnly, PRIMARY, &Event::Terminated, cx.now);
        terminate_session(session, cx);
    }
    Ok(())
}

pub fn delete(session: &mut Session, cx: &mut Context) -> ApiResult<()> {
    if shows_running(session, cx) {
        let message =
            "Cannot delete session while it is running. Send an interrupt event or wait for the session to complete.";
        return Err(ApiError::invalid(message).hint(how_to_stop(session)));
    }
    stop_open_runs(session, cx);
    let id = session.new_event_id();
    for thread in session.threads.indexes() {
        session.write_with_id(id, Role::StreamOnly, thread, &Event::Deleted, cx.now);
    }
    terminate_silently(session, cx);
    cx.notify(SessionChange::Deleted);
    Ok(())
}

/// Documented: their last events are listed, and not streamed.
fn stop_open_runs(session: &mut Session, cx: &mut Context) {
    if !session.runs.is_empty() {
        cx.warn(EngineWarning::ServiceMayRefuse("The session was archived or deleted while a workflow run was open."));
        close_all_runs(session, &WorkflowResult::Stopped, Role::ListOnly, cx);
    }
}

fn run_is_open(what: &str) -> ApiError {
    ApiError::invalid(format_args!("{what} while a workflow run is open")).code("workflow_run_open")
}

fn shows_running(session: &Session, cx: &Context) -> bool {
    matches!(session.shown_status(cx.now, &cx.setup.settings), Status::Running | Status::Rescheduling)
}

fn how_to_stop(session: &Session) -> &'static str {
    if session.status() == Status::Idle {
        return "the session's status trails its idle event; retrieve the session until it no longer says running";
    }
    "interrupt the session, or wait for its turn to end"
}

pub fn archive_thread(session: &mut Session, thread: ThreadIndex, cx: &mut Context) -> ApiResult<()> {
    if thread == PRIMARY {
        return Err(ApiError::invalid("The primary thread cannot be archived; archive the session instead"));
    }
    if session.runs.iter().any(|run| session.threads[thread].run() == Some(run.id)) {
        return Err(run_is_open("A run's thread cannot be archived"));
    }
    if session.threads[thread].is_active() {
        return Err(ApiError::invalid("Only an idle thread can be archived; interrupt it first"));
    }
    session.threads[thread].archived_at.get_or_insert(cx.now);
    if !session.is_thread_terminated(thread) {
        terminate_subagent(session, thread, cx);
    }
    Ok(())
}

/// For a session that the service itself sets to work, with no prompt.
pub fn begin_own_work(session: &mut Session, steps: Steps, cx: &mut Context) {
    session.turn += 1;
    go_running(session, PRIMARY, cx);
    session.threads[PRIMARY].tasks.push_back(Task::new(steps, "".into()));
}

/// Ends the turn wherever it is, and archives the session.
pub fn end_own_work(session: &mut Session, cx: &mut Context) {
    if session.status() != Status::Terminated {
        end_turn_early(session, PRIMARY, StopReason::EndTurn, cx);
        terminate_session(session, cx);
    }
}

/// Lets a new subagent begin now. Says whether it was waiting for its stream.
pub fn end_start_grace(session: &mut Session, thread: ThreadIndex) -> bool {
    session.threads[thread].start_grace_until.take().is_some()
}

/// Writes an event that the engine knows nothing about, and that changes nothing in it.
pub fn emit(session: &mut Session, fields: Object, cx: &Context) -> ApiResult<Json<SessionEvent>> {
    if !fields.get("type").is_some_and(|kind| kind.is_string()) {
        return Err(ApiError::field("type", "Field required"));
    }
    if session.status() == Status::Terminated {
        return Err(ApiError::mock(400, "the session is archived"));
    }
    let id = session.new_event_id();
    Ok(session.append(PRIMARY, id, fields, Role::Plain, cx.now).json.clone())
}
