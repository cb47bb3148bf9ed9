//! One cause of failure, told in the order in which it happened.

use super::cause::FailureCause;
use super::injection::Injection;
use super::plan::Plan;
use crate::findings::{Palette, RequestOutcome, Trace, TraceEntry, TracedRequest, paint};
use crate::harness::cases::{Case, RunResult};
use crate::wire::text::{clip, counted, one_line};

const SHOWN_REQUESTS: usize = 6;
const SHOWN_FINDINGS: usize = 3;
const SHOWN_OUTPUT_LINES: usize = 3;

#[derive(Debug, Clone)]
pub struct FailureReport {
    /// It is safe as the name of a file.
    pub name: String,
    pub is_failure: bool,
    pub symptom: String,
    /// It replays the run.
    case: Case,
    /// Each with its label.
    lines: Vec<(&'static str, String)>,
}

impl FailureReport {
    /// `alike` is how many other runs had the same cause.
    pub(super) fn new(plan: &Plan, cause: &FailureCause, result: &RunResult, alike: usize) -> Self {
        let case = plan.case();
        let symptom = result.report.result.symptom().to_owned();
        let mut lines = vec![("case", format!("{}: {}", plan.base.name, plan.base.about))];
        lines.extend(plan.injections.iter().map(|injection| ("fault", injection.sentence())));
        lines.extend(what_came_next(plan, &result.trace).into_iter().map(|request| ("then", request)));
        lines.push(("result", symptom.clone()));
        let findings = result.report.findings.iter().take(SHOWN_FINDINGS);
        lines.extend(findings.map(|finding| ("found", format!("{}: {}", finding.rule.name(), finding.message))));
        lines.extend(result.last_output(SHOWN_OUTPUT_LINES).into_iter().map(|line| ("output", line)));
        lines.extend(fixes(&case, cause, result).into_iter().map(|fix| ("fix", fix)));
        if alike > 0 {
            lines.push(("alike", counted(alike, "more run")));
        }
        Self { name: plan.name(), is_failure: !result.report.ok, symptom, case, lines }
    }

    /// `replay` is how to run the saved case again.
    pub fn text(&self, replay: Option<&str>, palette: Palette) -> String {
        let heading = if self.is_failure { paint(palette.error, "failure") } else { paint(palette.warning, "excused") };
        let mut text = format!("{heading}: {}\n", paint(palette.emphasis, &self.name));
        let lines = self.lines.iter().map(|(label, line)| (*label, line.as_str()));
        let mut last_label = "";
        for (label, line) in lines.chain(replay.map(|replay| ("replay", replay))) {
            let shown = if label == last_label { "" } else { label };
            text += &format!("  {shown:6}  {}\n", one_line(line));
            last_label = label;
        }
        text
    }

    pub fn file_name(&self) -> String {
        format!("{}.yaml", self.name)
    }

    /// A case file.
    pub fn yaml(&self) -> String {
        serde_saphyr::to_string(&self.case).expect("plain JSON values have a form in YAML")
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

/// The case's own advice. An error's is added where the client sent something wrong, or there is no other.
fn fixes(case: &Case, cause: &FailureCause, result: &RunResult) -> Vec<String> {
    let mut fixes: Vec<String> = case.fix.iter().map(|fix| clip(fix, 1000).into()).collect();
    let mut errors = result.report.findings.iter().filter(|finding| finding.is_error());
    let telling = errors.find(|finding| fixes.is_empty() || cause.is_shown_by(finding.rule));
    fixes.extend(telling.map(|finding| finding.fix.into()));
    fixes
}
