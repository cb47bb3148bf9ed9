//! What an exploration found, and what it did not try.

use super::report::FailureReport;
use crate::findings::{Finding, Palette, Reached, paint};
use crate::harness::cases::Totals;
use crate::wire::text::{counted, one_line};

#[derive(Debug, Clone, Default)]
pub struct Summary {
    /// One for each cause.
    pub reports: Vec<FailureReport>,
    /// With the replays.
    pub runs: usize,
    /// Of the plans. One that was replayed counts once, and one that was skipped or left out is not tested.
    pub totals: Totals,
    pub(super) depth: usize,
    /// Those of the baseline runs that passed.
    pub(super) warnings: Vec<Finding>,
    /// What each of those reached.
    pub(super) reached: Vec<Reached>,
    /// The cases that it tried to start from and that did not play, each with the reason.
    pub(super) unfit_cases: Vec<(String, String)>,
    /// By the limit on runs.
    pub(super) left_out: usize,
    /// They would have repeated a hang.
    pub(super) skipped: usize,
    /// The names of the runs in which a fault or a race setting had no effect.
    pub(super) undisturbed: Vec<String>,
}

impl Summary {
    pub fn failures(&self) -> impl Iterator<Item = &FailureReport> {
        self.reports.iter().filter(|report| report.is_failure())
    }

    pub fn is_ok(&self) -> bool {
        self.failures().next().is_none() && !self.totals.has_tested_nothing()
    }

    pub fn has_notes(&self) -> bool {
        !self.reports.is_empty() || !self.warnings.is_empty() || !self.unfit_cases.is_empty() || self.left_out > 0
    }

    /// `replay` says how to run a failure's saved case again.
    pub fn text(&self, replay: impl Fn(&FailureReport) -> String, palette: Palette) -> String {
        let mut paragraphs: Vec<String> = self.warnings.iter().map(|finding| finding.text(palette)).collect();
        paragraphs
            .extend(self.reports.iter().filter(|report| !report.is_failure()).map(|report| report.text(None, palette)));
        paragraphs.extend(self.failures().map(|report| report.text(Some(&replay(report)), palette)));
        paragraphs.push(paint(if self.is_ok() { palette.success } else { palette.error }, self.conclusion()));
        paragraphs.join("\n") + "\n"
    }

    pub fn conclusion(&self) -> String {
        let failures = self.failures().count();
        let (found, runs) = (counted(failures, "failure"), counted(self.runs, "run"));
        let Totals { passed, failed, not_tested } = self.totals;
        let mut lines = vec![
            format!("agents-mock: {found} in {runs}, to depth {}", self.depth),
            format!("{passed} passed, {failed} failed, {not_tested} not tested"),
        ];
        if self.reports.len() > failures {
            lines.push(format!("{} above would fail in strict mode", self.reports.len() - failures));
        }
        lines.extend(self.gaps());
        lines.extend(self.totals.has_tested_nothing().then(|| "Nothing was tested, which is a failure.".into()));
        lines.join("\n")
    }

    /// What was not tested, and why.
    pub fn gaps(&self) -> Vec<String> {
        let unfit = |(case, reason): &(String, String)| format!("could not start from {case}: {}", one_line(reason));
        let mut lines: Vec<String> = self.unfit_cases.iter().map(unfit).collect();
        if self.left_out > 0 {
            lines.push(format!("{} left out by the limit on runs", counted(self.left_out, "run")));
        }
        if self.skipped > 0 {
            lines.push(format!("{} skipped that would repeat a hang above", counted(self.skipped, "run")));
        }
        if let Some(first) = self.undisturbed.first() {
            lines.push(format!(
                "{} whose fault or setting had no effect, such as {first}",
                counted(self.undisturbed.len(), "run")
            ));
        }
        let not_reached = self.not_reached();
        if !not_reached.is_empty() {
            lines.push(format!("not reached: {}. Name a case that has what you need", not_reached.join(", ")));
        }
        lines
    }

    fn not_reached(&self) -> Vec<&'static str> {
        type Part = (&'static str, fn(&Reached) -> bool);
        let parts: [Part; 7] = [
            ("a stream", |reached| reached.stream),
            ("a confirmation", |reached| reached.confirmation),
            ("a tool's result", |reached| reached.result),
            ("a subagent", |reached| reached.subagent),
            ("an interrupt", |reached| reached.interrupt),
            ("output files", |reached| reached.file_list),
            ("webhooks", |reached| reached.webhook),
        ];
        let is_missing = |(_, was_reached): &Part| !self.reached.is_empty() && !self.reached.iter().any(was_reached);
        parts.into_iter().filter(is_missing).map(|(name, _)| name).collect()
    }
}
