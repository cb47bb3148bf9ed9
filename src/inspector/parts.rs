//! What a timeline has besides its rows: calls, findings, and how the session stands now.

use schemars::JsonSchema;
use serde::Serialize;

use super::json::Bounded;
use crate::api::agent::tools::Policy;
use crate::api::session::Status;
use crate::api::session::client_event::ConfirmationResult;
use crate::api::session::event::{Permission, ThreadLabel};
use crate::engine::holds::Held;
use crate::engine::{AnswerKind, Author, Call, CallProgress, PRIMARY, Session, ThreadIndex, holds, view};
use crate::findings::Finding;
use crate::wire::id::Id;
use crate::wire::limits::SHOWN_JSON_BYTES;
use crate::wire::redact::redaction_may_hide_a_command;
use crate::wire::text::clip;

const QUEUED_SHOWN: usize = 100;
const QUEUED_BYTES: usize = 16 * 1024;

/// `None` for the primary thread.
pub fn subagent(session: &Session, thread: ThreadIndex) -> Option<ThreadLabel> {
    (thread != PRIMARY).then(|| session.thread_label(thread))
}

#[derive(Serialize, JsonSchema)]
pub struct CallView {
    id: Id,
    /// Of two views of a call, the one with the higher is newer.
    revision: u64,
    thread: Option<ThreadLabel>,
    tool: String,
    input: Bounded,
    /// What is redacted of the input has a shell operator or a line break.
    may_hide_a_command: bool,
    policy: Option<&'static str>,
    source: &'static str,
    verdict: Option<Permission>,
    reason_code: Option<String>,
    reason: String,
    state: CallProgress,
    waiting_for: Option<AnswerKind>,
    confirmation: Option<ConfirmationResult>,
    confirmed_by: Option<Author>,
    deny_message: Option<String>,
    result_by: Option<Author>,
}

impl CallView {
    pub fn of(session: &Session, call: &Call) -> Self {
        let (decision, answer) = (&call.decision, call.answer.as_deref());
        Self {
            id: call.id,
            revision: call.revision,
            thread: subagent(session, call.thread),
            tool: clip(&call.tool, 500).into(),
            input: Bounded::of(&call.input, SHOWN_JSON_BYTES),
            may_hide_a_command: decision.permission() == Some(Permission::Ask)
                && call.input.text().len() <= SHOWN_JSON_BYTES
                && redaction_may_hide_a_command(call.input.value()),
            policy: decision.resolution.policy().map(Policy::name),
            source: decision.resolution.source(),
            verdict: decision.permission(),
            reason_code: decision.reason_code().map(String::from),
            reason: decision.reason().into(),
            state: call.progress(),
            waiting_for: call.owed(),
            confirmation: answer.and_then(|answer| answer.confirmation),
            confirmed_by: answer.and_then(|answer| answer.confirmed_by),
            deny_message: answer.and_then(|answer| Some(clip(answer.deny_message.as_ref()?, 10_000).into())),
            result_by: answer.and_then(|answer| answer.result_by),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct FindingView {
    #[serde(flatten)]
    finding: Finding,
    /// The id of the event or the request to jump to.
    anchor: Option<Id>,
    /// Only for a finding whose session is gone, so that there is no timeline to jump to.
    events_around: Vec<String>,
}

impl FindingView {
    /// Errors first.
    pub fn of_all(mut findings: Vec<Finding>, is_in_a_session: bool) -> Vec<Self> {
        findings.sort_by_key(|finding| !finding.is_error());
        let view = |finding: Finding| match finding.session_id {
            Some(_) if !is_in_a_session => Self { anchor: None, events_around: finding.timeline.clone(), finding },
            _ => Self { anchor: finding.anchor, events_around: Vec::new(), finding },
        };
        findings.into_iter().map(view).collect()
    }
}

/// What a session waits for.
#[derive(Default, Serialize, JsonSchema)]
pub struct Pending {
    /// The ids of the calls that wait for an answer, oldest first.
    waiting: Vec<Id>,
    holds: Vec<HoldView>,
    /// The oldest of the events that were accepted and have not taken effect.
    queued: Vec<Bounded>,
    more_queued: usize,
}

#[derive(Serialize, JsonSchema)]
struct HoldView {
    id: Id,
    held: Held,
    thread: Option<ThreadLabel>,
}

impl Pending {
    pub fn of(session: &Session) -> Self {
        if session.status() == Status::Terminated {
            return Self::default();
        }
        let mut waiting: Vec<&Call> = session.unanswered().map(|unanswered| unanswered.call).collect();
        waiting.sort_by_key(|call| call.made_at);
        let view =
            |hold: holds::Hold| HoldView { id: hold.id, held: hold.held, thread: subagent(session, hold.thread) };
        let queued = view::queued(session).take(QUEUED_SHOWN).map(|queued| Bounded::of(queued.json, QUEUED_BYTES));
        Self {
            waiting: waiting.iter().map(|call| call.id).collect(),
            holds: holds::reached(session).into_iter().map(view).collect(),
            queued: queued.collect(),
            more_queued: view::queued(session).skip(QUEUED_SHOWN).count(),
        }
    }

    /// The page needs these calls, however far back their events are.
    pub fn calls(&self) -> impl Iterator<Item = Id> {
        let held = self.holds.iter().filter(|hold| hold.held == Held::Call);
        self.waiting.iter().copied().chain(held.map(|hold| hold.id))
    }
}
