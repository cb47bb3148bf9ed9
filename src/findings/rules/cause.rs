//! Why a client left something undone. A cause states only what the mock saw. What that suggests goes into the fix.

use std::cell::OnceCell;

use super::stopping::{FalseEnding, false_ending};
use crate::api::session::Status;
use crate::api::work::WorkState;
use crate::engine::{AnswerKind, Call, Entry, PRIMARY, Role, Session};
use crate::findings::client::{
    AnswerContent, DeliveryGap, DeliveryGapKind, FailedAnswer, FailedRequest, InjectedFailure, Interruption,
    SessionFacts,
};
use crate::findings::diagnosis::{ANSWER_NOT_RETRIED, Certainty, Diagnosis, REQUEST_NOT_RETRIED};
use crate::findings::finding::Finding;
use crate::findings::rule::FindingRule;
use crate::wire::error::ErrorSource;
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

const FOR_A_REFUSED_SEND: &str =
    "An answer counts only if its request succeeds. Correct a request that got a 400, and send it again.";
const FOR_A_WORKER: &str = "Run a worker with the environment's key, and keep it running until the turn ends.";
const FOR_A_DEPLOYMENT: &str = "By default, nobody answers the calls of a deployment's run. Give its agent policies that need no answer, or answer \
                                from a webhook on session.status_idled.";
const FOR_A_RESULT: &str = "Once a custom tool is allowed, run it and send user.custom_tool_result.";
const FOR_AN_ENDED_SESSION: &str = "If the client takes no approvals by design, give its agent only tools that need no \
                                    answer, and run the cases with --agent unattended. If not, answer every id in event_ids first.";
const FOR_AN_INTERRUPT: &str = "In a case, an interrupt is no answer: answer every id in event_ids, with a denial if need \
                                be. If the client takes no approvals by design, run the cases with --agent unattended.";
const FOR_A_LATE_START: &str = "A session is still idle before its turn starts, and its history may hold the end of an earlier \
                                turn. Wait for an idle event that follows your message.";

/// What the rules need to know of a session besides its state and its own facts.
#[derive(Default)]
pub struct Circumstances<'a> {
    /// That of a self-hosted session's work item.
    pub work: Option<WorkState>,
    /// A turn was ended because the mock had no memory for it.
    pub has_run_out_of_room: bool,
    pub is_being_deleted: bool,
    /// The last request of the workspace that a fault failed, unless the client got past it.
    pub failure: Option<&'a InjectedFailure>,
    /// As in the record of the client.
    pub interruptible_turns: Option<usize>,
}

impl Circumstances<'_> {
    pub(super) fn may_interrupt(&self, interruption: &Interruption) -> bool {
        self.interruptible_turns.is_none_or(|turns| interruption.turn as usize <= turns)
    }
}

pub struct Cause<'a> {
    /// Whole sentences, or nothing.
    seen: String,
    diagnosis: Diagnosis,
    /// An event that the timeline must show.
    entry: Option<&'a Entry>,
}

impl Cause<'_> {
    fn new(seen: impl Into<String>, diagnosis: impl Into<Diagnosis>) -> Self {
        Self { seen: seen.into(), diagnosis: diagnosis.into(), entry: None }
    }

    /// Puts a sentence ahead of what it says.
    fn after(self, sentence: &str) -> Self {
        Self { seen: format!("{sentence} {}", self.seen).trim_end().into(), ..self }
    }

    /// `what` is the sentence that says what is undone.
    pub fn into_finding(self, rule: FindingRule, what: &str, session: &Session, event: Option<Id>) -> Finding {
        let Self { seen, diagnosis, entry } = self.after(what);
        Finding::new(rule, seen).with_fix(diagnosis).about(session, event).also_showing(entry)
    }
}

/// Finds the causes in one session.
pub struct CauseFinder<'a> {
    facts: &'a SessionFacts,
    session: &'a Session,
    circumstances: &'a Circumstances<'a>,
    false_ending: OnceCell<Option<FalseEnding<'a>>>,
}

impl<'a> CauseFinder<'a> {
    pub fn new(facts: &'a SessionFacts, session: &'a Session, circumstances: &'a Circumstances) -> Self {
        Self { facts, session, circumstances, false_ending: OnceCell::new() }
    }

