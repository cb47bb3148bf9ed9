//! Whether a client passed a case.

use std::time::Duration;

use super::document::Case;
use super::group::Group;
use super::trace::{Reply, Trace, TracedRequest};
use crate::contract::palette::{Palette, paint};
use crate::contract::report::Report;
use crate::contract::rule::FindingRule;
use crate::contract::tracker::Finish;
use crate::wire::text::{clip, counted, one_line};

const SHOWN_OUTPUT_LINES: usize = 15;
/// A client that gives up leaves these behind, and can do nothing about them.
const LEFT_BY_GIVING_UP: [FindingRule; 2] = [FindingRule::UnansweredCall, FindingRule::UnexpectedAnswer];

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

/// All that is known when a run has ended.
#[derive(Debug)]
pub struct Evidence {
    pub exit: ClientExit,
    /// `None` if the client was shown the end of no session's last turn.
    pub finish: Option<Finish>,
    pub report: Report,
    pub trace: Trace,
    pub has_acknowledged_webhook: bool,
    /// The longest time in which the run made no progress.
    pub longest_silence: Duration,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Passed,
    /// It reported an error that outlasted the SDKs' retries. That fails only in strict mode.
    GaveUp,
    Failed {
        symptom: String,
    },
}

#[derive(Debug)]
pub struct RunResult {
    pub evidence: Evidence,
    pub verdict: Verdict,
    /// The end of what the client printed or raised.
    pub output: String,
}

impl RunResult {
    pub fn judge(case: &Case, evidence: Evidence) -> Self {
        let verdict = match symptom(case, &evidence) {
            None => Verdict::Passed,
            Some(_) if gave_up(&evidence) => Verdict::GaveUp,
            Some(symptom) => Verdict::Failed { symptom },
        };
        Self { evidence, verdict, output: String::new() }
    }

    pub fn is_failure(&self) -> bool {
        match self.verdict {
            Verdict::Passed => false,
            Verdict::GaveUp => self.evidence.report.is_strict(),
            Verdict::Failed { .. } => true,
        }
    }

    /// Empty for a pass.
    pub fn symptom(&self) -> &str {
        match &self.verdict {
            Verdict::Passed => "",
            Verdict::GaveUp => "gave up after an error that outlasted the SDKs' retries",
            Verdict::Failed { symptom } => symptom,
        }
    }

    /// The rules of its findings, and the symptom.
    pub fn summary(&self) -> String {
        let mut rules: Vec<String> = self.evidence.report.findings.iter().map(|finding| finding.rule.name()).collect();
        rules.dedup();
        if self.verdict == Verdict::GaveUp || rules.is_empty() {
            return self.symptom().into();
        }
        if self.verdict == Verdict::Passed {
            return rules.join(", ");
        }
        format!("{}: {}", rules.join(", "), self.symptom())
    }

    pub fn details(&self, case: &Case, palette: Palette) -> String {
        let mut lines = vec![one_line(&case.about)];
        if self.verdict != Verdict::Passed {
            lines.push(format!("  {}: {}", paint(palette.error, "result"), self.symptom()));
            lines.extend(case.group.map(|group| format!("  asked: {}.", group.demand())));
            lines.extend(case.fix.iter().map(|fix| format!("  {}: {}", paint(palette.success, "fix"), one_line(fix))));
        }
        if !self.evidence.report.findings.is_empty() {
            lines.extend([String::new(), self.evidence.report.text(palette).trim_end().into()]);
        }
        if !self.output.is_empty() {
            lines.push("\nThe end of the client's output:".into());
            lines.extend(self.last_output(SHOWN_OUTPUT_LINES).iter().map(|line| format!("  | {line}")));
        }
        lines.join("\n") + "\n"
    }

    pub fn last_output(&self, count: usize) -> Vec<String> {
        let mut lines: Vec<String> =
            self.output.lines().rev().take(count).map(|line| one_line(&clip(line, 300))).collect();
        lines.reverse();
        lines
    }
}

/// `None` if the client passed.
fn symptom(case: &Case, evidence: &Evidence) -> Option<String> {
    let Evidence { exit, finish, .. } = evidence;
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
    if !ended_badly && finish.turns < case.turns() {
        return Some(format!("{how} after {} of {}", finish.turns, counted(case.turns(), "turn")));
    }
    unmet_demand(case, evidence).or_else(|| failing_finding(case, &evidence.report)).map(String::from)
}

fn unmet_demand(case: &Case, evidence: &Evidence) -> Option<&'static str> {
    let is_interrupt = |request: &TracedRequest| {
        request.sends.contains(&"user.interrupt") && (request.succeeded() || request.reply == Reply::Lost)
    };
    match case.group? {
        Group::Interrupts if !evidence.trace.requests().any(is_interrupt) => Some("finished without interrupting"),
        Group::Webhooks if !evidence.has_acknowledged_webhook => Some("finished without acknowledging a webhook"),
        _ => None,
    }
}

fn failing_finding(case: &Case, report: &Report) -> Option<&'static str> {
    if report.findings.iter().any(|finding| finding.is_error()) {
        return Some("finished with an error finding");
    }
    let is_forbidden = report.findings.iter().any(|finding| case.forbids.contains(&finding.rule));
    (is_forbidden || !report.ok).then_some("finished with a finding")
}

fn gave_up(Evidence { exit, report, trace, .. }: &Evidence) -> bool {
    let mut errors = report.findings.iter().filter(|finding| finding.is_error());
    exit.reports_failure()
        && trace.has_outlasting_error()
        && errors.all(|finding| LEFT_BY_GIVING_UP.contains(&finding.rule))
}
