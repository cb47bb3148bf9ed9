//! Workflow runs: they start threads phase by phase, in the background, and then wake the primary.

use std::sync::Arc;

use super::children::{create_thread, give_work};
use super::errors::{Unplayable, check_with_host, fill};
use super::run_ending::{close_run, end_phase};
use super::status::{Progress, go_idle};
use super::stop::terminate_subagent;
use crate::api::agent::ThreadAgent;
use crate::api::agent::model::Switch;
use crate::api::session::Status;
use crate::api::session::content::Content;
use crate::api::session::event::{Event, StopReason};
use crate::api::session::workflow::{DeclaredPhase, PHASE_PREFIX, RUN_PREFIX, WorkflowError, WorkflowResult};
use crate::engine::context::Context;
use crate::engine::parts::{
    PRIMARY, Role, SubagentMessage, Task, ThreadIndex, ThreadKind, WorkflowRun, WorkflowRunState,
};
use crate::engine::session::Session;
use crate::model::{RunAgent, Step, Workflow};

const MAX_OPEN_RUNS: usize = 10;
const MAX_THREADS_AT_ONCE: usize = 64;
const MAX_THREADS: usize = 1000;
const TIME_LIMIT_MS: u64 = 24 * 60 * 60 * 1000;

/// What one move of a run comes to.
enum RunMove {
    Made(Progress),
    Ends(WorkflowResult),
}

pub fn start_run(
    session: &mut Session,
    task: usize,
    script: &Arc<Workflow<Step>>,
    cx: &mut Context,
) -> Result<(), Unplayable> {
    check_agents(session, script).map_err(Unplayable::Scenario)?;
    if session.runs.len() >= MAX_OPEN_RUNS {
        let error =
            WorkflowError::new("max_workflow_runs_error", format!("A session has at most {MAX_OPEN_RUNS} open runs."));
        session.write(PRIMARY, &Event::RunError { workflow_run_id: None, error: &error }, cx.now);
        return Ok(());
    }
    let id = session.new_id(RUN_PREFIX);
    let mut phases = Vec::new();
    for phase in &script.phases {
        let id = session.new_id(PHASE_PREFIX);
        phases.push(DeclaredPhase { id, name: &phase.name, description: phase.description.as_deref() });
    }
    let phase_ids = phases.iter().map(|phase| phase.id).collect();
    let (name, description) = (&script.name, script.description.as_deref());
    session.write(PRIMARY, &Event::RunCreated { workflow_run_id: id, name, description, phases }, cx.now);
    let message = session.threads[PRIMARY].tasks[task].message.clone();
    session.runs.push(WorkflowRun::new(id, script.clone(), phase_ids, message, cx.wake_after(TIME_LIMIT_MS)));
    Ok(())
}

fn workflow_agents(session: &Session) -> Option<(&[ThreadAgent], Switch)> {
    session.record.body.agent.multiagent.as_ref()?.workflow_agents()
}

fn check_agents(session: &Session, script: &Workflow<Step>) -> Result<(), String> {
    let (predefined, inline) = workflow_agents(session)
        .ok_or("the scenario starts a workflow, but the agent has no multiagent_20261001 with workflows enabled")?;
    let names: Vec<&String> = predefined.iter().map(|agent| &agent.config.name).collect();
    match script.all_agents().find(|(_, agent)| inline == Switch::Disabled && !names.contains(&&agent.agent)) {
        Some((_, agent)) => Err(format!("the workflow has the agent {:?}, but can use only {names:?}", agent.agent)),
        None => Ok(()),
    }
}

/// Makes one move of the oldest run that can.
pub fn move_runs(session: &mut Session, cx: &mut Context) -> Progress {
    let has_moved = (0..session.runs.len()).any(|index| move_run_at(session, index, cx) == Progress::Moved);
    if has_moved { Progress::Moved } else { Progress::Waiting }
}

pub fn move_run(session: &mut Session, id: &str, cx: &mut Context) -> Progress {
    let index = session.runs.iter().position(|run| run.id.as_str() == id);
    index.map_or(Progress::Waiting, |index| move_run_at(session, index, cx))
}

fn move_run_at(session: &mut Session, index: usize, cx: &mut Context) -> Progress {
    // Taken out, so that it and the session can change together.
    let mut run = session.runs.remove(index);
    match next_move(session, &mut run, cx) {
        RunMove::Ends(result) => {
            end_run(session, run, &result, cx);
            Progress::Moved
        }
        RunMove::Made(progress) => {
            session.runs.insert(index, run);
            progress
        }
    }
}

