//! What passes a case, what is excused, and what fails.

use std::time::Duration;

use super::ClientExit::{Code, FailedAssertion, Raised, Returned, TimedOut};
use super::built_in::built_in_fixtures;
use super::{Case, ClientExit, Evidence, Group, Mark, Reply, RunResult, Trace, TracedRequest};
use super::{names, select};
use crate::contract::FindingRule::{self, DuplicateAnswer, MissedOutputs, UnansweredCall};
use crate::contract::{Finding, Findings, Finish, Report, Standard};

/// `ending` is the one that the client was shown, and `replies` are those to one request and its retries.
fn judge(
    case: &Case,
    exit: ClientExit,
    ending: Option<&str>,
    rule: Option<FindingRule>,
    replies: &[Reply],
) -> RunResult {
    let mut findings = Findings::default();
    rule.into_iter().for_each(|rule| findings.add(Finding::new(rule, "A mistake")));
    let request = |reply: &Reply| {
        let (route, target) = ("POST /a".into(), "/a".into());
        Mark::Request(TracedRequest {
            route,
            target,
            sends: Vec::new(),
            is_stream: false,
            is_faulted: true,
            reply: *reply,
        })
    };
    let evidence = Evidence {
        exit,
        finish: ending.map(|reason| Finish { turns: 1, reason: reason.into() }),
        report: Report::new(findings, Standard::default()),
        trace: Trace { marks: replies.iter().map(request).collect() },
        has_acknowledged_webhook: false,
        longest_silence: Duration::ZERO,
    };
    RunResult::judge(case, evidence)
}

#[test]
fn a_client_must_end_in_time_after_it_was_shown_an_ending_and_with_success_unless_that_was_bad() {
    let late = TimedOut(Duration::from_secs(2));
    for (exit, ending, rule, failure) in [
        (Code(0), Some("end_turn"), None, None),
        (Returned, Some("end_turn"), Some(MissedOutputs), None),
        (Code(3), Some("refusal"), None, None),
        (Raised, Some("refusal"), None, None),
        (FailedAssertion, Some("refusal"), None, Some("failed an assertion")),
        (Code(3), Some("refusal"), Some(DuplicateAnswer), Some("duplicate_answer: finished with an error finding")),
        (Code(3), Some("end_turn"), None, Some("exited with 3")),
        (Code(3), None, None, Some("exited with 3")),
        (Code(0), None, None, Some("exited without being shown the end of a turn")),
        (late, None, Some(UnansweredCall), Some("unanswered_call: still running after 2 s")),
        (
            late,
            Some("refusal"),
            None,
            Some("still running after 2 s, although it was shown that the turn ended with refusal"),
        ),
    ] {
        let result = judge(&Case::default(), exit, ending, rule, &[]);
        assert_eq!(result.is_failure().then(|| result.summary()).as_deref(), failure);
    }
}

#[test]
fn a_case_can_forbid_a_warning() {
    let case = Case { forbids: vec![MissedOutputs], ..Case::default() };
    assert!(judge(&case, Code(0), Some("end_turn"), Some(MissedOutputs), &[]).is_failure());
}

#[test]
fn only_a_reported_error_that_outlasted_the_retries_is_excused() {
    const BUSY: Reply = Reply::Injected(529);
    for (exit, rule, replies, is_excused) in [
        (Code(1), Some(UnansweredCall), &[BUSY, Reply::Lost, BUSY][..], true),
        (Raised, None, &[Reply::Injected(401)], true),
        (Code(1), None, &[BUSY, BUSY], false),
        (Code(1), None, &[BUSY, BUSY, BUSY, Reply::Status(200)], false),
        (Code(1), None, &[BUSY, BUSY, Reply::Status(200), BUSY], false),
        (Code(0), None, &[BUSY, BUSY, BUSY], false),
        (FailedAssertion, None, &[BUSY, BUSY, BUSY], false),
        (Code(1), Some(DuplicateAnswer), &[BUSY, BUSY, BUSY], false),
    ] {
        assert_eq!(
            !judge(&Case::default(), exit, None, rule, replies).is_failure(),
            is_excused,
            "{exit:?} {replies:?}"
        );
    }
}

#[test]
fn every_built_in_case_loads_and_a_group_is_run_only_when_asked_for() {
    assert_eq!(built_in_fixtures().unwrap().agents.len(), 3);
    let all = select(&[], &Group::ALL).unwrap();
    assert_eq!(all.len(), names().count());
    assert!(Group::ALL.iter().all(|group| all.iter().any(|case| case.group == Some(*group))));
    assert!(select(&[], &[]).unwrap().iter().all(|case| case.group.is_none() && case.turns() == 1));
}
