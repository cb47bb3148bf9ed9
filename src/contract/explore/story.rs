//! One cause of failure, told in the order in which it happened.

use super::cause::{Cause, Reaction};
use super::disturbance::Disturbance;
use super::plan::Plan;
use crate::contract::cases::{Case, Mark, Reply, RunResult, Trace, TracedRequest};
use crate::contract::palette::{Palette, paint};
use crate::wire::text::{clip, counted, one_line};

const SHOWN_REQUESTS: usize = 6;
const SHOWN_FINDINGS: usize = 3;
const SHOWN_OUTPUT_LINES: usize = 3;

#[derive(Debug, Clone)]
pub struct Story {
    /// It is safe as the name of a file.
    pub name: String,
    pub is_failure: bool,
    pub symptom: String,
    /// It replays the run.
    case: Case,
    /// Each with its label.
    lines: Vec<(&'static str, String)>,
}

impl Story {
    /// `alike` is how many other runs had the same cause.
    pub(super) fn new(plan: &Plan, cause: &Cause, result: &RunResult, alike: usize) -> Self {
        let case = plan.case();
        let symptom = match cause.reaction {
            Reaction::KeptWaiting => format!("{}, on the silent stream; its timeout may be longer", result.symptom()),
            _ => result.symptom().into(),
        };
        let mut lines = vec![("case", format!("{}: {}", plan.base.name, plan.base.about))];
        lines.extend(plan.disturbances.iter().map(|disturbance| ("fault", disturbance.sentence())));
        lines.extend(what_came_next(plan, &result.evidence.trace).into_iter().map(|request| ("then", request)));
        lines.push(("result", symptom.clone()));
        let findings = result.evidence.report.findings.iter().take(SHOWN_FINDINGS);
        lines.extend(findings.map(|finding| ("found", format!("{}: {}", finding.rule.name(), finding.message))));
        lines.extend(result.last_output(SHOWN_OUTPUT_LINES).into_iter().map(|line| ("output", line)));
        lines.extend(fixes(&case, cause, result).into_iter().map(|fix| ("fix", fix)));
        if alike > 0 {
            lines.push(("alike", counted(alike, "more run")));
        }
        Self { name: plan.name(), is_failure: !cause.excuses(result), symptom, case, lines }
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
        // Plain JSON values always have a form in YAML.
        serde_saphyr::to_string(&self.case).unwrap_or_default()
    }
}

/// The client's requests after the last fault, each sort once.
fn what_came_next(plan: &Plan, trace: &Trace) -> Vec<String> {
    let has_a_fault = plan.disturbances.iter().any(|disturbance| matches!(disturbance, Disturbance::Fault(..)));
    let last_fault = trace.marks.iter().rposition(Mark::is_faulted).filter(|_| has_a_fault);
    let later = &trace.marks[last_fault.map_or(0, |index| index + 1)..];
    let mut requests: Vec<String> = Vec::new();
    for request in later.iter().filter_map(Mark::request).map(describe) {
        if requests.len() < SHOWN_REQUESTS && !requests.contains(&request) {
            requests.push(request);
        }
    }
    if requests.is_empty() {
        requests.push(format!(
            "The client made no {}request.",
            if later.len() < trace.marks.len() { "further " } else { "" }
        ));
    }
    requests
}

fn describe(request: &TracedRequest) -> String {
    let sends = if request.sends.is_empty() { String::new() } else { format!(" with {}", request.sends.join(" and ")) };
    let reply = match request.reply {
        Reply::Status(200..300) | Reply::NotYet => String::new(),
        Reply::Status(status) | Reply::Injected(status) => format!(", which got {status}"),
        Reply::Lost => ", whose response was lost".into(),
    };
    format!("{}{sends}{reply}", request.route)
}

/// The case's own advice. An error's is added where the client sent something wrong, or there is no other.
fn fixes(case: &Case, cause: &Cause, result: &RunResult) -> Vec<String> {
    let mut fixes: Vec<String> = case.fix.iter().map(|fix| clip(fix, 1000).into()).collect();
    let mut errors = result.evidence.report.findings.iter().filter(|finding| finding.is_error());
    let telling = errors.find(|finding| fixes.is_empty() || cause.is_shown_by(finding.rule));
    fixes.extend(telling.map(|finding| finding.fix.into()));
    fixes
}
