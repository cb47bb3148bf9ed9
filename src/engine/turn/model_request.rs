//! One model request: a step of a task, from its start span to its end span.

use serde_json::json;

use super::delegation::delegate;
use super::errors::{end_unplayable_turn, fail_request};
use super::status::{Progress, go_idle, go_running};
use super::stop::end_turn_early;
use super::tool_use::make_call;
use crate::api::session::content;
use crate::api::session::event::{Event, PreviewKind, StopReason};
use crate::api::session::usage::Tokens;
use crate::engine::context::{Context, Effect, EvaluationId, EvaluatorRequest};
use crate::engine::parts::{Awaited, ModelRequest, PRIMARY, PendingMessage, Role, ThreadIndex};
use crate::engine::session::Session;
use crate::permission::auto::Judgement;
use crate::permission::{Attempt, Decision, decide};
use crate::wire::id::Id;
use crate::wire::json::object_of;

const DEFAULT_USAGE: Tokens = Tokens { input_tokens: 100, output_tokens: 20 };
const TOO_LARGE: &str = "the turn does not fit in the mock's memory; see --max-state-mb";

pub fn start_request(session: &mut Session, thread: ThreadIndex, task: usize, cx: &mut Context) -> Progress {
    if session.is_over_budget() {
        go_idle(session, thread, StopReason::BudgetReached, cx);
        return Progress::Waiting;
    }
    go_running(session, thread, cx);
    match open_request(session, thread, task, cx) {
        Ok(request) => session.threads[thread].request = Some(Box::new(request)),
        Err(cause) => end_unplayable_turn(session, thread, cause, cx),
    }
    Progress::Moved
}

/// Writes the start span, and what a stream sees before the output.
fn open_request(
    session: &mut Session,
    thread: ThreadIndex,
    task_index: usize,
    cx: &mut Context,
) -> Result<ModelRequest, &'static str> {
    if session.estimated_bytes() > cx.max_bytes {
        return Err(TOO_LARGE);
    }
    let task = &mut session.threads[thread].tasks[task_index];
    let step = task.begin_step();
    let will_fail = step.error.is_some() && !task.is_retry();
    let is_held = step.hold && !task.is_retry();
    let text = match &step.say {
        None => None,
        Some(_) if will_fail => None,
        Some(text) if step.is_verbatim => Some(text.clone()),
        Some(template) => Some(task.fill(template).ok_or(TOO_LARGE)?),
    };

    let id = session.write(thread, &Event::RequestStart, cx.now);
    if step.think && !will_fail {
        let thinking = write_preview(session, thread, PreviewKind::Thinking, "", cx);
        session.append(thread, thinking, object_of(&Event::Thinking), Role::Plain, cx.now);
    }
    let mut message = None;
    if let Some(text) = text {
        let id = write_preview(session, thread, PreviewKind::Message, &text, cx);
        message = Some(PendingMessage { id, text });
    }
    let due = cx.wake_after(cx.setup.settings.step_delay_ms);
    Ok(ModelRequest { id, task: task_index, step, will_fail, due, is_held, message, decisions: None })
}

/// Gives the id that the previewed event will have.
fn write_preview(session: &mut Session, thread: ThreadIndex, kind: PreviewKind, text: &str, cx: &Context) -> Id {
    let id = session.new_event_id();
    if cx.wants_previews {
        session.append(thread, id, object_of(&json!({ "text": text })), Role::Preview(kind), cx.now);
    }
    id
}

pub fn finish_request(session: &mut Session, thread: ThreadIndex, cx: &mut Context) -> Progress {
    let open = &mut session.threads[thread].request;
    let Some(mut request) = open.take_if(|request| !request.is_held && request.due <= cx.now) else {
        return Progress::Waiting;
    };
    if request.will_fail
        && let Some(error) = &request.step.error
    {
        fail_request(session, thread, &request, error, cx);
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
        write_message(session, thread, message, cx);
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

    let awaited = Awaited { calls, subagents: Vec::new(), on_denied: step.on_denied.clone(), has_paused: false };
    session.threads[thread].tasks[task].finish_step(step.waits().then_some(awaited));
    if step.stop.is_some() {
        end_turn_early(session, thread, StopReason::Refusal, cx);
    } else if !step.delegate.is_empty()
        && let Err(cause) = delegate(session, task, &step.delegate, cx)
    {
        end_unplayable_turn(session, thread, &cause, cx);
    }
}

fn write_message(session: &mut Session, thread: ThreadIndex, message: PendingMessage, cx: &Context) {
    let event = Event::Message { content: content::text(&message.text) };
    session.append(thread, message.id, object_of(&event), Role::Plain, cx.now);
    if thread != PRIMARY {
        session.threads[thread].reply = Some(message.text);
    }
}
