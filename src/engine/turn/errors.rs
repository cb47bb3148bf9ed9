//! `session.error`, and what follows it.

use std::sync::Arc;

use super::run_ending::close_all_runs;
use super::status::go_rescheduling;
use super::stop::{end_turn_early, fail_work, terminate_session, terminate_subagent};
use crate::api::session::content::Content;
use crate::api::session::event::{Event, Retry, RetryStatus, SessionError, StopReason};
use crate::api::session::workflow::WorkflowResult;
use crate::engine::context::{Context, EngineWarning};
use crate::engine::parts::{PRIMARY, Role, ThreadIndex};
use crate::engine::session::Session;
use crate::model::{ScriptedError, Step, Words};
use crate::wire::json::Object;

/// Why the mock cannot go on with a turn.
#[derive(Debug, thiserror::Error)]
pub enum Unplayable {
    #[error("{0}")]
    RefusedByHost(String),
    /// The scenario does not fit the session, in this way.
    #[error("{0}")]
    Scenario(String),
}

/// Asks the host whether the turn may go on.
pub fn check_with_host(cx: &Context) -> Result<(), Unplayable> {
    cx.host.admit_output(0).map_err(Unplayable::RefusedByHost)
}

/// Fills `{{message}}` and `{{result}}`, if the host takes that much text.
pub fn fill(words: &Words, message: &str, results: &[Arc<str>], cx: &Context) -> Result<Content, Unplayable> {
    cx.host.admit_output(words.filled_bytes(message, results)).map_err(Unplayable::RefusedByHost)?;
    Ok(words.fill(message, results))
}

/// Ends a step with the error that it scripts.
pub fn fail_step(session: &mut Session, thread: ThreadIndex, task: usize, step: &Step, cx: &mut Context) {
    let Some(error) = step.failure() else { return };
    let role = if error.retry == Retry::Retrying { Role::Retrying } else { Role::Plain };
    write_scripted_error(session, thread, error, role, cx);
    match error.retry {
        Retry::Retrying => {
            go_rescheduling(session, thread, cx);
            session.threads[thread].tasks[task].retry(step);
        }
        Retry::Exhausted => end_turn_early(session, thread, StopReason::RetriesExhausted, cx),
        Retry::Terminal if thread == PRIMARY => fail_session(session, cx),
        Retry::Terminal => terminate_subagent(session, thread, cx),
    }
}

pub fn write_scripted_error(
    session: &mut Session,
    thread: ThreadIndex,
    scripted: &ScriptedError,
    role: Role,
    cx: &Context,
) {
    let first_server = session.threads[thread].agent.config.mcp_servers.first().map(|server| server.name());
    let (message, more) = scripted.message_and_fields(first_server);
    let retry_status = RetryStatus { kind: scripted.retry };
    let error = SessionError { more, kind: &scripted.kind, message: &message, retry_status };
    session.write_as(role, thread, &Event::Error { error }, cx.now);
}

/// Observed: a session that fails for good is archived.
pub fn fail_session(session: &mut Session, cx: &mut Context) {
    for thread in session.threads.indexes() {
        fail_work(session, thread, cx);
    }
    close_all_runs(session, &WorkflowResult::error("unknown_error", "The session has failed."), Role::Plain, cx);
    session.write_as(Role::Ending, PRIMARY, &Event::Terminated, cx.now);
    if cx.setup.settings.repeated_termination {
        session.write(PRIMARY, &Event::Terminated, cx.now);
    }
    terminate_session(session, cx);
}

/// Ends a turn that the mock cannot play, in a way that no client takes for success.
pub fn end_unplayable_turn(session: &mut Session, thread: ThreadIndex, cause: Unplayable, cx: &mut Context) {
    let error = SessionError {
        more: Object::new(),
        kind: "unknown_error",
        message: &format!("agents-mock: {cause}"),
        retry_status: RetryStatus { kind: Retry::Exhausted },
    };
    let event = session.write(thread, &Event::Error { error }, cx.now);
    cx.warn(match cause {
        Unplayable::RefusedByHost(_) => EngineWarning::RefusedByHost { event },
        Unplayable::Scenario(cause) => EngineWarning::Unplayable { event, cause },
    });
    end_turn_early(session, thread, StopReason::RetriesExhausted, cx);
}
