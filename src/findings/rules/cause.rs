//! Why a call has no answer. A cause states only what the mock saw. What that suggests goes into the fix.

use crate::api::work::WorkState;
use crate::engine::{AnswerKind, Call, Entry, PRIMARY, Role, Session, Unanswered};
use crate::findings::client::{AnswerContent, FailedAnswer, FailedRequest, SessionFacts};
use crate::findings::rule::FindingRule;
use crate::wire::id::Id;

pub const SILENT_SINCE_A_RETRY: &str =
    "The client has sent nothing since it was shown a session.error whose retry_status is retrying.";
const AFTER_A_FAILED_SEND: &str =
    "An answer counts once its send has succeeded. Send it again after a 429 or a 5xx, and correct it after a 400.";
const FOR_A_WORKER: &str = "Run a worker with the environment's key, and keep it at work until the turn ends.";
const FOR_A_DEPLOYMENT: &str = "Nobody answers a run by default. Give its agent policies that need no answer, or answer \
                                from a webhook on session.status_idled.";
const FOR_A_RESULT: &str = "Once a custom tool is allowed, run it and send user.custom_tool_result.";
const AFTER_A_RETRY: &str = "The service retries by itself, so do not take that error as fatal. Keep reading, and on \
                             requires_action answer every id in event_ids.";

pub struct Cause {
    pub seen: String,
    pub fix: &'static str,
}

impl Cause {
    fn new(seen: impl Into<String>, fix: &'static str) -> Self {
        Self { seen: seen.into(), fix }
    }

    fn failed_send(which: &str, failed: &FailedRequest) -> Self {
        Self::new(format!("The client's last send {which} {failed}"), AFTER_A_FAILED_SEND)
    }
}

/// `work` is the state of a self-hosted session's work item.
pub fn why_unanswered(
    facts: &SessionFacts,
    session: &Session,
    unanswered: &Unanswered,
    work: Option<WorkState>,
) -> Cause {
    let call = unanswered.call;
    if let Some(FailedAnswer { content, failure }) = facts.failed_answers.get(&call.id) {
        let mut cause = Cause::failed_send("that names the call", failure);
        if let Some(AnswerContent::Confirmation(result)) = content {
            cause.seen += &format!(" Its answer was {}.", result.name());
        }
        return cause;
    }
    if unanswered.owed == AnswerKind::WorkerResult {
        return Cause::new(why_no_worker_answered(work), FOR_A_WORKER);
    }
    if facts.has_answered(call.id) {
        return Cause::new(
            "The client allowed it, but a call that the client runs needs a result as well.",
            FOR_A_RESULT,
        );
    }
    if let Some(failed) = facts.other_failed_send.as_ref().filter(|failed| failed.at >= call.made_at) {
        return Cause::failed_send("did not name the call, and", failed);
    }
    if let Some(deployment) = unattended_deployment(facts, session) {
        let seen = format!("The deployment {deployment} started the session, and no client has read its events.");
        return Cause::new(seen, FOR_A_DEPLOYMENT);
    }
    let cause = why_silent(facts, session, unanswered);
    if facts.reads.left_after_a_retry() {
        return Cause::new(format!("{} {SILENT_SINCE_A_RETRY}", cause.seen), AFTER_A_RETRY);
    }
    cause
}

/// The deployment that started the session, if no client follows that.
pub fn unattended_deployment(facts: &SessionFacts, session: &Session) -> Option<Id> {
    session.record.body.deployment_id.filter(|_| !facts.reads.has_read_events())
}

fn why_no_worker_answered(work: Option<WorkState>) -> &'static str {
    match work {
        None | Some(WorkState::Queued) => "No worker holds the session's work item.",
        Some(WorkState::Stopped) => "The session's work item is stopped.",
        Some(WorkState::Starting | WorkState::Active | WorkState::Stopping) => {
            "A worker holds the session's work item, and has sent no result for the call."
        }
    }
}

/// For a client that has sent nothing about the call.
fn why_silent(facts: &SessionFacts, session: &Session, unanswered: &Unanswered) -> Cause {
    let (reads, call) = (&facts.reads, unanswered.call);
    let (to_answer, to_read) = (FindingRule::UnansweredCall.fix(), FindingRule::MissedEvents.fix());
    if !reads.was_shown(call.id) {
        let written_at =
            since(session, call).iter().find(|entry| entry.id == call.id).map_or(call.made_at, |entry| entry.at);
        return Cause::new(with("The client was never shown the call.", reads.why_not_shown(written_at)), to_read);
    }
    let answered = unanswered.calls_of_step().filter(|call| facts.has_answered(call.id)).count();
    if answered > 0 {
        let asked = answered + unanswered.calls_of_step().filter(|call| is_untouched(facts, call)).count();
        let seen = format!("The client answered only {answered} of the {asked} calls that were waiting together.");
        return Cause::new(seen, "Answer every id in event_ids. A step can make several calls.");
    }
    let mut pauses = pauses_that_list(session, call);
    if pauses.clone().any(|pause| reads.was_shown(pause.id)) {
        let seen = "The client was shown the idle with requires_action and sent no answer to this session.";
        return Cause::new(with(seen, reads.state_of_streams()), to_answer);
    }
    let Some(pause) = pauses.next() else {
        let seen = "The client was shown the call and sent no answer to this session. No idle has listed it.";
        return Cause::new(seen, "Answer a call as soon as its event arrives. The session can run on meanwhile.");
    };
    Cause::new(
        with("The client was shown the call, but no idle that lists it.", reads.why_not_shown(pause.at)),
        to_read,
    )
}

fn is_untouched(facts: &SessionFacts, call: &Call) -> bool {
    call.owed().is_some() && !facts.has_answered(call.id)
}

fn pauses_that_list<'a>(session: &'a Session, call: &'a Call) -> impl Iterator<Item = &'a Entry> + Clone {
    since(session, call)
        .iter()
        .filter(|entry| entry.role == Role::Pause && entry.json.text().contains(call.id.as_str()))
}

fn since<'a>(session: &'a Session, call: &Call) -> &'a [Entry] {
    session.log(PRIMARY).between(&(call.made_at.0..=i64::MAX))
}

/// Adds a sentence, if there is one.
pub fn with(message: &str, more: Option<String>) -> String {
    more.map_or_else(|| message.into(), |more| format!("{message} {more}"))
}
