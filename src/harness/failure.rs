//! One cause of failure that `explore` or `approvals` has found, with the case that replays it.

use super::cases::{Case, RunResult};
use crate::findings::{Palette, Report, TestResult, paint};
use crate::inspector::snapshots::Snapshots;
use crate::inspector::summary::{AnsweredCall, FailureDetails};
use crate::wire::redact::text_for_a_person;
use crate::wire::text::one_line;

const SHOWN_FINDINGS: usize = 3;
const SHOWN_OUTPUT_LINES: usize = 3;
/// So that a name fits a file's.
const NAME_CHARS: usize = 200;

/// A line of a report, with its label.
pub type LabelledLine = (&'static str, String);

#[derive(Debug, Clone)]
pub struct FailureReport {
    /// It is safe as the name of a file.
    pub name: String,
    pub result: TestResult,
    pub symptom: String,
    heading: &'static str,
    case: Case,
    lines: Vec<LabelledLine>,
    /// For a saved page, which has room to show them whole.
    calls: Vec<AnsweredCall>,
}

impl FailureReport {
    pub(super) fn new(case: Case, result: TestResult, symptom: String, lines: Vec<LabelledLine>) -> Self {
        let heading = match result {
            TestResult::Failed => "failure",
            TestResult::NotTested => "not tested",
            TestResult::Passed => "excused",
        };
        Self { name: safe_name(&case.name), result, symptom, heading, case, lines, calls: Vec::new() }
    }

    pub(super) fn with_calls(self, calls: Vec<AnsweredCall>) -> Self {
        Self { calls, ..self }
    }

    pub(super) fn add_to_page(&self, page: &Snapshots, replay: String) {
        page.add_details(&self.case.name, FailureDetails { replay: Some(replay), calls: self.calls.clone() });
    }

    /// For a run that passed when it was replayed. It may have to fail all the same.
    pub(super) fn failed_once(self, must_fail: bool) -> Self {
        let result = if must_fail { TestResult::Failed } else { TestResult::Passed };
        Self { result, heading: "failed once, and passed when replayed", ..self }
    }

    pub fn is_failure(&self) -> bool {
        self.result == TestResult::Failed
    }

    /// `replay` is how to run the saved case again.
    pub fn text(&self, replay: Option<&str>, palette: Palette) -> String {
        let heading = paint(if self.is_failure() { palette.error } else { palette.warning }, self.heading);
        let mut text = format!("{heading}: {}\n", paint(palette.emphasis, &self.name));
        let lines = self.lines.iter().map(|(label, line)| (*label, line.as_str()));
        let lines = lines.chain(replay.map(|replay| ("replay", replay)));
        let width = lines.clone().map(|(label, _)| label.len()).max().unwrap_or_default();
        let mut last_label = "";
        for (label, line) in lines {
            let shown = if label == last_label { "" } else { label };
            text += &format!("  {shown:width$}  {}\n", one_line(&text_for_a_person(line)));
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

/// As the name of a file.
pub(super) fn safe_name(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    name.chars().map(safe).take(NAME_CHARS).collect()
}

/// How a run ended, what was found in it, and the fix.
pub(super) fn lines_of_result(result: &RunResult) -> Vec<LabelledLine> {
    let Report { findings, reason, diagnosis, .. } = &result.report;
    let mut lines = vec![("result", reason.clone())];
    let findings = findings.iter().take(SHOWN_FINDINGS);
    lines.extend(findings.map(|finding| ("found", format!("{}: {}", finding.rule.name(), finding.message))));
    lines.extend(result.last_output(SHOWN_OUTPUT_LINES).into_iter().map(|line| ("output", line)));
    let guess = diagnosis.and_then(|diagnosis| diagnosis.guess);
    lines.extend(guess.map(|guess| ("guess", format!("This failure rests on a guess. {guess}"))));
    lines.extend(diagnosis.map(|diagnosis| ("fix", diagnosis.fix.into())));
    lines
}
