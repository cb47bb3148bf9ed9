//! Hands a client's events to its session, and notes what they show of the client.

use super::driver::SessionDriver;
use crate::api::session::client_event::ClientEvent;
use crate::api::session::logged::SessionEvent;
use crate::engine;
use crate::engine::{Author, Refusal, Violation, holds};
use crate::findings::{Sender, SentEvent, SessionAction, diagnose, innocent_refusal};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::Json;
use crate::workspace::resources::files;

/// Gives the events as the response shows them.
pub fn send(
    mut driver: SessionDriver,
    events: Vec<ClientEvent>,
    sender: Sender,
    author: Author,
) -> ApiResult<Vec<Json<SessionEvent>>> {
    files::check_references(&driver.workspace.resources, &events)?;
    let sent: Vec<SentEvent> = events.iter().map(SentEvent::of).collect();
    let accepted = match driver.catch_up().with_engine(|session, cx| engine::accept(session, events, author, cx)) {
        Ok(accepted) => accepted,
        Err(Refusal { error, violation: None }) => return Err(error),
        Err(Refusal { error, violation: Some(violation) }) => {
            let error = error.accounted_for();
            if let Some(hint) = note_violation(&mut driver, &violation, &sent, sender) {
                return Err(error.hint(hint));
            }
            if let Some(diagnosis) = innocent_refusal(driver.facts(), &violation, sender) {
                driver.observe(SessionAction::InnocentRefusal(diagnosis));
            }
            return Err(error);
        }
    };
    driver.observe(SessionAction::Sent { events: &sent, accepted: &accepted, sender });
    for violation in &accepted.dropped {
        note_violation(&mut driver, violation, &sent, sender);
    }
    let id = driver.id;
    if author != Author::Worker
        && let Some(queue) = driver.work_queue()
    {
        queue.enqueue(id);
    }
    driver.advance_after_start_grace();
    Ok(accepted.echoes)
}

/// Ends one hold, for a person in the inspector.
pub fn release(mut driver: SessionDriver, id: &str) -> ApiResult<()> {
    let hold = holds::reached(driver.catch_up().session()).into_iter().find(|hold| hold.id.as_str() == id);
    holds::release(&mut driver.live().session, hold.ok_or_else(|| ApiError::mock(400, "that hold has ended"))?);
    driver.observe(SessionAction::ReleasedHold);
    driver.advance_after_start_grace();
    Ok(())
}

/// If the client is at fault, it gives the finding as a hint for the response.
fn note_violation(
    driver: &mut SessionDriver,
    violation: &Violation,
    events: &[SentEvent],
    sender: Sender,
) -> Option<String> {
    let finding = diagnose(driver.facts(), driver.session(), violation, events, sender);
    driver.observe(SessionAction::BrokeProtocol(violation, sender));
    let finding = finding?;
    let hint = format!("{}: {} {}", finding.rule.name(), finding.message, finding.fix);
    driver.workspace.add_finding(finding);
    Some(hint)
}
