//! Holds the answers to a session's calls to their `expect`.

use std::collections::HashMap;
use std::sync::Arc;

use crate::api::session::client_event::ConfirmationResult;
use crate::api::session::event::Permission;
use crate::engine::{Answer, Call, CallProgress, Executor, Session};
use crate::findings::client::{AnswerContent, SessionFacts, is_answered_by_a_person};
use crate::findings::finding::Finding;
use crate::findings::rule::{FindingKind, FindingRule};
use crate::model::{Expectation, ExpectedAnswer};
use crate::wire::redact::{excerpt, json_excerpt};

pub fn unmet_expectations(facts: &SessionFacts, session: &Session) -> impl Iterator<Item = Finding> {
    let of_the_client = session.calls().filter(|call| call.expectation.is_some() && !is_excused(facts, session, call));
    let unmet = of_the_client.filter_map(|call| Some(mismatch(facts, call)?.about(session, Some(call.id))));
    let never_made = calls_never_made(facts, session).map(|message| {
        Finding::new(FindingRule::UnexpectedAnswer, message).of_kind(FindingKind::NotChecked).about(session, None)
    });
    unmet.chain(never_made)
}

/// A person is not under test. An answer that the client did give still is.
fn is_excused(facts: &SessionFacts, session: &Session, call: &Call) -> bool {
    if call.answer.is_some() {
        return is_answered_by_a_person(call);
    }
    let was_interrupted = call.progress() == CallProgress::Interrupted;
    facts.interventions.has_led_to(call)
        || (was_interrupted && facts.interventions.has_changed_turn(session, call.made_at))
}

fn calls_never_made(facts: &SessionFacts, session: &Session) -> impl Iterator<Item = String> {
    let mut times_made: HashMap<*const Expectation, usize> = HashMap::new();
    for expectation in session.calls().filter_map(|call| call.expectation.as_ref()) {
        *times_made.entry(Arc::as_ptr(expectation)).or_default() += 1;
    }
    let expected = facts.expecting.iter().flat_map(|(scenario, started_at)| {
        scenario.expected_calls.iter().map(move |call| (scenario, *started_at, call))
    });
    expected.filter_map(move |(scenario, started_at, call)| {
        if let Some(times @ 1..) = times_made.get_mut(&Arc::as_ptr(&call.expectation)) {
            *times -= 1;
            return None;
        }
        if facts.interventions.has_changed_turn(session, started_at) {
            return None;
        }
        let (name, tool, path) = (excerpt(&scenario.name, 100), &call.tool, &call.path);
        Some(format!("The scenario {name:?} expects an answer to the {tool} call at {path}, but never got that far."))
    })
}

fn mismatch(facts: &SessionFacts, call: &Call) -> Option<Finding> {
    let Expectation(expected) = call.expectation.as_deref()?;
    let none = Answer::default();
    let answer = call.answer.as_deref().unwrap_or(&none);
    let in_a_failed_send = match facts.failed_answers.get(&call.id).and_then(|failed| failed.content) {
        Some(AnswerContent::Confirmation(result)) => Some(result),
        Some(AnswerContent::Result { .. }) | None => None,
    };
    let Mismatch { wanted, seen, kind } = wrong_confirmation(call, expected, answer, in_a_failed_send)
        .or_else(|| wrong_result(call, expected, answer))?;
    let message = format!(
        "The {} call {} was expected to get {wanted}, but {seen}.",
        call.tool,
        json_excerpt(call.input.value(), 200)
    );
    let guess =
        "The mock's built-in rules gave this call its verdict, and the real API's may differ. Pin it with `auto`.";
    let was_never_asked = call.decision.permission() != Some(Permission::Ask) && call.answer.is_none();
    let guess = (was_never_asked && call.decision.is_a_guess()).then_some(guess);
    Some(Finding::new(FindingRule::UnexpectedAnswer, message).of_kind(kind).resting_on(guess))
}

struct Mismatch {
    wanted: String,
    seen: String,
    kind: FindingKind,
}

impl Mismatch {
    fn wrong_answer(wanted: impl Into<String>, seen: impl Into<String>) -> Option<Self> {
        Some(Self { wanted: wanted.into(), seen: seen.into(), kind: FindingKind::Mistake })
    }

    /// With no answer to compare, the expectation has checked nothing.
    fn no_answer(wanted: &str, why: impl Into<String>) -> Option<Self> {
        Some(Self { wanted: wanted.into(), seen: why.into(), kind: FindingKind::NotChecked })
    }
}

/// A confirmation whose send failed still shows what the client decided.
fn wrong_confirmation(
    call: &Call,
    expected: &ExpectedAnswer,
    answer: &Answer,
    in_a_failed_send: Option<ConfirmationResult>,
) -> Option<Mismatch> {
    let wanted = expected.confirmation()?;
    match answer.confirmation.or(in_a_failed_send) {
        None => Mismatch::no_answer(wanted.name(), why_no_confirmation(call)),
        Some(given) if given != wanted => {
            Mismatch::wrong_answer(wanted.name(), format!("the client answered {}", given.name()))
        }
        Some(_) if answer.confirmation.is_none() => {
            expected.message.as_ref().and_then(|_| Mismatch::no_answer("a deny_message", why_no_answer(call)))
        }
        Some(_) => wrong_deny_message(expected, answer),
    }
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

fn wrong_deny_message(expected: &ExpectedAnswer, answer: &Answer) -> Option<Mismatch> {
    let pattern = expected.message.as_ref()?;
    let seen = match answer.deny_message.as_deref() {
        Some(message) if pattern.is_match(message) => return None,
        Some(message) => format!("the client's is {:?}", excerpt(message, 200)),
        None => "the client sent none".into(),
    };
    Mismatch::wrong_answer(format!("a deny_message that matches {:?}", excerpt(&pattern.text, 200)), seen)
}

fn wrong_result(call: &Call, expected: &ExpectedAnswer, answer: &Answer) -> Option<Mismatch> {
    if !expected.needs_a_result() {
        return None;
    }
    let (Some(text), Some(is_error)) = (&answer.result, answer.is_error) else {
        if answer.confirmation == Some(ConfirmationResult::Deny) {
            return Mismatch::wrong_answer("a result", "the client denied it");
        }
        return Mismatch::no_answer("a result", why_no_result(call));
    };
    let seen = format!("it got {:?} with is_error {is_error}", excerpt(text, 200));
    if expected.is_error.is_some_and(|wanted| wanted != is_error) {
        return Mismatch::wrong_answer(format!("a result with is_error {}", !is_error), seen);
    }
    let pattern = expected.output.as_ref().filter(|pattern| !pattern.is_match(text))?;
    Mismatch::wrong_answer(format!("a result that matches {:?}", excerpt(&pattern.text, 200)), seen)
}

fn why_no_result(call: &Call) -> &'static str {
    if call.is_denied() {
        return "the client was never asked: the API denied it";
    }
    if call.executor == Executor::Server {
        return "the client was never asked: the API runs that tool itself";
    }
    why_no_answer(call)
}

fn why_no_answer(call: &Call) -> &'static str {
    if call.is_closed() { "it was closed before it got one" } else { "it has got no such answer" }
}
