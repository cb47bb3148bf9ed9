//! The result of one run of a case, and its text.

use std::time::Duration;

use super::document::Case;
use crate::findings::{ClientExit, Excuse, Palette, Report, TestResult, Trace, paint};
use crate::wire::text::{clip, one_line};

const SHOWN_OUTPUT_LINES: usize = 15;

#[derive(Debug)]
pub struct RunResult {
    pub exit: ClientExit,
    pub report: Report,
    pub trace: Trace,
    /// The longest time in which the run made no progress.
    pub longest_silence: Duration,
    /// The end of what the client printed or raised.
    pub output: String,
}

impl RunResult {
    /// The rules of its findings, and the symptom.
    pub fn summary(&self) -> String {
        let mut rules: Vec<&str> = self.report.findings.iter().map(|finding| finding.rule.name()).collect();
        rules.dedup();
        if matches!(self.report.result, TestResult::Excused { excuse: Excuse::GaveUp, .. }) || rules.is_empty() {
            return self.report.result.symptom().into();
        }
        if self.report.result == TestResult::Passed {
            return rules.join(", ");
        }
        format!("{}: {}", rules.join(", "), self.report.result.symptom())
    }

    pub fn details(&self, case: &Case, palette: Palette) -> String {
        let mut lines = vec![one_line(&case.about)];
        if self.report.result != TestResult::Passed {
            lines.push(format!("  {}: {}", paint(palette.error, "result"), self.report.result.symptom()));
            lines.extend(case.group.map(|group| format!("  asked: {}.", group.demand())));
            lines.extend(case.fix.iter().map(|fix| format!("  {}: {}", paint(palette.success, "fix"), one_line(fix))));
        }
        if !self.report.findings.is_empty() {
            lines.extend([String::new(), self.report.text(palette).trim_end().into()]);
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
