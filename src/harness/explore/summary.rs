//! What an exploration found, and what it did not try.

use super::report::FailureReport;
use crate::findings::{Finding, Palette, paint};
use crate::wire::text::counted;

#[derive(Debug, Clone, Default)]
pub struct Summary {
    /// One for each cause.
    pub reports: Vec<FailureReport>,
    /// With the replays.
    pub runs: usize,
    pub(super) depth: usize,
    /// Those of the baseline runs that passed.
    pub(super) warnings: Vec<Finding>,
    /// By the limit on runs.
    pub(super) left_out: usize,
    /// They would have repeated a hang.
    pub(super) skipped: usize,
    /// The names of runs that failed at first, and did not hang.
    pub(super) passed_on_replay: Vec<String>,
}

impl Summary {
    pub fn failures(&self) -> impl Iterator<Item = &FailureReport> {
        self.reports.iter().filter(|report| report.is_failure)
    }

    pub fn is_ok(&self) -> bool {
        self.failures().next().is_none()
    }

    pub fn has_notes(&self) -> bool {
        !self.reports.is_empty() || !self.warnings.is_empty() || !self.passed_on_replay.is_empty() || self.left_out > 0
    }

    /// `replay` says how to run a failure's saved case again.
    pub fn text(&self, replay: impl Fn(&FailureReport) -> String, palette: Palette) -> String {
        let mut paragraphs: Vec<String> = self.warnings.iter().map(|finding| finding.text(palette)).collect();
        paragraphs
            .extend(self.reports.iter().filter(|report| !report.is_failure).map(|report| report.text(None, palette)));
        paragraphs.extend(self.failures().map(|report| report.text(Some(&replay(report)), palette)));
        paragraphs.push(paint(if self.is_ok() { palette.success } else { palette.error }, self.totals()));
        paragraphs.join("\n") + "\n"
    }

    pub fn totals(&self) -> String {
        let failures = self.failures().count();
        let (found, runs) = (counted(failures, "failure"), counted(self.runs, "run"));
        let mut lines = vec![format!("agents-mock: {found} in {runs}, to depth {}", self.depth)];
        if self.reports.len() > failures {
            lines.push(format!("{} excused, which would fail in strict mode", self.reports.len() - failures));
        }
        if self.left_out > 0 {
            lines.push(format!("{} left out by the limit on runs", counted(self.left_out, "run")));
        }
        if self.skipped > 0 {
            lines.push(format!("{} skipped that would repeat a hang above", counted(self.skipped, "run")));
        }
        if let Some(first) = self.passed_on_replay.first() {
            let count = counted(self.passed_on_replay.len(), "run");
            lines.push(format!("{count} failed once and passed alone, as a race or shared state would: {first}"));
        }
        lines.join("\n")
    }
}
