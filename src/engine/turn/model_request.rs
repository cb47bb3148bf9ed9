//! One model request: a step of a task, from its start span to its end span.

use std::sync::Arc;

use serde_json::json;

use super::advisor::consult;
use super::delegation::delegate;
use super::errors::{Unplayable, check_with_host, end_unplayable_turn, fail_step, fill, write_scripted_error};
use super::mcp_credentials::connect_to_servers;
use super::replies::{receive_replies, send_reply};
use super::status::{Progress, go_idle, go_running};
use super::stop::end_turn_early;
use super::tool_use::make_call;
use super::workflows::start_run;
use crate::api::session::content::Content;
use crate::api::session::deltas::deltas;
use crate::api::session::event::{Event, PreviewKind, StopReason};
use crate::api::session::usage::Tokens;
use crate::engine::context::{Context, Effect, EvaluationId, EvaluatorRequest};
use crate::engine::parts::{Awaited, DueStep, ModelRequest, PRIMARY, Pause, PendingMessage, Role, ThreadIndex};
use crate::engine::session::Session;
use crate::model::{ScriptedStop, Step};
use crate::permission::auto::Judgement;
use crate::permission::{Attempt, Decision, decide};
use crate::wire::id::Id;
use crate::wire::json::object_of;
use crate::wire::limits::PREVIEWED_BYTES;

const DEFAULT_USAGE: Tokens = Tokens { input_tokens: 100, output_tokens: 20 };

pub fn start_request(session: &mut Session, thread: ThreadIndex, task: usize, cx: &mut Context) -> Progress {
    if session.threads[thread].start_grace_until.is_some_and(|until| cx.now < until) {
        return Progress::Waiting;
    }
    if session.is_over_budget() {
        go_idle(session, thread, StopReason::BudgetReached, cx);
        return Progress::Waiting;
    }
    go_running(session, thread, cx);
    if let Err(cause) = begin_step(session, thread, task, cx) {
        end_unplayable_turn(session, thread, cause, cx);
    }
    Progress::Moved
}

fn begin_step(session: &mut Session, thread: ThreadIndex, task: usize, cx: &mut Context) -> Result<(), Unplayable> {
    check_with_host(cx)?;
    connect_to_servers(session, thread, cx);
    if thread == PRIMARY {
        receive_replies(session, task, cx).map_err(Unplayable::Scenario)?;
    }
    let tasks = &mut session.threads[thread].tasks;
    // One request hears all the results that have come, whichever task they are for.
    for other in tasks.iter_mut().filter(|other| other.awaited.is_none()) {
        other.owes_reply = false;
    }
    let step = tasks[task].begin_step();
    let is_retry = tasks[task].is_retry();
    if step.compact && !is_retry {
        session.write(thread, &Event::Compacted, cx.now);
    }
    if !is_retry && step.failure().is_some_and(|error| error.no_request) {
        fail_step(session, thread, task, &step, cx);
        return Ok(());
    }
    if let Some(error) = step.survived_error() {
        write_scripted_error(session, thread, error, Role::SurvivedError, cx);
    }
    session.threads[thread].request = Some(Box::new(open_request(session, thread, task, step, cx)?));
    Ok(())
}

/// Writes the start span, and what a stream sees before the output.
fn open_request(
    session: &mut Session,
    thread: ThreadIndex,
    task_index: usize,
    step: DueStep,
    cx: &mut Context,
) -> Result<ModelRequest, Unplayable> {
    let task = &session.threads[thread].tasks[task_index];
    let will_fail = step.failure().is_some() && !task.is_retry();
    let is_held = step.hold && !task.is_retry();
    let content = match &step.say {
        Some(words) if !will_fail => Some(fill(words, &task.message, &task.results, cx)?),
        _ => None,
    };

    let id = session.write(thread, &Event::RequestStart, cx.now);
    if step.think && !will_fail {
        let thinking = write_preview(session, thread, PreviewKind::Thinking, &Content::default(), cx);
        session.write_with_id(thinking, Role::Plain, thread, &Event::Thinking, cx.now);
    }
    let mut message = None;
    if let Some(content) = content {
        let id = write_preview(session, thread, PreviewKind::Message, &content, cx);
        message = Some(PendingMessage { id, content });
    }
    let time_for_deltas = message.as_ref().map_or(0, |message| time_for_deltas(&message.content, cx));
    let due = cx.wake_after(cx.setup.settings.step_delay_ms + time_for_deltas);
    Ok(ModelRequest { id, task: task_index, step, will_fail, due, is_held, message, decisions: None })
}

/// Gives the id that the previewed event will have.
fn write_preview(session: &mut Session, thread: ThreadIndex, kind: PreviewKind, content: &Content, cx: &Context) -> Id {
    let id = session.new_event_id();
    if cx.wants_previews {
        let preview = json!({ "text": previewed_text(content), "delta_delay_ms": cx.setup.settings.delta_delay_ms });
        session.append(thread, id, object_of(&preview), Role::Preview(kind), cx.now);
    }
    id
}

