//! What would be wrong with a session if its client did nothing more.

use super::cause::{Cause, SILENT_SINCE_A_RETRY, unattended_deployment, why_unanswered, with};
use super::expectations::unmet_expectations;
use crate::api::session::Status;
use crate::api::work::WorkState;
use crate::engine::{Entry, Role, Session, Unanswered};
use crate::findings::client::{ClientFacts, Coverage, SessionFacts};
use crate::findings::finding::Finding;
use crate::findings::rule::{FindingKind, FindingRule};
use crate::wire::limits::FINDINGS_PER_RULE;

const MISSED_STOPS_NAMED: usize = 3;
const AFTER_A_LIMIT: &str =
    "A limit of the mock cut this session short, so the client may be right. See not_emulated, and run the test again.";

/// What the rules need to know of a session besides its state.
#[derive(Default)]
pub struct Circumstances {
    /// That of a self-hosted session's work item.
    pub work: Option<WorkState>,
    /// A turn was ended because the mock had no memory for it.
    pub has_run_out_of_room: bool,
}

pub fn findings_if_stopped(facts: &SessionFacts, session: &Session, circumstances: &Circumstances) -> Vec<Finding> {
    let mut findings = all_that_is_unfinished(facts, session, circumstances.work);
    let refusal = facts.refusal_by_the_mock();
    if refusal.is_some() || circumstances.has_run_out_of_room {
        for unchecked in findings.iter_mut().filter(|finding| finding.kind == FindingKind::NotChecked) {
            unchecked.fix = AFTER_A_LIMIT;
        }
    }
    let Some(refusal) = refusal else { return findings };
    if findings.extract_if(.., |finding| finding.kind == FindingKind::Omission).count() > 0 {
        let message = format!("The mock kept the client from finishing the session. Its last request {refusal}");
        findings.push(Finding::new(FindingRule::NotEmulated, message).about(session, None));
    }
    findings
}

pub fn unfinished_lists(facts: &ClientFacts) -> impl Iterator<Item = Finding> {
    facts.unfinished_lists().map(|list| {
        let message = format!("A page of the {list} list had a next_page, and the client read no later page.");
        Finding::new(FindingRule::IgnoredNextPage, message)
    })
}

fn all_that_is_unfinished(facts: &SessionFacts, session: &Session, work: Option<WorkState>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let of_the_client = session.unanswered().filter(|unanswered| !facts.interventions.has_led_to(unanswered.call));
    for unanswered in of_the_client.take(FINDINGS_PER_RULE) {
        let Unanswered { call, owed, .. } = unanswered;
        let Cause { seen, fix } = why_unanswered(facts, session, &unanswered, work);
        let message = format!("The {} call never got its {}. {seen}", call.tool, owed.event_type());
        findings.push(Finding::new(FindingRule::UnansweredCall, message).with_fix(fix).about(session, Some(call.id)));
    }
    findings.extend(unmet_expectations(facts, session).take(FINDINGS_PER_RULE));
    if let Some(call) = facts.message_refused_after {
        let message = "A message was refused because an answer had not taken effect yet, and none was accepted since.";
        let finding = Finding::new(FindingRule::MessageWhileBlocked, message).of_kind(FindingKind::Omission);
        findings.push(finding.about(session, Some(call)));
    }
    // A deployment's session is meant to run with nobody there.
    if unattended_deployment(facts, session).is_some() {
        return findings;
    }
    let mut add = |rule, event, message: &str| findings.push(Finding::new(rule, message).about(session, event));
    for stop in missed_stops(facts, session) {
        let what = if stop.role == Role::Pause { "The pause" } else { "The end of the turn" };
        let message = format!("{what} reached the client neither by stream nor by list.");
        add(FindingRule::MissedEvents, Some(stop.id), &with(&message, facts.reads.why_not_shown(stop.at)));
    }
    if let Coverage::SubscribedLate(event) = facts.coverage {
        let message = "The client sent a message with no stream open, opened one, and did not list the history.";
        add(FindingRule::SendBeforeStream, Some(event), message);
    }
    if let Some(event) = facts.reads.end_of_unfollowed_page() {
        let message = "A page of the history ended here with a next_page, and the client never asked for it.";
        add(FindingRule::IgnoredNextPage, Some(event), message);
    }
    if facts.has_missed_outputs {
        let message = "The client listed the session's files before its outputs were there, and did not look again.";
        add(FindingRule::MissedOutputs, None, message);
    }
    let is_at_work = session.status() == Status::Running && session.unanswered().next().is_none();
    if is_at_work && !session.is_being_interrupted() && !facts.interventions.is_under_way() {
        let more = facts.reads.left_after_a_retry().then(|| SILENT_SINCE_A_RETRY.into());
        add(FindingRule::SessionLeftRunning, None, &with("The session is still running.", more));
    }
    findings
}

/// Newest first. A pause whose calls were all answered did no harm by being missed.
fn missed_stops<'a>(facts: &SessionFacts, session: &'a Session) -> Vec<&'a Entry> {
    let is_waiting = session.unanswered().next().is_some();
    let last_stop = session.stops().next_back().map(|stop| stop.id);
    let matters = |stop: &&Entry| stop.role == Role::Ending || (is_waiting && Some(stop.id) == last_stop);
    let is_missed = |stop: &&Entry| !facts.reads.was_shown(stop.id) && !facts.reads.is_streaming(stop.at);
    let of_the_client = session.stops().rev().filter(|stop| !facts.interventions.covers(stop.at));
    of_the_client.filter(matters).filter(is_missed).take(MISSED_STOPS_NAMED).collect()
}
