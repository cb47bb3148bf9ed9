//! Whether a session stands at a pause or an ending, as a test that waits for one sees it.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::api::session::event::StopReason;
use crate::api::session::logged::SessionEvent;
use crate::api::session::{SessionView, Status};
use crate::engine::view::DecisionView;
use crate::engine::{Role, Session, Settings, view};
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::time::Timestamp;

#[derive(Serialize, JsonSchema)]
pub struct StopView<'a> {
    session_id: Id,
    /// Pass it as `after`, to wait for a later one.
    at: Timestamp,
    /// Null if it has been deleted.
    session: Option<SessionView<'a>>,
    /// That of the idle event that ended the turn. Null at a pause, and if the session ended in another way.
    #[schemars(with = "Option<StopReason>")]
    stop_reason: Option<Value>,
    /// Those that wait for an answer.
    calls: Vec<DecisionView>,
}

pub type StopJson = Json<StopView<'static>>;

/// When the newest of the calls that wait was made. `None` unless the session is paused.
pub fn paused_at(session: &Session) -> Option<Timestamp> {
    if session.status() == Status::Terminated {
        return None;
    }
    session.unanswered().map(|unanswered| unanswered.call.made_at).max()
}

pub fn pause_json(session: &Session, at: Timestamp, now: Timestamp, settings: &Settings) -> StopJson {
    Json::of(&StopView {
        session_id: session.record.id,
        at,
        session: Some(view::session_view(session, now, settings)),
        stop_reason: None,
        calls: session.unanswered().map(|unanswered| view::decision(session, unanswered.call)).collect(),
    })
}

/// The end of a session's last turn, or of the session.
#[derive(Clone)]
pub struct Ending {
    pub session_id: Id,
    pub at: Timestamp,
    event: Option<Json<SessionEvent>>,
}

impl Ending {
    /// `None` before the first turn, and from the moment that another is sent.
    pub fn of(session: &Session) -> Option<Self> {
        let session_id = session.record.id;
        let last_ending = session.stops().next_back().filter(|stop| stop.role == Role::Ending);
        let of_turn = last_ending.map(|stop| Self { session_id, at: stop.at, event: Some(stop.json.clone()) });
        match session.status() {
            Status::Terminated => of_turn.or(Some(Self { session_id, at: session.record.updated_at, event: None })),
            Status::Idle if !session.has_queued_prompt() => of_turn,
            Status::Idle | Status::Running | Status::Rescheduling => None,
        }
    }

    pub fn stop_reason(&self) -> Option<Value> {
        self.event.as_ref()?.value().get("stop_reason").cloned()
    }

    pub fn json(&self, session: Option<SessionView>) -> StopJson {
        let (session_id, at) = (self.session_id, self.at);
        Json::of(&StopView { session_id, at, session, stop_reason: self.stop_reason(), calls: Vec::new() })
    }
}

/// What it is doing, as the rest of a sentence that starts with its id.
pub fn describe(session: &Session) -> String {
    if session.status() == Status::Terminated {
        return "is terminated".into();
    }
    if let Some(unanswered) = session.unanswered().next() {
        return format!("waits for a {} for its {} call", unanswered.owed.event_type(), unanswered.call.tool);
    }
    if let Some(ending) = Ending::of(session) {
        let with_reason = ending.stop_reason().map(|reason| format!(" with {}", reason["type"])).unwrap_or_default();
        return format!("ended its turn{with_reason} at {}{}", ending.at, last_call(session));
    }
    if session.status() != Status::Idle {
        return "is running".into();
    }
    if session.prompts() == 0 && !session.has_queued_prompt() {
        return "has been sent no message".into();
    }
    "has accepted an event that has yet to take effect".into()
}

/// A test that waits in vain for a pause most often has a call that needed no answer.
fn last_call(session: &Session) -> String {
    let Some(call) = session.calls().next_back() else { return ", and made no call".into() };
    let how = match (&call.answer, call.decision.permission()) {
        (Some(_), _) => "has been answered".into(),
        (None, Some(permission)) => format!("got the verdict {}", permission.name()),
        (None, None) => "got no answer".into(),
    };
    format!(", and its last call, to {}, {how}", call.tool)
}
