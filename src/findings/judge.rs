//! The one function that decides whether a client passes: for every command, and for the test helpers.

use super::case::CaseEvidence;
use super::collection::Findings;
use super::diagnosis::{CRASHED, Certainty, Diagnosis};
use super::finding::{AfterGivingUp, Finding};
use super::report::{Excuse, Report, TestResult};
use super::rule::FindingKind::{Mistake, NotChecked, Omission};
use super::rule::{FindingRule, Severity};
use crate::wire::redact::text_for_a_person;

const GAVE_UP: &str = "gave up after an error that outlasted the SDKs' retries";
const CASE_DOES_NOT_FIT: &str = "Run this case with an agent and a client that have what it needs, or leave it out.";
const KEEP_TRYING: &str =
    "Keep trying for longer than the SDKs do. A session waits for ever on an answer that never comes.";

/// Which findings fail a test.
#[derive(Debug, Clone, Default)]
pub struct FailPolicy {
    /// The user's waivers. Findings of these rules are left out.
    pub allowed: Vec<FindingRule>,
    /// The warnings that the case at hand turns into failures.
    pub forbidden: Vec<FindingRule>,
    /// Warnings fail too, and nothing is excused.
    pub is_strict: bool,
}

impl FailPolicy {
    fn fails_on_the_warning(&self, rule: FindingRule) -> bool {
        rule.severity() == Severity::Warning && (self.is_strict || self.forbidden.contains(&rule))
    }
}

/// Reads `AGENTS_MOCK_STRICT`. The helpers pass the variable on as it is, so that it means the same everywhere.
pub fn parse_strict(text: &str) -> bool {
    !["", "0", "f", "false", "n", "no", "off"].contains(&text.to_lowercase().as_str())
}

/// It goes by the counts of the findings, which are complete also when the list is not.
pub fn judge(mut findings: Findings, case: Option<&CaseEvidence>, policy: &FailPolicy) -> Report {
    findings.remove_rules(&policy.allowed);
    if case.is_some_and(|case| !case.requirements.must_finish) {
        findings.remove(|finding| finding.kind == Omission);
    }
    let has_played = !findings.has_error(NotChecked);
    let needs_an_excuse =
        |case: &&CaseEvidence| case.unmet_requirement(has_played).is_some() || findings.has_error(Omission);
    let excuse = case.filter(needs_an_excuse).and_then(CaseEvidence::excuse);
    if excuse == Some(Excuse::GaveUp) {
        excuse_what_the_outage_explains(&mut findings);
    }
    // A client that crashed did not take anything for the end of the turn.
    if case.is_some_and(|case| case.exit.is_failure()) {
        for unexplained in findings.kept.iter_mut().filter(|finding| finding.certainty == Certainty::Unexplained) {
            unexplained.fix = CRASHED.fix;
        }
    }
    let is_the_mocks_case = case.is_some_and(|case| !case.requirements.is_the_users_own);
    for unchecked in findings.kept.iter_mut().filter(|finding| is_the_mocks_case && finding.kind == NotChecked) {
        unchecked.fix = CASE_DOES_NOT_FIT;
    }
    findings.kept.sort_by_key(|finding| (!finding.is_error(), finding.is_error().then_some(finding.kind)));
    // Every report is made here, so no format can forget this.
    findings.redact(text_for_a_person);

    let Decision { result, reason, diagnosis } = decide(&findings, case, excuse, policy);
    // Where the client failed for another cause, they only say how far it did not get.
    if is_the_mocks_case && diagnosis.is_some_and(|diagnosis| diagnosis.fix != CASE_DOES_NOT_FIT) {
        findings.remove(|finding| finding.kind == NotChecked);
    }
    let omitted = findings.counts.values().sum::<usize>() - findings.kept.len();
    Report {
        ok: result != TestResult::Failed,
        excuse: excuse.filter(|excuse| has_held(*excuse, &findings)),
        findings: findings.kept,
        omitted: (omitted > 0).then_some(omitted),
        result,
        reason,
        diagnosis,
        is_strict: policy.is_strict,
    }
}