fn previewed_text(content: &Content) -> Option<Arc<str>> {
    Some(content.text()).filter(|text| text.len() <= PREVIEWED_BYTES)
}

/// The model is still at work while its words arrive, so an interrupt can cut them short.
fn time_for_deltas(content: &Content, cx: &Context) -> u64 {
    let delay_ms = cx.setup.settings.delta_delay_ms;
    if !cx.wants_previews || delay_ms == 0 {
        return 0;
    }
    previewed_text(content).map_or(0, |text| deltas(&text).count() as u64 * delay_ms)
}

pub fn finish_request(session: &mut Session, thread: ThreadIndex, cx: &mut Context) -> Progress {
    let open = &mut session.threads[thread].request;
    let Some(mut request) = open.take_if(|request| !request.is_held && request.due <= cx.now) else {
        return Progress::Waiting;
    };
    if request.will_fail {
        session.write_request_end(thread, request.id, true, request.step.usage.unwrap_or_default(), cx.now);
        fail_step(session, thread, request.task, &request.step, cx);
        return Progress::Moved;
    }
    if request.decisions.is_none() {
        request.decisions = Some(decide_calls(session, thread, &request, cx));
    }
    if request.decisions.iter().flatten().any(Decision::awaits_evaluator) {
        session.threads[thread].request = Some(request);
        return Progress::Waiting;
    }
    play_output(session, thread, *request, cx);
    Progress::Moved
}

fn decide_calls(session: &Session, thread: ThreadIndex, request: &ModelRequest, cx: &mut Context) -> Vec<Decision> {
    let agent = &session.threads[thread].agent.config;
    let mut decisions = Vec::new();
    for (position, call) in request.step.calls.iter().enumerate() {
        let attempt = Attempt { tool: &call.tool, input: &call.input, pin: call.pin(), intent: session.intent() };
        let decision = decide(agent, attempt, &cx.setup.rules, cx.setup.fallback);
        if decision.awaits_evaluator() {
            let id = EvaluationId { thread, request: request.id, position };
            let (tool, input) = (call.tool.clone(), call.input.clone());
            cx.effects.push(Effect::Evaluate(EvaluatorRequest { id, tool, kind: decision.kind, input }));
        }
        decisions.push(decision);
    }
    decisions
}

/// Takes the evaluator's answer to an [`Effect::Evaluate`].
pub fn handle_verdict(session: &mut Session, id: EvaluationId, judgement: Judgement) {
    if let Some(request) = &mut session.threads[id.thread].request
        && request.id == id.request
        && let Some(decisions) = &mut request.decisions
    {
        decisions[id.position].complete(judgement);
    }
}

fn play_output(session: &mut Session, thread: ThreadIndex, request: ModelRequest, cx: &mut Context) {
    let ModelRequest { id, task, step, message, decisions, .. } = request;
    if let Some(message) = message {
        session.write_with_id(message.id, Role::Plain, thread, &Event::Message { content: &message.content }, cx.now);
        if thread != PRIMARY {
            session.threads[thread].tasks[task].reply = Some(message.content);
        }
    }
    if let Some(fields) = &step.emit {
        let id = session.new_event_id();
        session.append(thread, id, fields.clone(), Role::Plain, cx.now);
    }
    let mut calls = Vec::new();
    for (scripted, decision) in step.calls.iter().zip(decisions.unwrap_or_default()) {
        calls.push(make_call(session, thread, scripted, decision, cx));
    }
    session.write_request_end(thread, id, false, step.usage.unwrap_or(DEFAULT_USAGE), cx.now);
    cx.effects.extend(step.files.iter().map(|file| Effect::Output(file.to_file())));

    let awaited = Awaited { calls, on_denied: step.on_denied.clone(), pause: Pause::NotYet };
    let finished = &mut session.threads[thread].tasks[task];
    finished.finish_step((!step.calls.is_empty()).then_some(awaited));
    if let Some(reply) = finished.reply.take_if(|_| step.report) {
        send_reply(session, thread, reply, cx);
    }
    if let Err(cause) = start_children(session, task, &step, cx) {
        end_unplayable_turn(session, thread, cause, cx);
    } else if let Some(stop) = &step.stop {
        play_stop(session, thread, stop, cx);
    }
}

/// Only the primary's steps have any.
fn start_children(session: &mut Session, task: usize, step: &Step, cx: &mut Context) -> Result<(), Unplayable> {
    if !step.delegate.is_empty() {
        delegate(session, task, &step.delegate, cx)?;
    }
    if let Some(consultation) = step.consultation() {
        consult(session, task, consultation, cx)?;
    }
    step.workflow.as_ref().map_or(Ok(()), |workflow| start_run(session, task, workflow, cx))
}

/// A session that has a budget really reaches it, and so goes on if the budget is raised.
fn play_stop(session: &mut Session, thread: ThreadIndex, stop: &ScriptedStop, cx: &mut Context) {
    match &session.record.body.budget {
        Some(budget) if stop.reaches_budget() => session.totals.use_up(budget),
        _ => end_turn_early(session, thread, stop.reason(), cx),
    }
}
