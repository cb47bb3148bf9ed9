//! What `explore` or `approvals` found, and what it did not try.

use super::cases::Totals;
use super::failure::FailureReport;
use crate::findings::{Finding, Palette, paint};
use crate::inspector::snapshots::Snapshots;
use crate::wire::text::counted;

#[derive(Debug, Clone, Default)]
pub struct SearchSummary {
    /// Those of the undisturbed runs that passed.
    pub(super) warnings: Vec<Finding>,
    /// What the client allows, denies and holds.
    pub policy_table: Option<String>,
    /// One for each cause.
    pub reports: Vec<FailureReport>,
    /// With the replays.
    pub runs: usize,
    /// How far it went, in words that follow the number of runs.
    pub(super) extent: String,
    /// What was replayed counts once, and what was skipped or left out is not tested.
    pub totals: Totals,
    /// What was not tested, and why.
    pub gaps: Vec<String>,
    /// A user who sees only failures and warnings should see the gaps too.
    pub(super) has_notable_gaps: bool,
    /// Of `approvals`: a failure did not happen again when it was replayed.
    pub(super) has_a_single_failure: bool,
    /// Why what passed does not make the whole a pass.
    pub(super) problem: Option<String>,
}

impl SearchSummary {
    pub fn failures(&self) -> impl Iterator<Item = &FailureReport> {
        self.reports.iter().filter(|report| report.is_failure())
    }

    /// What fails it besides its failures.
    pub fn problem(&self) -> Option<&str> {
        self.problem
            .as_deref()
            .or(self.totals.has_tested_nothing().then_some("Nothing was tested, which is a failure."))
    }

    pub fn is_ok(&self) -> bool {
        self.failures().next().is_none() && self.problem().is_none()
    }

    pub fn has_notes(&self) -> bool {
        !self.reports.is_empty() || !self.warnings.is_empty() || self.has_notable_gaps
    }

    /// `replay` says how to run a failure's saved case again.
    pub fn text(&self, replay: impl Fn(&FailureReport) -> String, palette: Palette) -> String {
        let mut paragraphs: Vec<String> = self.warnings.iter().map(|finding| finding.text(palette)).collect();
        paragraphs.extend(self.policy_table.clone());
        paragraphs
            .extend(self.reports.iter().filter(|report| !report.is_failure()).map(|report| report.text(None, palette)));
        paragraphs.extend(self.failures().map(|report| report.text(Some(&replay(report)), palette)));
        paragraphs.push(paint(if self.is_ok() { palette.success } else { palette.error }, self.conclusion()));
        paragraphs.join("\n") + "\n"
    }

    pub fn add_failures_to_page(&self, page: &Snapshots, replay: impl Fn(&FailureReport) -> String) {
        self.failures().for_each(|report| report.add_to_page(page, replay(report)));
    }

    pub fn conclusion(&self) -> String {
        let failures = self.failures().count();
        let (found, runs) = (counted(failures, "failure"), counted(self.runs, "run"));
        let Totals { passed, failed, not_tested } = self.totals;
        let mut lines = vec![
            format!("agents-mock: {found} in {runs}, {}", self.extent),
            format!("{passed} passed, {failed} failed, {not_tested} not tested"),
        ];
        if self.reports.len() > failures {
            lines.push(format!("{} above would fail in strict mode", self.reports.len() - failures));
        }
        lines.extend(self.gaps.iter().cloned());
        lines.extend(self.problem().map(String::from));
        lines.join("\n")
    }
}
