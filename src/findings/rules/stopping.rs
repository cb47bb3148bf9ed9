//! The event that a client may have taken for the end of the turn, if it stopped reading by itself.

use crate::api::session::event::EVENT_PREFIX;
use crate::api::session::event_type::EventType;
use crate::engine::{Entry, PRIMARY, Role, Session};
use crate::findings::client::SessionFacts;
use crate::findings::diagnosis::{
    Diagnosis, LEFT_AFTER_A_RETRY, LEFT_AFTER_A_SURVIVED_ERROR, LEFT_AT_A_GRADE, LEFT_AT_A_STALE_IDLE,
    LEFT_AT_A_THREADS_IDLE, LEFT_AT_AN_EARLIER_ENDING,
};
use crate::wire::id::Id;

#[derive(Clone, Copy)]
pub struct FalseEnding<'a> {
    pub entry: &'a Entry,
    /// The event, in words.
    pub what: &'static str,
    pub diagnosis: Diagnosis,
}

/// Of the events that the client was shown since it last sent anything.
pub fn false_ending<'a>(facts: &SessionFacts, session: &'a Session) -> Option<FalseEnding<'a>> {
    if !facts.reads.has_left_by_itself() {
        return None;
    }
    let since_the_send = session.log(PRIMARY).between(&(facts.last_send_at.map_or(0, |at| at.0)..=i64::MAX));
    let shown = since_the_send.iter().filter(|entry| facts.reads.was_shown_entry(entry));
    let is_a_threads_ending = |entry: &&Entry| {
        entry.is(EventType::SessionThreadStatusIdle) && entry.json.value()["stop_reason"]["type"] != "requires_action"
    };
    let mut after_the_last_stop =
        shown.clone().rev().take_while(|entry| !matches!(entry.role, Role::Pause | Role::Ending));
    if let Some(entry) = after_the_last_stop.find(is_a_threads_ending) {
        return Some(FalseEnding { entry, what: "a session.thread_status_idle", diagnosis: LEFT_AT_A_THREADS_IDLE });
    }
    let mut misleading = shown.filter_map(|entry| {
        let (what, diagnosis) = match entry.role {
            Role::Retrying => ("a session.error whose retry_status is retrying", LEFT_AFTER_A_RETRY),
            Role::SurvivedError => ("a session.error after which the turn went on", LEFT_AFTER_A_SURVIVED_ERROR),
            Role::Pause if lists_only_answered_calls(facts, entry) => {
                ("an idle event that lists only answered calls", LEFT_AT_A_STALE_IDLE)
            }
            _ if entry.is(EventType::SpanOutcomeEvaluationEnd) => ("a grader's result", LEFT_AT_A_GRADE),
            _ => return None,
        };
        Some(FalseEnding { entry, what, diagnosis })
    });
    misleading.next().or_else(|| earlier_ending(facts, session))
}

fn lists_only_answered_calls(facts: &SessionFacts, pause: &Entry) -> bool {
    let is_answered = |id: &str| Id::parse(EVENT_PREFIX, id).is_some_and(|id| facts.has_answered(id));
    let event = pause.json.value();
    event["stop_reason"]["event_ids"].as_array().into_iter().flatten().all(|id| id.as_str().is_some_and(is_answered))
}

fn earlier_ending<'a>(facts: &SessionFacts, session: &'a Session) -> Option<FalseEnding<'a>> {
    let is_last_send = |at: &_| facts.last_send_at == Some(*at) && facts.reads.has_read_the_history_since(*at);
    let prompt_at = facts.last_prompt_at.filter(is_last_send)?;
    let entry = session.stops().rfind(|stop| stop.role == Role::Ending && stop.at <= prompt_at)?;
    Some(FalseEnding {
        entry,
        what: "the end of an earlier turn, in the history",
        diagnosis: LEFT_AT_AN_EARLIER_ENDING,
    })
}