fn next_move(session: &mut Session, run: &mut WorkflowRun, cx: &mut Context) -> RunMove {
    if run.deadline <= cx.now {
        return RunMove::Ends(WorkflowResult::error("timeout_error", "The run reached its time limit."));
    }
    let state = if session.is_over_budget() { WorkflowRunState::Paused } else { WorkflowRunState::Running };
    if std::mem::replace(&mut run.state, state) != state {
        let workflow_run_id = run.id;
        let is_paused = state == WorkflowRunState::Paused;
        let event = if is_paused { Event::RunIdle { workflow_run_id } } else { Event::RunRunning { workflow_run_id } };
        session.write(PRIMARY, &event, cx.now);
        return RunMove::Made(Progress::Moved);
    }
    let at_work = run.threads_of_phase().iter().filter(|thread| !session.threads[**thread].tasks.is_empty()).count();
    let has_agents_to_start = run.next_agent().is_some();
    if state == WorkflowRunState::Paused || at_work >= MAX_THREADS_AT_ONCE || (at_work > 0 && !has_agents_to_start) {
        return RunMove::Made(Progress::Waiting);
    }
    match run.next_agent() {
        Some(_) if run.threads.len() >= MAX_THREADS => RunMove::Ends(WorkflowResult::error(
            "thread_limit_error",
            format!("A run has at most {MAX_THREADS} agents."),
        )),
        Some(agent) => match start_agent(session, run, agent, cx) {
            Ok(thread) => {
                run.threads.push(thread);
                RunMove::Made(Progress::Moved)
            }
            Err(cause) => RunMove::Ends(WorkflowResult::error("unknown_error", format!("agents-mock: {cause}"))),
        },
        None => leave_phase(session, run, cx),
    }
}

fn start_agent(
    session: &mut Session,
    run: &WorkflowRun,
    scripted: &RunAgent<Step>,
    cx: &mut Context,
) -> Result<ThreadIndex, Unplayable> {
    let message = match &scripted.message {
        Some(words) => fill(words, &run.message, &run.results, cx)?,
        None => Content::Text(run.message.clone()),
    };
    check_with_host(cx)?;
    let mut predefined = workflow_agents(session).into_iter().flat_map(|(predefined, _)| predefined);
    let agent = predefined.find(|agent| agent.config.name == scripted.agent).cloned();
    // Documented: an inline agent has the tools of the session's agent, with the same policies.
    let agent =
        agent.unwrap_or_else(|| ThreadAgent::inline(&scripted.agent, &session.record.body.agent.primary.config));
    let thread = create_thread(session, ThreadKind::InRun(run.id), agent, cx);
    give_work(session, thread, scripted.steps.clone(), &message, cx);
    Ok(thread)
}

/// Documented: its last message goes to the run, and not to the primary.
pub fn finish_task_in_run(session: &mut Session, thread: ThreadIndex, task: Task, cx: &mut Context) {
    session.threads[thread].outbox.extend(task.reply.map(SubagentMessage::Reply));
    go_idle(session, thread, StopReason::EndTurn, cx);
}

fn leave_phase(session: &mut Session, run: &mut WorkflowRun, cx: &Context) -> RunMove {
    let mut replies = Vec::new();
    for thread in run.threads_of_phase() {
        if let Some(SubagentMessage::Reply(content)) = session.threads[*thread].outbox.pop_front() {
            replies.push(content.text());
        }
    }
    if !run.threads_of_phase().is_empty() {
        run.results = replies;
    }
    end_phase(session, run, Role::Plain, cx);
    let Some(phase) = run.enter_next_phase() else { return RunMove::Ends(run.script.result()) };
    let started = Event::PhaseStarted { workflow_run_id: run.id, workflow_run_phase_id: phase };
    run.open_phase = Some((phase, session.write(PRIMARY, &started, cx.now)));
    RunMove::Made(Progress::Moved)
}

/// Documented: the agent then gets a turn that nobody has prompted.
fn end_run(session: &mut Session, mut run: WorkflowRun, result: &WorkflowResult, cx: &mut Context) {
    for thread in &run.threads {
        if !session.is_thread_terminated(*thread) {
            terminate_subagent(session, *thread, cx);
        }
    }
    close_run(session, &mut run, result, Role::Plain, cx);
    session.owes_idle_event |= session.status() != Status::Idle;
    let mut task = Task::new(run.script.afterwards.clone().unwrap_or_else(|| Step::saying("Done.")), run.message);
    for result in run.results {
        task.hear(result);
    }
    session.threads[PRIMARY].tasks.push_back(task);
}
