//! What would be wrong with a session if its client did nothing more.

use super::cause::{CauseFinder, Circumstances, unattended_deployment};
use super::excuses::{excuse_for_a_limit, mark_for_an_outage};
use super::expectations::unmet_expectations;
use super::violations::contradictions;
use crate::api::session::Status;
use crate::engine::{Entry, Role, Session};
use crate::findings::client::{ClientFacts, Coverage, SessionFacts};
use crate::findings::finding::Finding;
use crate::findings::rule::{FindingKind, FindingRule};
use crate::wire::limits::FINDINGS_PER_RULE;

const MISSED_STOPS_NAMED: usize = 3;

pub fn findings_if_stopped(facts: &SessionFacts, session: &Session, circumstances: &Circumstances) -> Vec<Finding> {
    let causes = CauseFinder::new(facts, session, circumstances);
    let mut findings = unanswered_calls(facts, session, circumstances, &causes);
    findings.extend(contradictions(facts, session).take(FINDINGS_PER_RULE));
    findings.extend(unmet_expectations(facts, session).take(FINDINGS_PER_RULE));
    if let Some(call) = facts.message_refused_after {
        let message = "A message was refused because an answer had not taken effect yet, and none was accepted since.";
        let finding = Finding::new(FindingRule::MessageWhileBlocked, message).of_kind(FindingKind::Omission);
        findings.push(finding.about(session, Some(call)));
    }
    // A deployment's session is meant to run with nobody there.
    if unattended_deployment(facts, session).is_none() {
        findings.extend(unread_events(facts, session, &causes));
    }
    excuse_for_a_limit(&mut findings, facts, session, circumstances);
    mark_for_an_outage(&mut findings, facts, session, circumstances);
    findings
}

pub fn unfinished_lists(facts: &ClientFacts) -> impl Iterator<Item = Finding> {
    facts.unfinished_lists().map(|list| {
        let message = format!("A page of the {list} list had a next_page, and the client read no later page.");
        Finding::new(FindingRule::IgnoredNextPage, message)
    })
}

/// With those that the client interrupted where that is no answer, and the turns that it cut short there.
fn unanswered_calls(
    facts: &SessionFacts,
    session: &Session,
    circumstances: &Circumstances,
    causes: &CauseFinder,
) -> Vec<Finding> {
    let interruptions = facts.interruptions.iter().filter(|one| !circumstances.may_interrupt(one));
    let waiting = session.unanswered().map(|unanswered| (unanswered.call, unanswered.owed, false));
    let interrupted = interruptions.clone().flat_map(|interruption| &interruption.calls);
    let interrupted = interrupted.filter_map(|(id, owed)| Some((session.call(*id)?, *owed, true)));
    let mut findings = Vec::new();
    let of_the_client = waiting.chain(interrupted).filter(|(call, ..)| !facts.interventions.has_led_to(call));
    for (call, owed, was_interrupted) in of_the_client.take(FINDINGS_PER_RULE) {
        let what = format!("The {} call never got its {}.", call.tool, owed.event_type());
        let cause = causes.of_unanswered(call, owed, was_interrupted);
        findings.push(cause.into_finding(FindingRule::UnansweredCall, &what, session, Some(call.id)));
    }
    if let Some(first) = interruptions.clone().next().filter(|_| findings.is_empty()) {
        let message = format!("The client interrupted turn {}, which the case does not ask for.", first.turn);
        findings.push(Finding::new(FindingRule::InterruptedTurn, message).about(session, None));
    }
    findings
}

fn unread_events(facts: &SessionFacts, session: &Session, causes: &CauseFinder) -> Vec<Finding> {
    let mut findings = Vec::new();
    for stop in missed_stops(facts, session) {
        let which =
            if stop.role == Role::Pause { "the idle event with requires_action" } else { "the end of the turn" };
        let what = format!("The client never received {which}, on a stream or in the history.");
        findings.push(causes.of_missed(stop.at).into_finding(FindingRule::MissedEvents, &what, session, Some(stop.id)));
    }
    if session.unanswered().next().is_none() && !session.is_being_interrupted() && !facts.interventions.is_under_way() {
        let running = match session.status() {
            Status::Running => Some(("The session is still running.", causes.of_leaving_it_running())),
            Status::Idle if session.has_queued_prompt() => Some((
                "The session has accepted a message, and its turn has yet to begin.",
                causes.of_leaving_before_the_start(),
            )),
            _ => None,
        };
        findings.extend(
            running.map(|(what, cause)| cause.into_finding(FindingRule::SessionLeftRunning, what, session, None)),
        );
    }
    let mut add = |rule, event, message: &str| findings.push(Finding::new(rule, message).about(session, event));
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
