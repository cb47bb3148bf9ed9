//! Puts the events of a send into the inbox.

use super::check::{Action, check_send};
use super::refusal::{Refusal, Violation};
use crate::api::session::client_event::ClientEvent;
use crate::api::session::logged::SessionEvent;
use crate::api::session::{OUTCOME_PREFIX, Status};
use crate::engine::context::{Context, EngineWarning};
use crate::engine::parts::{Author, DEFAULT_ITERATIONS, PRIMARY, Queued, Recipient};
use crate::engine::session::Session;
use crate::wire::id::Id;
use crate::wire::json::{Json, Object, object_of};

#[derive(Debug, Default)]
pub struct Accepted {
    /// The response's events.
    pub echoes: Vec<Json<SessionEvent>>,
    /// The calls that were answered, each with the place of its answer in the send.
    pub answers: Vec<(Id, usize)>,
    /// Why events were dropped although the request succeeds.
    pub dropped: Vec<Violation>,
    pub first_prompt: Option<Id>,
}

/// A refused send changes nothing. An accepted one takes effect in `advance`.
pub fn accept(
    session: &mut Session,
    events: Vec<ClientEvent>,
    author: Author,
    cx: &mut Context,
) -> Result<Accepted, Refusal> {
    let plan = check_send(session, &events, author, cx.now)?;
    for (call, owed) in plan.owed {
        session.calls[call].set_owed(owed);
    }
    if events.iter().any(ClientEvent::has_a_broken_image) {
        cx.warn(EngineWarning::ServiceMayRefuse(
            "An image is not the PNG, JPEG, GIF or WebP that its media_type must name. The service has terminated a \
             session for a bad image, with \"Could not process image\".",
        ));
    }
    let mut accepted = Accepted::default();
    for (index, (event, action)) in events.into_iter().zip(plan.actions).enumerate() {
        match action {
            Action::Ignore => {}
            Action::Drop(violation) => accepted.dropped.push(violation),
            Action::Queue(recipient) => {
                if let Recipient::Call(call) = recipient {
                    session.calls.note_answer(call, &event, author);
                    accepted.answers.push((session.calls[call].id, index));
                }
                let queued = prepare(session, event, recipient, cx);
                if queued.event.is_prompt() {
                    accepted.first_prompt.get_or_insert(queued.id);
                }
                accepted.echoes.push(queued.echo.clone());
                session.inbox.push(queued);
            }
        }
    }
    Ok(accepted)
}

/// Documented: with initial events a session is running from the start, so `start_lag_ms` does not apply.
pub fn accept_initial(session: &mut Session, events: Vec<ClientEvent>, cx: &mut Context) -> Result<(), Refusal> {
    accept(session, events, Author::Client, cx)?;
    session.inbox.make_all_due(cx.now);
    Ok(())
}

/// Queues a prompt or a system message that was accepted at some earlier time, whatever the session's state is now.
pub fn requeue(session: &mut Session, event: ClientEvent, cx: &mut Context) {
    let queued = prepare(session, event, Recipient::Model, cx);
    session.inbox.push(queued);
}

fn prepare(session: &mut Session, mut event: ClientEvent, recipient: Recipient, cx: &mut Context) -> Queued {
    let id = session.new_event_id();
    fill_in(&mut event, subagent_of_answer(session, recipient));
    let mut fields = object_of(&event);
    fields.insert("id".into(), id.as_str().into());
    if let ClientEvent::DefineOutcome(definition) = &event {
        let outcome_id = session.new_id(OUTCOME_PREFIX);
        session.outcomes.define(outcome_id, definition.description.clone());
        fields.insert("outcome_id".into(), outcome_id.as_str().into());
    }
    let echo = echo(session, &event, fields, cx);
    let delay_ms = match recipient {
        Recipient::Model if session.status() == Status::Idle => cx.setup.settings.start_lag_ms,
        Recipient::Model => 0,
        Recipient::Call(_) => cx.setup.settings.unblock_delay_ms,
        Recipient::Thread(_) | Recipient::AllThreads => cx.setup.settings.interrupt_delay_ms,
    };
    Queued { id, sequence: session.inbox.next_sequence(), due: cx.wake_after(delay_ms), recipient, event, echo }
}

fn subagent_of_answer(session: &Session, recipient: Recipient) -> Option<String> {
    let Recipient::Call(call) = recipient else { return None };
    let thread = session.calls[call].thread;
    (thread != PRIMARY).then(|| session.threads[thread].id.to_string())
}

/// Sets the fields that are the server's to set.
fn fill_in(event: &mut ClientEvent, subagent: Option<String>) {
    match event {
        ClientEvent::Confirmation { session_thread_id, .. } => *session_thread_id = subagent,
        ClientEvent::CustomResult { is_error, session_thread_id, .. }
        | ClientEvent::ToolResult { is_error, session_thread_id, .. } => {
            is_error.get_or_insert(false);
            *session_thread_id = subagent;
        }
        ClientEvent::DefineOutcome(definition) => {
            definition.max_iterations.get_or_insert(DEFAULT_ITERATIONS);
        }
        ClientEvent::Message { .. } | ClientEvent::Interrupt { .. } | ClientEvent::System { .. } => {}
    }
}

/// Documented: results and outcomes have a `processed_at` on receipt. Observed: the rest have no such key.
fn echo(session: &mut Session, event: &ClientEvent, mut fields: Object, cx: &Context) -> Json<SessionEvent> {
    if matches!(
        event,
        ClientEvent::CustomResult { .. } | ClientEvent::ToolResult { .. } | ClientEvent::DefineOutcome(_)
    ) {
        fields.insert("processed_at".into(), session.new_event_time(cx.now).to_string().into());
    }
    Json::of(&SessionEvent(fields))
}
