//! Gives calls their results.

use super::mcp_credentials::check_credential;
use super::server_tools::apply_memory_write;
use super::status::{Progress, go_running};
use crate::api::agent::Builtin;
use crate::api::session::Status;
use crate::api::session::client_event::ClientEvent;
use crate::api::session::content::ResultBlock;
use crate::api::session::event::{Event, Permission};
use crate::engine::context::Context;
use crate::engine::parts::{Awaited, Call, CallIndex, CallProgress, Executor, PRIMARY, Role, ThreadIndex};
use crate::engine::session::Session;
use crate::model::ToolOutput;
use crate::permission::ToolKind;
use crate::wire::json::object_of;

/// Resumes a task that has all of its results, or else closes the oldest calls that are ready.
pub fn collect_results(session: &mut Session, thread: ThreadIndex, cx: &mut Context) -> Progress {
    let tasks = 0..session.threads[thread].tasks.len();
    if let Some(task) = tasks.clone().find(|task| has_heard_back(session, thread, *task)) {
        resume_task(session, thread, task, cx);
        return Progress::Moved;
    }
    let ready = tasks.map(|task| ready_calls(session, thread, task)).filter(|calls| !calls.is_empty());
    let Some(oldest) = ready.min() else { return Progress::Waiting };
    if session.threads[thread].status() != Status::Running {
        // Tools take time, so an answer can come between this and their results.
        go_running(session, thread, cx);
        return Progress::Moved;
    }
    for call in oldest {
        if session.calls[call].is_permitted() {
            check_credential(session, call, cx);
            apply_memory_write(&session.record.body, &mut session.calls[call], cx.host);
        }
        session.calls[call].close();
        count_search(session, call);
        write_result(session, call, cx);
    }
    Progress::Moved
}

/// Observed: results come in call order, and only once every blocking call is answered. With async tools, each comes
/// by itself, as soon as it can.
fn ready_calls(session: &Session, thread: ThreadIndex, task: usize) -> Vec<CallIndex> {
    let Some(awaited) = &session.threads[thread].tasks[task].awaited else { return Vec::new() };
    let calls = &session.calls;
    let open = awaited.calls.iter().copied().filter(|call| !calls[*call].is_closed());
    if session.has_async_tools() {
        return open.filter(|call| calls[*call].is_ready()).take(1).collect();
    }
    if !open.clone().any(|call| calls[call].is_blocking()) {
        return open.take_while(|call| calls[*call].is_ready()).collect();
    }
    calls_run_early(session, thread, awaited).take_while(|call| calls[*call].is_ready()).collect()
}

/// Observed: an allowed call that follows an answered custom call does not wait for a later one.
pub fn calls_run_early(session: &Session, thread: ThreadIndex, awaited: &Awaited) -> impl Iterator<Item = CallIndex> {
    let calls = &session.calls;
    let is_answered_custom = |call: &Call| call.executor == Executor::Client && call.progress() == CallProgress::Ran;
    let runs_early = thread == PRIMARY && awaited.calls.first().is_some_and(|first| is_answered_custom(&calls[*first]));
    let was_never_asked = |call: &Call| call.decision.permission() == Some(Permission::Allow) && !call.is_blocking();
    let open = awaited.calls.iter().copied().filter(|call| !calls[*call].is_closed());
    open.take_while(move |call| runs_early && was_never_asked(&calls[*call]))
}

fn count_search(session: &mut Session, index: CallIndex) {
    let call = &session.calls[index];
    if call.progress() == CallProgress::Ran && !call.output().is_error && call.tool == Builtin::WebSearch.name() {
        session.totals.add_search();
        session.threads[call.thread].totals.add_search();
    }
}

/// Writes the result of a call that the server has closed.
pub fn write_result(session: &mut Session, index: CallIndex, cx: &Context) {
    let call = &session.calls[index];
    let (thread, call_id) = (call.thread, call.id);
    let ToolOutput { content, is_error } = call.output().clone();
    let event = match call.decision.kind {
        ToolKind::Mcp => Event::McpToolResult { mcp_tool_use_id: call_id, content: &content, is_error },
        // A guess: the server closes a denied custom call with the event that a client would have sent.
        ToolKind::Custom if call.is_denied() => {
            let result = ClientEvent::CustomResult {
                custom_tool_use_id: call_id.to_string(),
                content: vec![ResultBlock::Text { text: content.text().to_string() }],
                is_error: Some(is_error),
                session_thread_id: None,
            };
            let id = session.new_event_id();
            session.append(thread, id, object_of(&result), Role::Plain, cx.now);
            return;
        }
        // Observed for a custom call that is interrupted.
        ToolKind::Builtin | ToolKind::Custom => Event::ToolResult { tool_use_id: call_id, content: &content, is_error },
    };
    session.write(thread, &event, cx.now);
}

fn has_heard_back(session: &Session, thread: ThreadIndex, task: usize) -> bool {
    let Some(awaited) = &session.threads[thread].tasks[task].awaited else { return false };
    awaited.calls.iter().all(|call| session.calls[*call].is_closed())
}

fn resume_task(session: &mut Session, thread: ThreadIndex, task: usize, cx: &mut Context) {
    let Some(Awaited { calls, on_denied, .. }) = session.threads[thread].tasks[task].awaited.take() else { return };
    go_running(session, thread, cx);
    let task = &mut session.threads[thread].tasks[task];
    if calls.iter().any(|call| session.calls[*call].is_denied())
        && let Some(steps) = on_denied
    {
        task.replace_steps(steps);
    }
    for call in calls {
        task.hear(session.calls[call].take_output_text());
    }
}
