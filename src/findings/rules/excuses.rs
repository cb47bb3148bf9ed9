//! Which of a session's omissions an outage, or a limit of the mock, explains. It explains nothing else.

use std::collections::HashSet;

use super::cause::Circumstances;
use crate::engine::Session;
use crate::findings::client::SessionFacts;
use crate::findings::finding::{AfterGivingUp, Finding};
use crate::findings::rule::{FindingKind, FindingRule};
use crate::wire::id::Id;

const AFTER_A_LIMIT: &str =
    "A limit of the mock cut this session short, so the client may be right. See not_emulated, and run the test again.";

/// Only the judge knows whether the client then gave up, so this only marks them.
pub fn mark_for_an_outage(
    findings: &mut [Finding],
    facts: &SessionFacts,
    session: &Session,
    circumstances: &Circumstances,
) {
    let Some(outage) = circumstances.failure.filter(|failure| failure.is_an_outage()) else { return };
    if facts
        .interruptions
        .iter()
        .any(|interruption| interruption.at < outage.began_at && !circumstances.may_interrupt(interruption))
    {
        return;
    }
    let is_elsewhere = outage.session.is_some_and(|id| id != session.record.id);
    let passed_over = calls_passed_over(facts, session);
    for omission in findings.iter_mut().filter(|finding| finding.kind == FindingKind::Omission) {
        let is_unrelated = is_elsewhere || omission.event_id.is_some_and(|id| passed_over.contains(&id));
        omission.after_giving_up = if is_unrelated { AfterGivingUp::NotChecked } else { AfterGivingUp::Excused };
    }
}

/// The service might have taken a request that the mock refused.
pub fn excuse_for_a_limit(
    findings: &mut Vec<Finding>,
    facts: &SessionFacts,
    session: &Session,
    circumstances: &Circumstances,
) {
    let refusal = facts.refusal_by_the_mock();
    if refusal.is_some() || circumstances.has_run_out_of_room {
        for unchecked in findings.iter_mut().filter(|finding| finding.kind == FindingKind::NotChecked) {
            unchecked.fix = AFTER_A_LIMIT;
        }
    }
    let Some(refusal) = refusal else { return };
    let passed_over = calls_passed_over(facts, session);
    let is_explained = |finding: &mut Finding| {
        finding.kind == FindingKind::Omission && finding.event_id.is_none_or(|id| !passed_over.contains(&id))
    };
    if findings.extract_if(.., is_explained).count() > 0 {
        let message = format!("The mock kept the client from finishing the session. Its last request {refusal}");
        findings.push(Finding::new(FindingRule::NotEmulated, message).about(session, None));
    }
}

/// Those ahead of the first whose answer failed. The ones behind it are calls that the client never got to.
fn calls_passed_over(facts: &SessionFacts, session: &Session) -> HashSet<Id> {
    if facts.failed_answers.is_empty() {
        return HashSet::new();
    }
    session.calls().map(|call| call.id).take_while(|id| !facts.failed_answers.contains_key(id)).collect()
}
