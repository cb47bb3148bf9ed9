//! What passes a case, what is excused, and what fails.

use std::time::Duration;

use super::built_in::built_in_fixtures;
use super::{Case, Group, RunResult, names, select};
use crate::findings::ClientExit::{Code, FailedAssertion, Raised, Returned, TimedOut};
use crate::findings::FindingRule::{DuplicateAnswer, MissedOutputs, UnansweredCall, UnexpectedAnswer, UnfiredFault};
use crate::findings::{
    AfterGivingUp, ArrivedRequest, CaseEvidence, ClientAction, ClientExit, ClientRecord, Exchange, ExchangeKind,
    FailPolicy, Finding, FindingKind, FindingRule, Findings, Finish, KeptBody, RequestOutcome, TestResult, Trace,
    judge,
};
use crate::wire::fault::RequestFault;
use crate::wire::id::{Id, Prefix};
use crate::wire::limits::TRACE_ENTRIES;
use crate::wire::redact::Redaction;
use crate::wire::time::Timestamp;

/// `ending` is the one that the client was shown, and `outcomes` are those of one request and its retries.
fn judge_run(
    case: &Case,
    exit: ClientExit,
    ending: Option<&str>,
    finding: Option<Finding>,
    outcomes: &[RequestOutcome],
) -> RunResult {
    let mut findings = Findings::default();
    findings.extend(finding);
    judge_findings(case, exit, ending, findings, outcomes)
}

fn judge_findings(
    case: &Case,
    exit: ClientExit,
    ending: Option<&str>,
    findings: Findings,
    outcomes: &[RequestOutcome],
) -> RunResult {
    let mut client = ClientRecord::default();
    for outcome in [RequestOutcome::Status(200)].iter().chain(outcomes) {
        let fault = match *outcome {
            RequestOutcome::Injected(status) => Some(RequestFault { status: Some(status), ..RequestFault::default() }),
            RequestOutcome::Lost => Some(RequestFault { loses_response: true, ..RequestFault::default() }),
            RequestOutcome::NotYet | RequestOutcome::Status(_) => None,
        };
        let (id, route, fault) = (Id::derived(Prefix::new("req"), b""), Some("POST /a"), fault.as_ref());
        let request = ArrivedRequest { id, route, target: "/a", session: None, body: b"", is_stream: false, fault };
        client.observe(Timestamp(0), ClientAction::Requested(request));
    }
    let finish = ending.map(|reason| Finish { turns: 1, reason: reason.into() });
    let evidence = CaseEvidence {
        requirements: case.requirements(),
        exit,
        finish,
        facts: &client.facts,
        other_key: None,
        is_a_service: false,
    };
    let report =
        judge(findings, Some(&evidence), &FailPolicy { forbidden: case.forbids.clone(), ..FailPolicy::default() });
    RunResult {
        exit,
        report,
        trace: Trace::default(),
        reached: client.facts.reached,
        asks: Default::default(),
        longest_silence: Duration::ZERO,
        output: String::new(),
        has_had_company: false,
    }
}

fn of_rule(rule: FindingRule) -> Finding {
    Finding::new(rule, "A finding")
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
        (Code(0), Some("new_reason"), None, None),
        (
            Raised,
            Some("new_reason"),
            None,
            Some("raised an error at the stop reason new_reason, which it does not know"),
        ),
        (Code(139), Some("refusal"), None, Some("exited with 139")),
        (Code(0), None, None, Some("exited without being shown the end of a turn")),
        (late, None, Some(UnansweredCall), Some("unanswered_call: still running after 2 s")),
        (
            late,
            Some("refusal"),
            None,
            Some("still running after 2 s, although it was shown that the turn ended with refusal"),
        ),
    ] {
        let result = judge_run(&Case::default(), exit, ending, rule.map(of_rule), &[]);
        assert_eq!((!result.report.ok).then(|| result.summary()).as_deref(), failure);
    }
}

#[test]
fn a_case_can_forbid_a_warning() {
    let case = Case { forbids: vec![MissedOutputs], ..Case::default() };
    assert!(!judge_run(&case, Code(0), Some("end_turn"), Some(of_rule(MissedOutputs)), &[]).report.ok);
}

#[test]
fn only_a_reported_error_that_outlasted_the_retries_is_excused() {
    const BUSY: RequestOutcome = RequestOutcome::Injected(529);
    for (exit, rule, outcomes, is_excused) in [
        (Code(1), None, &[BUSY, RequestOutcome::Lost, BUSY][..], true),
        (Code(139), None, &[BUSY, BUSY, BUSY], false),
        (Raised, None, &[RequestOutcome::Injected(401)], true),
        (Code(1), None, &[BUSY, BUSY], false),
        (Code(1), None, &[BUSY, BUSY, BUSY, RequestOutcome::Status(200)], false),
        (Code(1), None, &[BUSY, BUSY, RequestOutcome::Status(200), BUSY], false),
        (Code(0), None, &[BUSY, BUSY, BUSY], false),
        (FailedAssertion, None, &[BUSY, BUSY, BUSY], false),
        (Code(1), Some(DuplicateAnswer), &[BUSY, BUSY, BUSY], false),
    ] {
        assert_eq!(
            judge_run(&Case::default(), exit, None, rule.map(of_rule), outcomes).report.ok,
            is_excused,
            "{exit:?} {outcomes:?}"
        );
    }
}

