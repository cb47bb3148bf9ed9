//! Gives calls their results, and decides the status of a thread that still waits for some.

use super::delegation::receive_reply;
use super::status::{Progress, go_idle, go_running};
use crate::api::agent::Builtin;
use crate::api::session::client_event::ClientEvent;
use crate::api::session::content::{self, ResultBlock};
use crate::api::session::event::{Event, StopReason};
use crate::engine::context::Context;
use crate::engine::parts::{Awaited, Call, CallIndex, CallProgress, Role, ThreadIndex};
use crate::engine::session::Session;
use crate::permission::ToolKind;
use crate::wire::id::Id;
use crate::wire::json::{Object, object_of};

/// Closes the calls that are ready, and resumes each task that has heard back from everything.
pub fn collect_results(session: &mut Session, thread: ThreadIndex, cx: &mut Context) -> Progress {
    let mut progress = Progress::Waiting;
    for task in 0..session.threads[thread].tasks.len() {
        for call in ready_calls(session, thread, task) {
            go_running(session, thread, cx);
            session.calls[call].close();
            count_web_request(session, call);
            write_result(session, call, cx);
            progress = Progress::Moved;
        }
        if has_heard_back(session, thread, task) {
            resume_task(session, thread, task, cx);
            progress = Progress::Moved;
        }
    }
    progress
}

/// Results come in call order, and after a pause only once every blocking call is answered.
/// With async tools, each comes as soon as it can.
fn ready_calls(session: &Session, thread: ThreadIndex, task: usize) -> Vec<CallIndex> {
    let Some(awaited) = &session.threads[thread].tasks[task].awaited else { return Vec::new() };
    let calls = &session.calls;
    let open = awaited.calls.iter().copied().filter(|call| !calls[*call].is_closed());
    if session.has_async_tools() {
        return open.filter(|call| calls[*call].is_ready()).collect();
    }
    if awaited.has_paused && open.clone().any(|call| calls[call].is_blocking()) {
        return Vec::new();
    }
    open.take_while(|call| calls[*call].is_ready()).collect()
}

fn count_web_request(session: &mut Session, index: CallIndex) {
    let call = &session.calls[index];
    if call.progress() == CallProgress::Ran
        && let Some(tool) = Builtin::named(&call.tool)
    {
        session.totals.add_call(tool);
        session.threads[call.thread].totals.add_call(tool);
    }
}

/// Writes the result of a call that the server has closed.
pub fn write_result(session: &mut Session, index: CallIndex, cx: &Context) {
    let call = &session.calls[index];
    let (thread, fields) = (call.thread, result_event(call));
    let id = session.new_event_id();
    session.append(thread, id, fields, Role::Plain, cx.now);
}

fn result_event(call: &Call) -> Object {
    let (text, is_error) = (&call.output().text, call.output().is_error);
    match call.decision.kind {
        ToolKind::Builtin => {
            object_of(&Event::ToolResult { tool_use_id: call.id, content: content::text(text), is_error })
        }
        ToolKind::Mcp => {
            object_of(&Event::McpToolResult { mcp_tool_use_id: call.id, content: content::text(text), is_error })
        }
        // A guess: the server closes a custom call with the event that a client would have sent.
        ToolKind::Custom => object_of(&ClientEvent::CustomResult {
            custom_tool_use_id: call.id.to_string(),
            content: vec![ResultBlock::Text { text: text.clone() }],
            is_error: Some(is_error),
            session_thread_id: None,
        }),
    }
}

fn has_heard_back(session: &Session, thread: ThreadIndex, task: usize) -> bool {
    let Some(awaited) = &session.threads[thread].tasks[task].awaited else { return false };
    awaited.calls.iter().all(|call| session.calls[*call].is_closed())
        && awaited.subagents.iter().all(|subagent| session.threads[*subagent].tasks.is_empty())
}

fn resume_task(session: &mut Session, thread: ThreadIndex, task: usize, cx: &mut Context) {
    let Some(Awaited { calls, subagents, on_denied, .. }) = session.threads[thread].tasks[task].awaited.take() else {
        return;
    };
    go_running(session, thread, cx);
    let was_denied = calls.iter().any(|call| session.calls[*call].is_denied());
    let mut results = Vec::new();
    for call in calls {
        results.push(session.calls[call].take_output_text());
    }
    for subagent in subagents {
        results.extend(receive_reply(session, subagent, cx));
    }
    let task = &mut session.threads[thread].tasks[task];
    task.set_results(&results);
    if was_denied && let Some(steps) = on_denied {
        task.replace_steps(steps);
    }
}

/// The thread can do nothing more by itself. It goes idle, unless a tool is running.
pub fn go_idle_or_keep_running(session: &mut Session, thread: ThreadIndex, cx: &mut Context) {
    if session.threads[thread].tasks.is_empty() {
        if session.threads[thread].is_active() {
            go_idle(session, thread, StopReason::EndTurn, cx);
        }
        return;
    }
    let calls = session.threads[thread].current_calls().map(|call| &session.calls[call]);
    let open: Vec<&Call> = calls.filter(|call| !call.is_closed()).collect();
    if keeps_running(session, thread, &open) {
        go_running(session, thread, cx);
        return;
    }
    let event_ids: Vec<Id> = open.iter().filter(|call| call.is_blocking()).map(|call| call.id).collect();
    for awaited in session.threads[thread].tasks.iter_mut().filter_map(|task| task.awaited.as_mut()) {
        awaited.has_paused = true;
    }
    // Observed: a coordinator is idle while its subagents work.
    let reason = if event_ids.is_empty() { StopReason::EndTurn } else { StopReason::RequiresAction { event_ids } };
    go_idle(session, thread, reason, cx);
}

fn keeps_running(session: &Session, thread: ThreadIndex, open: &[&Call]) -> bool {
    let Some(first) = open.first() else { return false };
    if !open.iter().any(|call| call.is_blocking()) {
        return true;
    }
    if session.has_async_tools() {
        // A client may run a call that shows no verdict only once an idle event lists it.
        return open.iter().all(|call| call.decision.permission().is_some());
    }
    // A held call ahead of the first blocking one puts off the pause.
    first.is_permitted() && !session.threads[thread].awaited().any(|awaited| awaited.has_paused)
}