    pub fn of_unanswered(&self, call: &Call, owed: AnswerKind, was_interrupted: bool) -> Cause<'a> {
        let cause = self.obstacle_to(call, owed).unwrap_or_else(|| self.of_silence(call));
        let (how, fix) = if was_interrupted {
            ("interrupted the turn", FOR_AN_INTERRUPT)
        } else if self.circumstances.is_being_deleted {
            ("deleted the session", FOR_AN_ENDED_SESSION)
        } else if self.session.status() == Status::Terminated {
            ("archived the session", FOR_AN_ENDED_SESSION)
        } else {
            return cause;
        };
        // A client that something else has stopped may well end the session as it tidies up.
        let diagnosis = if cause.diagnosis.certainty == Certainty::Unexplained {
            Diagnosis::deliberate(fix)
        } else {
            cause.diagnosis
        };
        Cause { seen: format!("{} It {how} while the call waited.", cause.seen), diagnosis, ..cause }
    }

    /// For an event of this time that the client was never shown.
    pub fn of_missed(&self, event_time: Timestamp) -> Cause<'a> {
        let to_read_on = Diagnosis::unexplained(FindingRule::MissedEvents.fix());
        let Some(DeliveryGap { seen, kind }) = self.facts.reads.why_not_shown(event_time) else {
            return Cause::new("", to_read_on);
        };
        match fix_for(kind) {
            Some(diagnosis) => Cause::new(seen, diagnosis),
            None => self.of_stopping(to_read_on).after(&seen),
        }
    }

    pub fn of_leaving_it_running(&self) -> Cause<'a> {
        let last_event_at = self.session.log(PRIMARY).entries().last().map_or(0, |entry| entry.at.0);
        let gap = self.facts.reads.why_not_shown(Timestamp(last_event_at + 1));
        let of_gap = gap.and_then(|gap| Some(Cause::new(gap.seen, fix_for(gap.kind)?)));
        of_gap.unwrap_or_else(|| self.of_stopping(Diagnosis::unexplained(FindingRule::SessionLeftRunning.fix())))
    }

    pub fn of_leaving_before_the_start(&self) -> Cause<'a> {
        self.of_stopping(Diagnosis::unexplained(FOR_A_LATE_START))
    }

    /// Something that stood in the way of an answer.
    fn obstacle_to(&self, call: &Call, owed: AnswerKind) -> Option<Cause<'a>> {
        let facts = self.facts;
        if let Some(FailedAnswer { content, failure }) = facts.failed_answers.get(&call.id) {
            let mut cause = self.of_failed_send("that names the call", failure);
            if let Some(AnswerContent::Confirmation(result)) = content {
                cause.seen += &format!(" Its answer was {}.", result.name());
            }
            return Some(cause);
        }
        if owed == AnswerKind::WorkerResult {
            return Some(Cause::new(why_no_worker_answered(self.circumstances.work), FOR_A_WORKER));
        }
        if facts.has_answered(call.id) {
            return Some(Cause::new("The client allowed the call, but did not send its result.", FOR_A_RESULT));
        }
        if let Some(failed) = facts.other_failed_send.as_ref().filter(|failed| failed.at >= call.made_at) {
            return Some(self.of_failed_send("did not name the call, and", failed));
        }
        let deployment = unattended_deployment(facts, self.session)?;
        let seen = format!("The deployment {deployment} started the session, and no client has read its events.");
        Some(Cause::new(seen, FOR_A_DEPLOYMENT))
    }

    fn of_failed_send(&self, which: &str, failed: &FailedRequest) -> Cause<'a> {
        let diagnosis = match failed.source {
            ErrorSource::Fault => ANSWER_NOT_RETRIED,
            ErrorSource::Service | ErrorSource::Mock => {
                self.facts.innocent_refusal.unwrap_or(FOR_A_REFUSED_SEND.into())
            }
        };
        Cause::new(format!("The client's last send {which} {failed}"), diagnosis)
    }

    /// For a client that has sent nothing about the call.
    fn of_silence(&self, call: &Call) -> Cause<'a> {
        let (facts, reads) = (self.facts, &self.facts.reads);
        let since_the_call = self.session.log(PRIMARY).between(&(call.made_at.0..=i64::MAX));
        if !reads.was_shown(call.id) {
            let written_at =
                since_the_call.iter().find(|entry| entry.id == call.id).map_or(call.made_at, |entry| entry.at);
            return self.of_missed(written_at).after("The client was never shown the call.");
        }
        let later_first = self.session.calls().rev().take_while(|other| other.made_at >= call.made_at);
        let together = later_first.filter(|other| other.made_at == call.made_at && other.thread == call.thread);
        let (answered, others): (Vec<_>, Vec<_>) = together.partition(|other| facts.has_answered(other.id));
        if !answered.is_empty() {
            let asked = answered.len() + others.iter().filter(|other| facts.is_left_unanswered(other)).count();
            let seen =
                format!("The client answered only {} of the {asked} calls that were waiting together.", answered.len());
            let fix = Diagnosis::unexplained("Answer every id in event_ids. A step can make several calls.");
            return self.of_failed_request().unwrap_or(Cause::new("", fix)).after(&seen);
        }
        let lists_the_call = |entry: &&Entry| entry.role == Role::Pause && entry.json.text().contains(call.id.as_str());
        let mut pauses = since_the_call.iter().filter(lists_the_call);
        if pauses.clone().any(|pause| reads.was_shown(pause.id)) {
            let seen = "The client was shown the idle event with requires_action and sent no answer to this call.";
            let cause = self.of_stopping(Diagnosis::unexplained(FindingRule::UnansweredCall.fix()));
            return reads.state_of_streams().iter().fold(cause, |cause, streams| cause.after(streams)).after(seen);
        }
        let Some(pause) = pauses.next() else {
            let seen = "The client was shown the call and sent no answer to it. No idle event has listed the call yet.";
            return Cause::new(
                seen,
                Diagnosis::unexplained(
                    "Answer a call as soon as its event arrives. The session can keep running meanwhile.",
                ),
            );
        };
        self.of_missed(pause.at).after("The client was shown the call, but no idle event that lists it.")
    }

    /// For a client that could have read on. `otherwise` is for when the mock saw no reason why it did not.
    fn of_stopping(&self, otherwise: Diagnosis) -> Cause<'a> {
        let of_false_ending = || {
            let FalseEnding { entry, what, diagnosis } =
                (*self.false_ending.get_or_init(|| false_ending(self.facts, self.session)))?;
            let seen = format!("The client has sent nothing since it was shown {what}.");
            Some(Cause { seen, diagnosis, entry: Some(entry) })
        };
        let of_refusal =
            self.facts.innocent_refusal.map(|diagnosis| Cause::new("Its last send was refused.", diagnosis));
        of_refusal.or_else(|| self.of_failed_request()).or_else(of_false_ending).unwrap_or(Cause::new("", otherwise))
    }

    /// Of a request that neither sends nor reads events.
    fn of_failed_request(&self) -> Option<Cause<'a>> {
        let failure = self.circumstances.failure.filter(|failure| !failure.is_about_events())?;
        let is_of_this_session = failure.session.is_none_or(|id| id == self.session.record.id);
        let got = failure.status.map_or("no response".into(), |status| status.to_string());
        let seen = format!("Its request {} got {got} from a fault, and none has gone through since.", failure.route);
        is_of_this_session.then(|| Cause::new(seen, REQUEST_NOT_RETRIED))
    }
}

/// `None` if nothing kept the client from reading on.
fn fix_for(gap: DeliveryGapKind) -> Option<Diagnosis> {
    let fix = match gap {
        DeliveryGapKind::FailedRead => return Some(REQUEST_NOT_RETRIED),
        DeliveryGapKind::StoppedReading => return None,
        DeliveryGapKind::IgnoredNextPage => FindingRule::IgnoredNextPage.fix(),
        DeliveryGapKind::StreamOpenedTooLate => FindingRule::SendBeforeStream.fix(),
        DeliveryGapKind::NotOnItsPages => {
            "List the history with no filter that leaves out calls or idle events, and read every page."
        }
        DeliveryGapKind::StreamStalled => {
            "Give the stream a read timeout. When it goes silent, open another stream, and list the history."
        }
        DeliveryGapKind::StreamNotReopened => {
            "Each time that a stream ends before the turn does, open another, and then list the history."
        }
        DeliveryGapKind::NoHistoryAfterReopening => {
            "After each reconnect, list the history and skip the ids that you have seen. A new stream does not repeat earlier events."
        }
        DeliveryGapKind::HistoryBeforeReopening => {
            "Open the new stream first, and list the history after it. In the other order, events fall between the two."
        }
    };
    Some(fix.into())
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
