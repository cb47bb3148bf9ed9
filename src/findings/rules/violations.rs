//! The findings for an event that broke the protocol, or that contradicts an earlier one.

use crate::api::session::event::Permission;
use crate::engine::{AnswerKind, Call, Executor, PRIMARY, Session, Violation};
use crate::findings::client::{
    AnswerContent, Contradiction, Sender, SentAnswer, SentEvent, SessionFacts, is_answered_by_a_person,
};
use crate::findings::diagnosis::{ANSWERED_A_CLOSED_CALL, Diagnosis, GUESS_OF_A_LATE_CONFIRMATION, SENT_AGAIN_BLINDLY};
use crate::findings::finding::Finding;
use crate::findings::rule::FindingRule;
use crate::wire::redact::excerpt;

/// `None` where the client is not at fault. `events` are those of the send. Call it before the violation is observed.
pub fn diagnose(
    facts: &SessionFacts,
    session: &Session,
    violation: &Violation,
    events: &[SentEvent],
    sender: Sender,
) -> Option<Finding> {
    if sender == Sender::Inspector {
        return None;
    }
    let (id, finding) = match *violation {
        Violation::UnknownCall(ref id) => return Some(unknown_call(id).about(session, None)),
        Violation::NeverAsked(id) => (id, never_asked(session.call(id)?)),
        Violation::WrongKind { call, sent } => (call, wrong_kind(session.call(call)?, sent)),
        Violation::NotOwed { call, index, .. } => {
            (call, not_owed(facts, session.call(call)?, events[index].answer?, sender)?)
        }
        Violation::Doubled { call, sent } => (call, duplicate(session.call(call)?, sent)),
        Violation::ResultBeforeApproval(id) => (id, result_before_approval(session.call(id)?)),
        Violation::MessageWhileBlocked(id) => (id, message_while_blocked(facts, session.call(id)?, sender)?),
        // It is a finding only if the client never sends the message again.
        Violation::MessageTooSoon(_) => return None,
    };
    Some(finding.about(session, Some(id)))
}

/// What a client that fails at this refusal should do, if sending the event was no mistake.
pub fn innocent_refusal(facts: &SessionFacts, violation: &Violation, sender: Sender) -> Option<Diagnosis> {
    match *violation {
        _ if sender == Sender::Inspector => None,
        Violation::NotOwed { call, sent, .. } if facts.answers.contains_key(&(call, sent)) => {
            Some(SENT_AGAIN_BLINDLY.resting_on(GUESS_OF_A_LATE_CONFIRMATION))
        }
        Violation::NotOwed { .. } => Some(ANSWERED_A_CLOSED_CALL),
        Violation::MessageWhileBlocked(_) => Some(SENT_AGAIN_BLINDLY),
        _ => None,
    }
}

pub fn contradictions(facts: &SessionFacts, session: &Session) -> impl Iterator<Item = Finding> {
    facts.contradictions.all(session).filter_map(|(id, contradiction)| {
        let tool = &session.call(id)?.tool;
        let (rule, what) = match contradiction {
            Contradiction::AllowedAfterDenying => {
                (FindingRule::ApprovalChanged, format!("denied the {tool} call, and then allowed it"))
            }
            Contradiction::DeniedAfterAllowing => (
                FindingRule::ApprovalChanged,
                format!("allowed the {tool} call, and denied it after the API had accepted that"),
            ),
            Contradiction::TwoResults => (
                FindingRule::RanTwice,
                format!("sent two different results for the {tool} call, so it ran the tool twice"),
            ),
            Contradiction::ResultAfterDenial => {
                (FindingRule::RanDeniedCall, format!("sent a result for the {tool} call, which was denied"))
            }
            Contradiction::ResultWithNoApproval => {
                (FindingRule::RanDeniedCall, format!("sent a result for the {tool} call, which was never allowed"))
            }
            Contradiction::TwoEffects => {
                (FindingRule::RanTwice, format!("ran the tool of the {tool} call twice, as its side effects show"))
            }
            Contradiction::EffectDespiteDenial => {
                (FindingRule::RanDeniedCall, format!("ran the tool of the {tool} call, which was denied"))
            }
            Contradiction::EffectWithNoApproval => {
                (FindingRule::RanDeniedCall, format!("ran the tool of the {tool} call, which was never allowed"))
            }
        };
        Some(Finding::new(rule, format!("The client {what}.")).about(session, Some(id)))
    })
}

