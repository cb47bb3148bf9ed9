//! What would be wrong with a session if its client did nothing more.

use super::finding::Finding;
use super::rule::FindingRule;
use super::tracker::{ClientTracker, Coverage, HistoryPaging, stops};
use crate::api::session::Status;
use crate::engine::{Entry, PRIMARY, Role, Session, Unanswered};
use crate::wire::limits::FINDINGS_PER_RULE;

const MISSED_STOPS_NAMED: usize = 3;
const TOOK_RETRY_AS_FATAL: &str = "The client has sent nothing since a session.error whose retry_status is retrying: it may take that error as fatal.";

pub fn findings_if_stopped(tracker: &ClientTracker, session: &Session) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut add = |rule, event, message: &str| findings.push(Finding::new(rule, message).about(session, event));
    for unanswered in session.unanswered().take(FINDINGS_PER_RULE) {
        let Unanswered { call, owed, .. } = unanswered;
        let cause = likely_cause(tracker, session, &unanswered);
        let message = format!("The {} call never got its {}. {cause}", call.tool, owed.event_type());
        add(FindingRule::UnansweredCall, Some(call.id), &message);
    }
    if let Some(call) = tracker.message_refused_after {
        let message = "A message was refused because an answer had not taken effect yet, and was never sent again.";
        add(FindingRule::MessageWhileBlocked, Some(call), message);
    }
    for stop in missed_stops(tracker, session) {
        let what = if stop.role == Role::Pause { "The pause" } else { "The end of the turn" };
        let message = format!("{what} reached the client neither by stream nor by list.");
        add(FindingRule::MissedEvents, Some(stop.id), &with_cause_of_gap(tracker, &message));
    }
    if let Coverage::SubscribedLate(event) = tracker.coverage {
        let message = "The client sent a message and only then opened the stream, which works by luck.";
        add(FindingRule::SendBeforeStream, Some(event), message);
    }
    if let HistoryPaging::StoppedAt(event) = tracker.history_paging {
        let message = "A page of the history ended here with a next_page, and the client never asked for it.";
        add(FindingRule::IgnoredNextPage, Some(event), message);
    }
    if session.status() == Status::Running && session.unanswered().next().is_none() {
        let mut message = String::from("The session is still running.");
        if is_silent_since_a_retry(tracker, session) {
            message = format!("{message} {TOOK_RETRY_AS_FATAL}");
        }
        add(FindingRule::SessionLeftRunning, None, &message);
    }
    findings
}

/// Newest first. A pause whose calls were all answered did no harm by being missed.
fn missed_stops<'a>(tracker: &ClientTracker, session: &'a Session) -> Vec<&'a Entry> {
    let is_waiting = session.unanswered().next().is_some();
    let last_stop = stops(session).next_back().map(|stop| stop.id);
    let matters = |stop: &&Entry| stop.role == Role::Ending || (is_waiting && Some(stop.id) == last_stop);
    stops(session).rev().filter(matters).filter(|stop| !tracker.was_shown(stop.id)).take(MISSED_STOPS_NAMED).collect()
}

fn likely_cause(tracker: &ClientTracker, session: &Session, unanswered: &Unanswered) -> String {
    if tracker.has_answered(unanswered.call.id) {
        return "The client allowed it, but a call that the client runs needs a result as well.".into();
    }
    if is_silent_since_a_retry(tracker, session) {
        return TOOK_RETRY_AS_FATAL.into();
    }
    let answered = unanswered.calls_of_step().filter(|call| tracker.has_answered(call.id)).count();
    if answered > 0 {
        let asked = unanswered.calls_of_step().filter(|call| tracker.has_answered(call.id) || call.owed().is_some());
        return format!(
            "The client answered only {answered} of the {} calls that were waiting together.",
            asked.count()
        );
    }
    if !tracker.was_shown(unanswered.call.id) {
        return with_cause_of_gap(tracker, "The client was never shown the call.");
    }
    if stops(session).next_back().is_some_and(|stop| stop.role == Role::Pause && tracker.was_shown(stop.id)) {
        return "The client was shown the idle with requires_action and sent no answer: it may take any idle for the \
                end of the turn."
            .into();
    }
    with_cause_of_gap(tracker, "The client was shown the call, but no idle that lists it.")
}

/// Adds why the client missed events, where that is known.
fn with_cause_of_gap(tracker: &ClientTracker, message: &str) -> String {
    if matches!(tracker.history_paging, HistoryPaging::StoppedAt(_)) {
        return format!("{message} It read one page of the history and ignored next_page.");
    }
    match tracker.stream_fault {
        Some(fault) => format!("{message} Its stream was {fault}, and it did not read the history afterwards."),
        None => message.into(),
    }
}

fn is_silent_since_a_retry(tracker: &ClientTracker, session: &Session) -> bool {
    let newest_first = session.log(PRIMARY).entries().iter().rev();
    let mut since_last_send = newest_first.take_while(|entry| tracker.last_send.is_none_or(|sent| entry.at >= sent));
    since_last_send.any(|entry| entry.role == Role::Retrying && tracker.was_shown(entry.id))
}
