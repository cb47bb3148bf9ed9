//! What the runs of several cases come to: their totals, and which failures have one cause.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::document::{Case, CaseSource};
use super::result::RunResult;
use crate::findings::{Certainty, FindingKind, TestResult};

/// How many runs had each result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Totals {
    pub passed: usize,
    pub failed: usize,
    pub not_tested: usize,
}

impl FromIterator<TestResult> for Totals {
    fn from_iter<I: IntoIterator<Item = TestResult>>(results: I) -> Self {
        let mut totals = Self::default();
        for result in results {
            match result {
                TestResult::Passed => totals.passed += 1,
                TestResult::Failed => totals.failed += 1,
                TestResult::NotTested => totals.not_tested += 1,
            }
        }
        totals
    }
}

impl Totals {
    /// That is a failure too.
    pub fn has_tested_nothing(self) -> bool {
        self.passed + self.failed == 0
    }
}

/// As totals of cases.
impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { passed, failed, not_tested } = *self;
        write!(f, "{passed} of {} cases passed", passed + failed + not_tested)?;
        for (count, word) in [(failed, "failed"), (not_tested, "not tested")] {
            if count > 0 {
                write!(f, ", {count} {word}")?;
            }
        }
        Ok(())
    }
}

type Run<'a> = (&'a Case, &'a RunResult);

/// The failed runs, in one group for each cause. The first of a group is the one to tell it by.
pub fn group_by_cause<'a>(runs: impl Iterator<Item = Run<'a>>) -> Vec<Vec<Run<'a>>> {
    let failed = runs.filter(|(_, result)| result.report.result == TestResult::Failed);
    let (suspected, others): (Vec<Run>, Vec<Run>) = failed.partition(|(_, result)| has(result, Certainty::Suspected));
    let mut groups: Vec<Vec<Run>> = Vec::new();
    for run in others.into_iter().chain(suspected) {
        match groups.iter_mut().find(|group| has_the_cause_of(run, group[0])) {
            Some(group) => group.push(run),
            None => groups.push(vec![run]),
        }
    }
    for group in &mut groups {
        let with_all_output = group.iter().position(|(_, result)| !result.has_had_company).unwrap_or(0);
        group[..=with_all_output].rotate_right(1);
    }
    groups
}

fn has_the_cause_of((case, result): Run, (first_case, first): Run) -> bool {
    if is_particular_to(case, result) || is_particular_to(first_case, first) {
        return false;
    }
    let fix = |result: &RunResult| result.report.diagnosis.map(|diagnosis| diagnosis.fix);
    if has(first, Certainty::Seen) || has(first, Certainty::Suspected) {
        return fix(result) == fix(first);
    }
    // A client that stops with nothing to mislead it needs no misleading event to explain why it stops elsewhere.
    let stops_alike = fix(result) == fix(first) || has(result, Certainty::Suspected);
    stops_alike && error_line(result) == error_line(first)
}

fn has(result: &RunResult, certainty: Certainty) -> bool {
    result.report.diagnosis.is_some_and(|diagnosis| diagnosis.certainty == certainty)
}

/// What a user's own case expects differs from case to case, though the rule is the same.
fn is_particular_to(case: &Case, result: &RunResult) -> bool {
    let mut errors = result.report.findings.iter().filter(|finding| finding.is_error());
    case.source == CaseSource::User && errors.any(|finding| finding.kind != FindingKind::Omission)
}

/// Tells one crash from another: the last line that the client wrote, without its ids and numbers.
fn error_line(result: &RunResult) -> Option<Vec<&str>> {
    let line = result.output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    let words = line.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    result.exit.is_failure().then(|| words.collect())
}
