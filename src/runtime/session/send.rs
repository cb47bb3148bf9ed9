//! Hands a client's events to its session, and notes what they show of the client.

use std::sync::Arc;

use super::live::{LiveSession, LiveState};
use super::sidelines::Happening;
use crate::api::session::client_event::ClientEvent;
use crate::api::session::logged::SessionEvent;
use crate::contract::{Sender, diagnose};
use crate::engine::{self, Author, Refusal, holds};
use crate::runtime::resources::files;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::Json;

/// Gives the events as the response shows them.
pub fn send(
    live: &Arc<LiveSession>,
    events: Vec<ClientEvent>,
    sender: Sender,
    author: Author,
) -> ApiResult<Vec<Json<SessionEvent>>> {
    files::check_references(&live.services.resources.lock(), &events)?;
    let by_a_person = events.first().filter(|_| sender == Sender::Inspector).map(ClientEvent::kind);
    live.catch_up_with_state(|state, cx| {
        let accepted = match engine::accept(&mut state.session, events, author, cx) {
            Ok(accepted) => accepted,
            Err(refusal) => return Err(note_refusal(live, state, refusal, sender)),
        };
        state.tracker.note_accepted(&accepted, sender, cx.now);
        if let Some(event_type) = by_a_person.filter(|_| !accepted.echoes.is_empty()) {
            state.sidelines.note(cx.now, Happening::SentByAPerson { event_type });
        }
        for violation in &accepted.dropped {
            if let Some(finding) = diagnose(&mut state.tracker, &state.session, violation, sender) {
                live.services.findings.add_and_log(finding);
            }
        }
        state.begin_start_grace(cx);
        if author != Author::Worker
            && let Some(queue) = &live.work_queue
        {
            queue.enqueue(live.id);
        }
        Ok(accepted.echoes)
    })
}

/// Ends one hold, for a person in the inspector.
pub fn release(live: &Arc<LiveSession>, id: &str) -> ApiResult<()> {
    live.catch_up_with_state(|state, cx| {
        let hold = holds::reached(&state.session).into_iter().find(|hold| hold.id.as_str() == id);
        holds::release(&mut state.session, hold.ok_or_else(|| ApiError::mock(400, "that hold has ended"))?);
        state.tracker.interventions.begin(cx.now);
        state.sidelines.note(cx.now, Happening::ReleasedByAPerson);
        state.begin_start_grace(cx);
        Ok(())
    })
}

fn note_refusal(live: &LiveSession, state: &mut LiveState, refusal: Refusal, sender: Sender) -> ApiError {
    let Some(violation) = refusal.violation else { return refusal.error };
    let error = refusal.error.accounted_for();
    let Some(finding) = diagnose(&mut state.tracker, &state.session, &violation, sender) else { return error };
    let hint = format!("{}: {} {}", finding.rule.name(), finding.message, finding.fix);
    live.services.findings.add_and_log(finding);
    error.hint(hint)
}