/// A stall can explain all that is undone. An outage has had its share taken out already.
fn has_held(excuse: Excuse, findings: &Findings) -> bool {
    !findings.has_error(Mistake) && (excuse == Excuse::KeptWaiting || !findings.has_error(Omission))
}

fn excuse_what_the_outage_explains(findings: &mut Findings) {
    let mut affected = findings.remove(|finding| finding.after_giving_up != AfterGivingUp::Stands);
    affected.retain(|finding| finding.after_giving_up == AfterGivingUp::NotChecked && finding.is_error());
    findings.extend(affected.into_iter().map(|finding| finding.of_kind(NotChecked)));
}

struct Decision {
    result: TestResult,
    reason: String,
    diagnosis: Option<Diagnosis>,
}

impl Decision {
    fn failed(reason: impl Into<String>, diagnosis: Option<Diagnosis>) -> Self {
        Self { result: TestResult::Failed, reason: reason.into(), diagnosis }
    }
}

fn decide(findings: &Findings, case: Option<&CaseEvidence>, excuse: Option<Excuse>, policy: &FailPolicy) -> Decision {
    let first = |wanted: &dyn Fn(&Finding) -> bool| findings.iter().find(|found| wanted(found)).map(Finding::diagnosis);
    let first_error = first(&|finding| finding.is_error() && finding.kind != NotChecked);
    let first_omission = first(&|finding| finding.kind == Omission);
    let unmet = case.and_then(|case| case.unmet_requirement(!findings.has_error(NotChecked)));
    let has_made_a_mistake = findings.has_error(Mistake);

    match (unmet, excuse) {
        (Some(unmet), Some(Excuse::KeptWaiting)) if !has_made_a_mistake => {
            let result = if policy.is_strict { TestResult::Failed } else { TestResult::NotTested };
            let reason = format!("{}, on the silent stream; its timeout may be longer", unmet.symptom);
            return Decision { result, reason, diagnosis: first_omission };
        }
        (Some(unmet), None | Some(Excuse::KeptWaiting)) => {
            let is_unfinished = case.is_some_and(|case| case.finish.is_none());
            let diagnosis = first_error.or(first_omission.filter(|_| is_unfinished)).unwrap_or(unmet.diagnosis);
            return Decision::failed(unmet.symptom, Some(diagnosis));
        }
        (None, _) | (Some(_), Some(Excuse::GaveUp)) => {}
    }
    let has_given_up = excuse == Some(Excuse::GaveUp);
    let how = if has_given_up { "gave up" } else { "finished" };
    if has_made_a_mistake || findings.has_error(Omission) {
        return Decision::failed(format!("{how} with an error finding"), first_error);
    }
    if has_given_up && policy.is_strict {
        return Decision::failed(GAVE_UP, Some(KEEP_TRYING.into()));
    }
    let unchecked = findings.iter().find(|finding| finding.kind == NotChecked);
    if findings.has_error(NotChecked) && case.is_none_or(|case| case.requirements.must_play) {
        return Decision::failed(
            format!("{how}, but the case did not play as written"),
            unchecked.map(Finding::diagnosis),
        );
    }
    if findings.counts.keys().any(|(rule, _)| policy.fails_on_the_warning(*rule)) {
        let diagnosis = first(&|finding| policy.fails_on_the_warning(finding.rule));
        return Decision::failed(format!("{how} with a finding"), diagnosis);
    }
    if findings.has_error(NotChecked) {
        let why = unchecked.map_or("", |finding| &finding.message);
        let reason = if has_given_up { format!("{GAVE_UP}. {why}") } else { why.into() };
        return Decision { result: TestResult::NotTested, reason, diagnosis: None };
    }
    Decision {
        result: TestResult::Passed,
        reason: if has_given_up { GAVE_UP.into() } else { String::new() },
        diagnosis: None,
    }
}
