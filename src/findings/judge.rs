//! The one function that decides whether a client passes: for `run`, `contract`, `explore` and the test helpers.

use std::time::Duration;

use super::client::{ClientFacts, Finish};
use super::collection::Findings;
use super::report::{Excuse, Report, TestResult};
use super::rule::{FindingKind, FindingRule, Severity};
use crate::wire::text::{counted, one_line};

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

/// Reads `AGENTS_MOCK_STRICT`. The helpers pass the variable on as it is, so that it means the same everywhere.
pub fn parse_strict(text: &str) -> bool {
    !["", "0", "f", "false", "n", "no", "off"].contains(&text.to_lowercase().as_str())
}

/// A run of a client under a case. The mock knows what was asked of that client, and how it ended.
pub struct CaseEvidence<'a> {
    pub requirements: CaseRequirements,
    pub exit: ClientExit,
    /// `None` if the client was shown the end of no session's last turn.
    pub finish: Option<Finish>,
    pub facts: &'a ClientFacts,
}

#[derive(Debug, Clone, Copy)]
pub struct CaseRequirements {
    pub turns: usize,
    pub must_interrupt: bool,
    pub must_acknowledge_a_webhook: bool,
    /// False if `explore` has stalled the stream of a client that was told of no timeout.
    pub must_notice_a_stall: bool,
    /// False for the mock's own cases, of which a correct client need not meet every part: one that polls has no stream.
    pub must_play_in_full: bool,
}

/// How the client's run ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ClientExit {
    /// A command's.
    Code(u8),
    /// These three are a function's.
    Returned,
    Raised,
    FailedAssertion,
    TimedOut(Duration),
    /// It was ended early, having made no progress for this long.
    LookedHung(Duration),
    /// By this signal to the mock.
    Interrupted(i32),
}

impl ClientExit {
    pub fn is_hang(self) -> bool {
        matches!(self, Self::TimedOut(_) | Self::LookedHung(_))
    }

    pub fn claims_success(self) -> bool {
        matches!(self, Self::Code(0) | Self::Returned)
    }

    fn reports_failure(self) -> bool {
        matches!(self, Self::Code(1..) | Self::Raised)
    }

    fn describe(self) -> String {
        match self {
            Self::Code(0) => "exited".into(),
            Self::Code(code) => format!("exited with {code}"),
            Self::Returned => "returned".into(),
            Self::Raised => "raised an error".into(),
            Self::FailedAssertion => "failed an assertion".into(),
            Self::TimedOut(timeout) => format!("still running after {} s", timeout.as_secs_f64()),
            Self::LookedHung(_) => "looked hung".into(),
            Self::Interrupted(_) => "interrupted".into(),
        }
    }
}

/// It goes by the counts of the findings, which are complete also when the list is not.
pub fn judge(findings: Findings, case: Option<&CaseEvidence>, policy: &FailPolicy) -> Report {
    let must_play_in_full = case.is_none_or(|case| case.requirements.must_play_in_full);
    let counts_here = |rule: FindingRule, kind: FindingKind| {
        let is_unplayed_part = kind == FindingKind::NotChecked && rule.severity() == Severity::Warning;
        !policy.allowed.contains(&rule) && (must_play_in_full || !is_unplayed_part)
    };
    let Findings { kept: mut findings, mut counts, .. } = findings;
    findings.retain(|finding| counts_here(finding.rule, finding.kind));
    findings.sort_by_key(|finding| !finding.is_error());
    counts.retain(|(rule, kind), _| counts_here(*rule, *kind));

    let failing_finding = if counts.keys().any(|(rule, _)| rule.severity() == Severity::Error) {
        Some("finished with an error finding")
    } else {
        let fails = counts.keys().any(|(rule, _)| policy.is_strict || policy.forbidden.contains(rule));
        fails.then_some("finished with a finding")
    };
    let has_made_a_mistake = counts.keys().any(|(_, kind)| *kind == FindingKind::Mistake);
    let result = match case.and_then(unmet_requirement).or(failing_finding.map(String::from)) {
        None => TestResult::Passed,
        Some(symptom) => match case.filter(|_| !has_made_a_mistake).and_then(excuse) {
            Some(excuse) => TestResult::Excused { excuse, symptom: describe_excused(excuse, &symptom) },
            None => TestResult::Failed { symptom },
        },
    };
    let ok = match result {
        TestResult::Passed => true,
        TestResult::Excused { .. } => !policy.is_strict,
        TestResult::Failed { .. } => false,
    };
    let omitted = counts.values().sum::<usize>() - findings.len();
    Report { ok, findings, omitted: (omitted > 0).then_some(omitted), result, is_strict: policy.is_strict }
}

/// In words. `None` if the client did all that the case asks.
fn unmet_requirement(CaseEvidence { requirements, exit, finish, facts }: &CaseEvidence) -> Option<String> {
    let how = exit.describe();
    let Some(finish) = finish else {
        return Some(if exit.claims_success() { format!("{how} without being shown the end of a turn") } else { how });
    };
    if exit.is_hang() {
        return Some(format!("{how}, although it was shown that the turn ended with {}", one_line(&finish.reason)));
    }
    let ended_badly = finish.reason != "end_turn";
    let is_fitting_exit = exit.claims_success() || (ended_badly && exit.reports_failure());
    if !is_fitting_exit {
        return Some(how);
    }
    if !ended_badly && finish.turns < requirements.turns {
        return Some(format!("{how} after {} of {}", finish.turns, counted(requirements.turns, "turn")));
    }
    if requirements.must_interrupt && !facts.has_interrupted {
        return Some("finished without interrupting".into());
    }
    let lacks_a_webhook = requirements.must_acknowledge_a_webhook && !facts.has_acknowledged_webhook;
    lacks_a_webhook.then(|| "finished without acknowledging a webhook".into())
}

fn excuse(CaseEvidence { requirements, exit, finish, facts }: &CaseEvidence) -> Option<Excuse> {
    if exit.reports_failure() && facts.is_in_an_outage() {
        return Some(Excuse::GaveUp);
    }
    let is_waiting = exit.is_hang() && finish.is_none() && facts.is_on_a_stalled_stream;
    (is_waiting && !requirements.must_notice_a_stall).then_some(Excuse::KeptWaiting)
}

fn describe_excused(excuse: Excuse, symptom: &str) -> String {
    match excuse {
        Excuse::GaveUp => "gave up after an error that outlasted the SDKs' retries".into(),
        Excuse::KeptWaiting => format!("{symptom}, on the silent stream; its timeout may be longer"),
    }
}
