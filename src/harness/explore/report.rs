//! One cause of failure, told in the order in which it happened.

use super::injection::Injection;
use super::plan::Plan;
use crate::findings::{Palette, Report, RequestOutcome, TestResult, Trace, TraceEntry, TracedRequest, paint};
use crate::harness::cases::{Case, RunResult};
use crate::wire::redact::text_for_a_person;
use crate::wire::text::{counted, one_line};

const SHOWN_REQUESTS: usize = 6;
const SHOWN_FINDINGS: usize = 3;
const SHOWN_OUTPUT_LINES: usize = 3;

#[derive(Debug, Clone)]
pub struct FailureReport {
    /// It is safe as the name of a file.
    pub name: String,
    pub result: TestResult,
    pub symptom: String,
    heading: &'static str,
    /// It replays the run.
    case: Case,
    /// Each with its label.
    lines: Vec<(&'static str, String)>,
}

impl FailureReport {
    /// `alike` is how many other runs had the same cause.
    pub(super) fn new(plan: &Plan, result: &RunResult, alike: usize) -> Self {
        let Report { findings, reason, diagnosis, .. } = &result.report;
        let mut lines = vec![("case", format!("{}: {}", plan.base.name, plan.base.about))];
        lines.extend(plan.injections.iter().map(|injection| ("fault", injection.sentence())));
        lines.extend(what_came_next(plan, &result.trace).into_iter().map(|request| ("then", request)));
        lines.push(("result", reason.clone()));
        let findings = findings.iter().take(SHOWN_FINDINGS);
        lines.extend(findings.map(|finding| ("found", format!("{}: {}", finding.rule.name(), finding.message))));
        lines.extend(result.last_output(SHOWN_OUTPUT_LINES).into_iter().map(|line| ("output", line)));
        let guess = diagnosis.and_then(|diagnosis| diagnosis.guess);
        lines.extend(guess.map(|guess| ("guess", format!("This failure rests on a guess. {guess}"))));
        lines.extend(diagnosis.map(|diagnosis| ("fix", diagnosis.fix.into())));
        lines.extend(diagnosis.and(plan.base.fix.clone()).map(|advice| ("advice", advice)));
        if alike > 0 {
            lines.push(("alike", counted(alike, "more run")));
        }
        let heading = match result.report.result {
            TestResult::Failed => "failure",
            TestResult::NotTested => "not tested",
            TestResult::Passed => "excused",
        };
        Self {
            name: plan.name(),
            result: result.report.result,
            symptom: reason.clone(),
            heading,
            case: plan.case(),
            lines,
        }
    }

    /// For a run that passed when it was replayed. It may have to fail all the same.
    pub(super) fn failed_once(plan: &Plan, result: &RunResult, alike: usize, must_fail: bool) -> Self {
        let verdict = if must_fail { TestResult::Failed } else { TestResult::Passed };
        Self { result: verdict, heading: "failed once, and passed when replayed", ..Self::new(plan, result, alike) }
    }

    pub fn is_failure(&self) -> bool {
        self.result == TestResult::Failed
    }

    /// `replay` is how to run the saved case again.
    pub fn text(&self, replay: Option<&str>, palette: Palette) -> String {
        let heading = paint(if self.is_failure() { palette.error } else { palette.warning }, self.heading);
        let mut text = format!("{heading}: {}\n", paint(palette.emphasis, &self.name));
        let lines = self.lines.iter().map(|(label, line)| (*label, line.as_str()));
        let mut last_label = "";
        for (label, line) in lines.chain(replay.map(|replay| ("replay", replay))) {
            let shown = if label == last_label { "" } else { label };
            text += &format!("  {shown:6}  {}\n", one_line(&text_for_a_person(line)));
            last_label = label;
        }
        text
    }

    pub fn file_name(&self) -> String {
        format!("{}.yaml", self.name)
    }

    /// A case file.
    pub fn yaml(&self) -> String {
        self.case.to_yaml()
    }
}

/// The client's requests after the last fault, each sort once.
fn what_came_next(plan: &Plan, trace: &Trace) -> Vec<String> {
    let has_a_fault = plan.injections.iter().any(|injection| matches!(injection, Injection::Fault(..)));
    let last_fault = trace.entries.iter().rposition(TraceEntry::is_faulted).filter(|_| has_a_fault);
    let later = &trace.entries[last_fault.map_or(0, |index| index + 1)..];
    let mut requests: Vec<String> = Vec::new();
    for request in later.iter().filter_map(TraceEntry::request).map(describe) {
        if requests.len() < SHOWN_REQUESTS && !requests.contains(&request) {
            requests.push(request);
        }
    }
    if requests.is_empty() {
        requests.push(format!(
            "The client made no {}request.",
            if later.len() < trace.entries.len() { "further " } else { "" }
        ));
    }
    requests
}

fn describe(request: &TracedRequest) -> String {
    let types: Vec<&str> = request.sends.iter().map(|event_type| event_type.name()).collect();
    let sends = if types.is_empty() { String::new() } else { format!(" with {}", types.join(" and ")) };
    let outcome = match request.outcome {
        RequestOutcome::Status(200..300) | RequestOutcome::NotYet => String::new(),
        RequestOutcome::Status(status) | RequestOutcome::Injected(status) => format!(", which got {status}"),
        RequestOutcome::Lost => ", whose response was lost".into(),
    };
    format!("{}{sends}{outcome}", request.route)
}
