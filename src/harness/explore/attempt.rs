//! One plan of an exploration, and what has come of it.

use std::collections::HashSet;
use std::sync::Arc;

use super::cause::FailureCause;
use super::plan::Plan;
use super::points::Points;
use super::report::report_of;
use crate::findings::TestResult;
use crate::harness::cases::{Case, RunResult};
use crate::harness::failure::FailureReport;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stage {
    Baseline,
    Depth(usize),
    /// With one injection fewer than a plan that failed.
    Shrinking,
    /// With the full timeout.
    Replay,
}

pub(super) struct Attempt {
    pub plan: Plan,
    /// How it came to be planned.
    pub stage: Stage,
    /// Those of the plan that it was made from.
    pub parent_points: Arc<Points>,
    pub state: State,
}

pub(super) enum State {
    Due,
    Running,
    /// It would only repeat a hang that is known.
    Skipped,
    /// With its points, until the next depth is planned from them.
    Passed(Option<Arc<Points>>),
    /// The case did not play, or the injection had no effect.
    NotTested,
    /// Or it was excused.
    Failed(Box<Failure>),
    /// With the result of its replay, which did not fail.
    FailedOnce(Box<Failure>, TestResult),
}

pub(super) struct Failure {
    pub cause: FailureCause,
    pub result: RunResult,
    /// By a run that had the full timeout, and no other to compete with unless it hung.
    pub is_confirmed: bool,
}

impl Failure {
    /// A run that only looked hung may have been ended too soon.
    pub fn is_evidence(&self) -> bool {
        self.result.report.result == TestResult::Failed && (!self.result.exit.is_hang() || self.cause.is_a_mistake())
    }

    /// Even if it does not happen again. Bad luck can stop a client, but it cannot make one do wrong.
    fn must_fail(&self) -> bool {
        self.result.report.is_strict || self.cause.is_a_mistake()
    }
}

impl Attempt {
    pub fn new(plan: Plan, stage: Stage, parent_points: Arc<Points>) -> Self {
        Self { plan, stage, parent_points, state: State::Due }
    }

    pub fn baseline(case: Case) -> Self {
        Self::new(Plan::baseline(case), Stage::Baseline, Arc::default())
    }

    /// `None` until it has one.
    pub fn result(&self) -> Option<TestResult> {
        match &self.state {
            State::Due | State::Running => None,
            State::Passed(_) => Some(TestResult::Passed),
            State::Failed(failure) => Some(failure.result.report.result),
            State::FailedOnce(failure, _) if failure.must_fail() => Some(TestResult::Failed),
            State::FailedOnce(_, of_replay) => Some(*of_replay),
            State::Skipped | State::NotTested => Some(TestResult::NotTested),
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let State::Failed(failure) = &self.state { Some(failure) } else { None }
    }
}

/// One for each cause of the failures that did not happen again.
pub(super) fn reports_of_single_failures(attempts: &[Attempt]) -> Vec<FailureReport> {
    let single = attempts.iter().filter_map(|attempt| match &attempt.state {
        State::FailedOnce(failure, _) => Some((&attempt.plan, &**failure)),
        _ => None,
    });
    let mut causes = HashSet::new();
    let first_of_each = single.clone().filter(|(_, failure)| causes.insert(&failure.cause));
    let report = |(plan, failure): (&Plan, &Failure)| {
        let alike = single.clone().filter(|(_, other)| other.cause == failure.cause).count();
        report_of(plan, &failure.result, alike - 1).failed_once(failure.must_fail())
    };
    first_of_each.map(report).collect()
}