#[test]
fn every_built_in_case_loads_and_a_group_is_run_only_when_asked_for() {
    assert_eq!(built_in_fixtures().unwrap().agents.len(), 6);
    let all = select(&[], &Group::ALL).unwrap();
    assert_eq!(all.len(), names().count());
    assert!(Group::ALL.iter().all(|group| all.iter().any(|case| case.group == Some(*group))));
    assert!(select(&[], &[]).unwrap().iter().all(|case| case.group.is_none() && case.turns() == 1));
}

#[test]
fn giving_up_excuses_only_what_the_outage_explains() {
    let unanswered = |after_giving_up| Finding { after_giving_up, ..of_rule(UnansweredCall) };
    let never_reached = of_rule(UnexpectedAnswer).of_kind(FindingKind::NotChecked);
    for (finding, of_a_named_case, of_a_default_case) in [
        (unanswered(AfterGivingUp::Excused), TestResult::Passed, TestResult::Passed),
        (unanswered(AfterGivingUp::NotChecked), TestResult::Failed, TestResult::NotTested),
        (unanswered(AfterGivingUp::Stands), TestResult::Failed, TestResult::Failed),
        (never_reached, TestResult::Failed, TestResult::NotTested),
        (of_rule(UnexpectedAnswer), TestResult::Failed, TestResult::Failed),
    ] {
        let results = [false, true].map(|is_optional| {
            let case = Case { is_optional, ..Case::default() };
            judge_run(&case, Code(1), None, Some(finding.clone()), &[RequestOutcome::Injected(401)]).report.result
        });
        assert_eq!(results, [of_a_named_case, of_a_default_case], "{finding:?}");
    }
}

#[test]
fn a_case_that_did_not_play_is_never_a_pass_and_does_not_hide_a_failure() {
    for (is_optional, exit, result) in [
        (true, Code(0), TestResult::NotTested),
        (false, Code(0), TestResult::Failed),
        (true, Code(1), TestResult::Failed),
    ] {
        let case = Case { is_optional, ..Case::default() };
        assert_eq!(judge_run(&case, exit, Some("end_turn"), Some(of_rule(UnfiredFault)), &[]).report.result, result);
    }
}

#[test]
fn a_result_does_not_depend_on_what_the_bounded_logs_keep() {
    let mut client = ClientRecord::default();
    client.start_run(0);
    let id = Id::derived(Prefix::new("req"), b"");
    let acknowledgement = Exchange {
        id,
        began_at: Timestamp(0),
        at: Timestamp(0),
        kind: ExchangeKind::Webhook,
        method: reqwest::Method::POST,
        target: "http://127.0.0.1/".into(),
        status: Some(200),
        body: KeptBody::of(b"{}", Redaction::SecretFields),
        error: None,
        fault: None,
    };
    let outage = RequestFault { status: Some(529), ..RequestFault::default() };
    for fault in std::iter::repeat_n(None, TRACE_ENTRIES).chain([Some(&outage); 3]) {
        let request = ArrivedRequest {
            id,
            route: Some("GET /a"),
            target: "/a",
            session: None,
            body: b"",
            is_stream: false,
            fault,
        };
        client.observe(Timestamp(0), ClientAction::Requested(request));
    }
    let passes = |client: &ClientRecord, exit| {
        let requirements = Case { group: Some(Group::Webhooks), ..Case::default() }.requirements();
        let finish = Some(Finish { turns: 1, reason: "end_turn".into() });
        let evidence =
            CaseEvidence { requirements, exit, finish, facts: &client.facts, other_key: None, is_a_service: false };
        judge(Findings::default(), Some(&evidence), &FailPolicy::default()).ok
    };
    assert!(passes(&client, Code(1)) && !passes(&client, Code(0)));
    client.observe(Timestamp(0), ClientAction::Completed { exchange: acknowledgement, has_room: false });
    assert!(client.log.after(0).is_empty() && passes(&client, Code(0)));
}

#[test]
fn a_mistake_that_was_only_counted_is_not_excused() {
    let mut findings = Findings::default();
    findings.count(&of_rule(DuplicateAnswer));
    let result = judge_findings(&Case::default(), Code(1), None, findings, &[RequestOutcome::Injected(401)]);
    assert!(result.report.findings.is_empty() && !result.report.ok);
}