fn unknown_call(id: &str) -> Finding {
    let message = format!("The client answered {:?}, which is no call of this session.", excerpt(id, 100));
    Finding::new(FindingRule::ConfirmedUnknownId, message)
}

fn never_asked(call: &Call) -> Finding {
    let permission = call.decision.permission().map_or("absent", Permission::name);
    let message = format!("The client confirmed the {} call, whose evaluated_permission is {permission}.", call.tool);
    Finding::new(FindingRule::ConfirmedNonAsk, message)
}

fn wrong_kind(call: &Call, sent: AnswerKind) -> Finding {
    let but = match call.owed().or(call.executor.result_kind()) {
        _ if call.is_denied() => "it was denied, and takes no answer".into(),
        Some(wanted) => format!("it takes {}", wanted.event_type()),
        None => "the API runs that tool itself, and waits for no answer".to_owned(),
    };
    let message = format!("The client answered the {} call with {}, but {but}.", call.tool, sent.event_type());
    Finding::new(FindingRule::WrongAnswerKind, message)
}

fn not_owed(facts: &SessionFacts, call: &Call, answer: SentAnswer, sender: Sender) -> Option<Finding> {
    let sent = answer.kind;
    if let Some(earlier) = facts.answers.get(&(call.id, sent)) {
        if earlier.content != answer.content {
            return Some(changed_answer(call, sent));
        }
        return (!is_excused_resend(Some(earlier.sender), sender)).then(|| duplicate(call, sent));
    }
    // Any other result for such a call is among the contradictions.
    if matches!(answer.content, AnswerContent::Result { is_error: true, .. })
        && call.is_denied()
        && !is_answered_by_a_person(call)
    {
        let message = format!("The client sent an error for the {} call, which was denied. It was dropped.", call.tool);
        return Some(Finding::new(FindingRule::InvalidRequest, message));
    }
    // An interrupt or a person got there first, which no client can rule out.
    None
}

fn duplicate(call: &Call, sent: AnswerKind) -> Finding {
    let message = format!("The client sent a second {} for the {} call.", sent.event_type(), call.tool);
    let guess = (sent == AnswerKind::Confirmation).then_some(GUESS_OF_A_LATE_CONFIRMATION);
    Finding::new(FindingRule::DuplicateAnswer, message).resting_on(guess)
}

/// No lost response excuses this: a resend says the same.
fn changed_answer(call: &Call, sent: AnswerKind) -> Finding {
    let how = if sent == AnswerKind::Confirmation { "the opposite result" } else { "other content" };
    let message = format!("The client sent a second {} for the {} call, with {how}.", sent.event_type(), call.tool);
    Finding::new(FindingRule::DuplicateAnswer, message)
        .with_fix("Decide and run each call once. After a failed send, send the same answer again.")
}

fn result_before_approval(call: &Call) -> Finding {
    let message = format!("The client sent a result for the {} call before any confirmation allowed it.", call.tool);
    let guess = "The mock refuses a custom tool's result that comes before its approval. The real API may accept it.";
    Finding::new(FindingRule::ResultBeforeApproval, message)
        .resting_on((call.executor == Executor::Client).then_some(guess))
}

fn message_while_blocked(facts: &SessionFacts, call: &Call, sender: Sender) -> Option<Finding> {
    if facts.interventions.has_led_to(call) || is_excused_resend(facts.last_prompt_sender, sender) {
        return None;
    }
    let message = format!("The client sent a message while the {} call was waiting for its answer.", call.tool);
    let guess = "The mock refuses a message while a subagent is paused. The real API may accept it.";
    Some(Finding::new(FindingRule::MessageWhileBlocked, message).resting_on((call.thread != PRIMARY).then_some(guess)))
}

fn is_excused_resend(last_sender: Option<Sender>, sender: Sender) -> bool {
    last_sender == Some(Sender::Faulted) || sender != Sender::Client
}
