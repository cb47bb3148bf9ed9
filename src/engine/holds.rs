//! The `hold`s that a session has reached, and ending them.

use schemars::JsonSchema;
use serde::Serialize;

use super::parts::{PRIMARY, ThreadIndex};
use super::session::Session;
use crate::wire::id::Id;

#[derive(Debug, Clone, Copy)]
pub struct Hold {
    /// That of the call, or of the span that is open.
    pub id: Id,
    pub thread: ThreadIndex,
    pub held: Held,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Held {
    ModelRequest,
    Call,
    Grader,
}

pub fn reached(session: &Session) -> Vec<Hold> {
    let mut holds = Vec::from_iter(session.outcomes.hold().map(|id| Hold { id, thread: PRIMARY, held: Held::Grader }));
    for thread in session.threads.indexes() {
        let request = session.threads[thread].request.as_ref().filter(|request| request.is_held);
        holds.extend(request.map(|request| Hold { id: request.id, thread, held: Held::ModelRequest }));
        let calls = session.threads[thread].current_calls().map(|index| &session.calls[index]);
        holds.extend(calls.filter(|call| call.is_held()).map(|call| Hold { id: call.id, thread, held: Held::Call }));
    }
    holds
}

pub fn release(session: &mut Session, hold: Hold) {
    match hold.held {
        Held::Grader => session.outcomes.release(),
        Held::Call => release_call(session, hold.id.as_str()),
        Held::ModelRequest => {
            if let Some(request) = &mut session.threads[hold.thread].request {
                request.is_held = false;
            }
        }
    }
}

/// Says how many there were.
pub fn release_all(session: &mut Session) -> usize {
    let holds = reached(session);
    for hold in &holds {
        release(session, *hold);
    }
    holds.len()
}

/// Ends the `hold` of one call, if it has reached it.
pub fn release_call(session: &mut Session, id: &str) {
    if let Some(call) = session.calls.find_written(id) {
        session.calls[call].release();
    }
}
