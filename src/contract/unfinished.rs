//! What would be wrong with a session if its client did nothing more.

use super::cause::{Cause, SILENT_SINCE_A_RETRY, unattended_deployment, why_unanswered, with};
use super::expectations::unmet_expectations;
use super::finding::Finding;
use super::rule::FindingRule;
use super::tracker::{ClientTracker, Coverage};
use crate::api::session::Status;
use crate::api::work::WorkState;
use crate::engine::{Entry, Role, Session, Unanswered};
use crate::wire::limits::FINDINGS_PER_RULE;

const MISSED_STOPS_NAMED: usize = 3;
const AFTER_A_LIMIT: &str =
    "A limit of the mock cut this session short, so the client may be right. See not_emulated, and run the test again.";

/// `work` is the state of a self-hosted session's work item.
pub fn findings_if_stopped(tracker: &ClientTracker, session: &Session, work: Option<WorkState>) -> Vec<Finding> {
    let mut findings = all_that_is_unfinished(tracker, session, work);
    let refusal = tracker.refusal_by_the_mock();
    if refusal.is_some() || tracker.has_run_out_of_room {
        for unmet in findings.iter_mut().filter(|finding| finding.rule == FindingRule::UnexpectedAnswer) {
            unmet.fix = AFTER_A_LIMIT;
        }
    }
    let Some(refusal) = refusal else { return findings };

    // What the test expects still fails it: a pass would say that it had been checked.
    let is_excused = |finding: &mut Finding| finding.rule != FindingRule::UnexpectedAnswer;
    if findings.extract_if(.., is_excused).count() > 0 {
        let message = format!("The mock kept the client from finishing the session. Its last request {refusal}");
        findings.push(Finding::new(FindingRule::NotEmulated, message).about(session, None));
    }
    findings
}

fn all_that_is_unfinished(tracker: &ClientTracker, session: &Session, work: Option<WorkState>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let of_the_client = session.unanswered().filter(|unanswered| !tracker.interventions.has_led_to(unanswered.call));
    for unanswered in of_the_client.take(FINDINGS_PER_RULE) {
        let Unanswered { call, owed, .. } = unanswered;
        let Cause { seen, fix } = why_unanswered(tracker, session, &unanswered, work);
        let message = format!("The {} call never got its {}. {seen}", call.tool, owed.event_type());
        findings.push(Finding::new(FindingRule::UnansweredCall, message).with_fix(fix).about(session, Some(call.id)));
    }
    let mut add = |rule, event, message: &str| findings.push(Finding::new(rule, message).about(session, event));
    for (call, message) in unmet_expectations(tracker, session).take(FINDINGS_PER_RULE) {
        add(FindingRule::UnexpectedAnswer, call, &message);
    }
    if let Some(call) = tracker.message_refused_after {
        let message = "A message was refused because an answer had not taken effect yet, and none was accepted since.";
        add(FindingRule::MessageWhileBlocked, Some(call), message);
    }
    // A deployment's session is meant to run with nobody there.
    if unattended_deployment(tracker, session).is_some() {
        return findings;
    }
    for stop in missed_stops(tracker, session) {
        let what = if stop.role == Role::Pause { "The pause" } else { "The end of the turn" };
        let message = format!("{what} reached the client neither by stream nor by list.");
        add(FindingRule::MissedEvents, Some(stop.id), &with(&message, tracker.reading.why_not_shown(stop.at)));
    }
    if let Coverage::SubscribedLate(event) = tracker.coverage {
        let message = "The client sent a message with no stream open, opened one, and did not list the history.";
        add(FindingRule::SendBeforeStream, Some(event), message);
    }
    if let Some(event) = tracker.reading.end_of_unfollowed_page() {
        let message = "A page of the history ended here with a next_page, and the client never asked for it.";
        add(FindingRule::IgnoredNextPage, Some(event), message);
    }
    if tracker.has_missed_outputs {
        let message = "The client listed the session's files before its outputs were there, and did not look again.";
        add(FindingRule::MissedOutputs, None, message);
    }
    let is_at_work = session.status() == Status::Running && session.unanswered().next().is_none();
    if is_at_work && !session.is_being_interrupted() && !tracker.interventions.is_under_way() {
        let more = tracker.reading.left_after_a_retry().then(|| SILENT_SINCE_A_RETRY.into());
        add(FindingRule::SessionLeftRunning, None, &with("The session is still running.", more));
    }
    findings
}

/// Newest first. A pause whose calls were all answered did no harm by being missed.
fn missed_stops<'a>(tracker: &ClientTracker, session: &'a Session) -> Vec<&'a Entry> {
    let is_waiting = session.unanswered().next().is_some();
    let last_stop = session.stops().next_back().map(|stop| stop.id);
    let matters = |stop: &&Entry| stop.role == Role::Ending || (is_waiting && Some(stop.id) == last_stop);
    let is_missed = |stop: &&Entry| !tracker.reading.was_shown(stop.id) && !tracker.reading.is_streaming(stop.at);
    let of_the_client = session.stops().rev().filter(|stop| !tracker.interventions.covers(stop.at));
    of_the_client.filter(matters).filter(is_missed).take(MISSED_STOPS_NAMED).collect()
}
