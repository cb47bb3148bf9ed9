//! Holds the answers to a session's calls to their `expect`.

use std::collections::HashMap;
use std::sync::Arc;

use super::interventions::is_answered_by_a_person;
use super::tracker::ClientTracker;
use crate::api::session::client_event::ConfirmationResult;
use crate::api::session::event::Permission;
use crate::engine::{Answer, Call, CallProgress, Executor, Session};
use crate::scenario::{Expectation, ExpectedAnswer};
use crate::wire::id::Id;
use crate::wire::text::clip;

/// Each is the call, if it was made, and a message.
pub fn unmet_expectations(tracker: &ClientTracker, session: &Session) -> impl Iterator<Item = (Option<Id>, String)> {
    let of_the_client =
        session.calls().filter(|call| call.expectation.is_some() && !is_excused(tracker, session, call));
    let wrong = of_the_client.filter_map(|call| Some((Some(call.id), mismatch(call)?)));
    wrong.chain(calls_never_made(tracker, session).map(|message| (None, message)))
}

/// A person is not under test. An answer that the client did give still is.
fn is_excused(tracker: &ClientTracker, session: &Session, call: &Call) -> bool {
    if call.answer.is_some() {
        return is_answered_by_a_person(call);
    }
    let was_interrupted = call.progress() == CallProgress::Interrupted;
    tracker.interventions.has_led_to(call)
        || (was_interrupted && tracker.interventions.has_changed_turn(session, call.made_at))
}

fn calls_never_made(tracker: &ClientTracker, session: &Session) -> impl Iterator<Item = String> {
    let mut times_made: HashMap<*const Expectation, usize> = HashMap::new();
    for expectation in session.calls().filter_map(|call| call.expectation.as_ref()) {
        *times_made.entry(Arc::as_ptr(expectation)).or_default() += 1;
    }
    let expected = tracker.expecting.iter().flat_map(|(scenario, started_at)| {
        scenario.expected_calls.iter().map(move |call| (scenario, *started_at, call))
    });
    expected.filter_map(move |(scenario, started_at, call)| {
        if let Some(times @ 1..) = times_made.get_mut(&Arc::as_ptr(&call.expectation)) {
            *times -= 1;
            return None;
        }
        if tracker.interventions.has_changed_turn(session, started_at) {
            return None;
        }
        let (name, tool, path) = (clip(&scenario.name, 100), &call.tool, &call.path);
        Some(format!("The scenario {name:?} expects an answer to the {tool} call at {path}, but never got that far."))
    })
}

fn mismatch(call: &Call) -> Option<String> {
    let Expectation(expected) = call.expectation.as_deref()?;
    let none = Answer::default();
    let answer = call.answer.as_deref().unwrap_or(&none);
    let (wanted, seen) = wrong_confirmation(call, expected, answer).or_else(|| wrong_result(call, expected, answer))?;
    Some(format!("The {} call {} was expected to get {wanted}, but {seen}.", call.tool, clip(call.input.text(), 200)))
}

/// What was wanted, and what the mock saw.
type Mismatch = Option<(String, String)>;

fn wrong_confirmation(call: &Call, expected: &ExpectedAnswer, answer: &Answer) -> Mismatch {
    let wanted = expected.confirmation()?;
    let seen = match answer.confirmation {
        None => why_no_confirmation(call),
        Some(given) if given != wanted => format!("the client answered {}", given.name()),
        Some(_) => return wrong_deny_message(expected, answer),
    };
    Some((wanted.name().into(), seen))
}

fn why_no_confirmation(call: &Call) -> String {
    match call.decision.permission() {
        Some(Permission::Ask) => why_no_answer(call).into(),
        Some(Permission::Allow | Permission::Deny) | None => {
            let permission = call.decision.permission().map_or("absent", Permission::name);
            format!("the client was never asked: its evaluated_permission is {permission} ({})", call.decision.reason())
        }
    }
}

fn wrong_deny_message(expected: &ExpectedAnswer, answer: &Answer) -> Mismatch {
    let pattern = expected.message.as_ref()?;
    let seen = match answer.deny_message.as_deref() {
        Some(message) if pattern.is_match(message) => return None,
        Some(message) => format!("the client's is {:?}", clip(message, 200)),
        None => "the client sent none".into(),
    };
    Some((format!("a deny_message that matches {:?}", clip(&pattern.text, 200)), seen))
}

fn wrong_result(call: &Call, expected: &ExpectedAnswer, answer: &Answer) -> Mismatch {
    if !expected.needs_a_result() {
        return None;
    }
    let (Some(text), Some(is_error)) = (&answer.result, answer.is_error) else {
        return Some(("a result".into(), why_no_result(call, answer).into()));
    };
    let seen = format!("it got {:?} with is_error {is_error}", clip(text, 200));
    if expected.is_error.is_some_and(|wanted| wanted != is_error) {
        return Some((format!("a result with is_error {}", !is_error), seen));
    }
    let pattern = expected.output.as_ref().filter(|pattern| !pattern.is_match(text))?;
    Some((format!("a result that matches {:?}", clip(&pattern.text, 200)), seen))
}

fn why_no_result(call: &Call, answer: &Answer) -> &'static str {
    if answer.confirmation == Some(ConfirmationResult::Deny) {
        return "the client denied it";
    }
    if call.is_denied() {
        return "the client was never asked: the service denied it";
    }
    if call.executor == Executor::Server {
        return "the client was never asked: the service runs that tool itself";
    }
    why_no_answer(call)
}

fn why_no_answer(call: &Call) -> &'static str {
    if call.is_closed() { "it was closed before it got one" } else { "it has got no such answer" }
}
