//! Decides what to run next. The same results lead to the same runs, in whatever order they come in.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::attempt::{Attempt, Failure, Stage, State, reports_of_single_failures};
use super::cause::FailureCause;
use super::gaps::ExplorationGaps;
use super::injection::{Injection, injection_names};
use super::plan::{Plan, sample};
use super::points::Points;
use super::report::report_of;
use crate::findings::{ClientExit, Finding, Report, TestResult};
use crate::harness::cases::{Case, RunResult, Totals};
use crate::harness::run::Job;
use crate::harness::summary::SearchSummary;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::{check, limits};

/// A run looks hung after this long without progress, plus twice what the client has been seen to need.
const LEAST_IDLE_TIMEOUT: Duration = Duration::from_millis(1500);
/// More, for a client to notice that its stream has stalled.
const TIME_TO_NOTICE_A_STALL: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub struct Options {
    /// The most injections in one run.
    pub depth: usize,
    /// The most disturbed runs. Replays are not counted.
    pub runs: usize,
    /// Picks among the plans if there are more than `runs`.
    pub seed: u64,
    /// The names of injections to leave out.
    pub skip: Vec<String>,
}

impl Options {
    pub const DEFAULT_DEPTH: usize = 1;
    pub const DEFAULT_RUNS: usize = 10_000;

    fn check(&self) -> ApiResult<()> {
        check::range("depth", self.depth, 0, limits::EXPLORED_DEPTH).map_err(ApiError::of_the_mock)?;
        check::range("runs", self.runs, 1, limits::EXPLORED_RUNS).map_err(ApiError::of_the_mock)?;
        let known = injection_names();
        match self.skip.iter().find(|name| !known.contains(name)) {
            Some(name) => Err(ApiError::field("skip", format_args!("{name:?} is none of {}", known.join(", ")))),
            None => Ok(()),
        }
    }
}

/// The cases that are run with no fault, and then disturbed.
pub enum StartingCases {
    FromEach(Vec<Case>),
    FromTheFirstThatPlays(Vec<Case>),
}

impl StartingCases {
    pub fn cases_mut(&mut self) -> &mut [Case] {
        let (Self::FromEach(cases) | Self::FromTheFirstThatPlays(cases)) = self;
        cases
    }
}

/// Runs that may go side by side.
pub struct Batch {
    pub stage: Stage,
    pub runs: Vec<PlannedRun>,
}

#[derive(Debug, Clone)]
pub struct PlannedRun {
    index: usize,
    plan: Plan,
    pub stage: Stage,
    /// It may be ended after this long without progress.
    pub idle_timeout: Option<Duration>,
}

impl PlannedRun {
    /// Its label differs from every other run's, and is the same in each exploration.
    pub fn job(&self) -> Job {
        let label = format!("{:?} {:?} {:?}", self.plan.base.name, self.plan.injections, self.stage);
        let goes_alone = matches!(self.stage, Stage::Baseline | Stage::Replay);
        Job { case: self.plan.case(), label, idle_timeout: self.idle_timeout, goes_alone }
    }
}

pub struct Explorer {
    options: Options,
    /// In the order of planning, which is the order in which they stand for a cause.
    attempts: Vec<Attempt>,
    /// The next cases to try, if the one to start from does not play.
    fallbacks: std::vec::IntoIter<Case>,
    depth: usize,
    /// The longest that the client went without progress, in a trusted run that did not hang.
    longest_silence: Duration,
    runs: usize,
    /// Those of the baseline runs that passed.
    warnings: Vec<Finding>,
    gaps: ExplorationGaps,
}

impl Explorer {
    pub fn new(start: StartingCases, options: Options) -> ApiResult<Self> {
        options.check()?;
        let (count, mut cases) = match start {
            StartingCases::FromEach(cases) => (cases.len(), cases.into_iter()),
            StartingCases::FromTheFirstThatPlays(cases) => (1, cases.into_iter()),
        };
        Ok(Self {
            attempts: cases.by_ref().take(count).map(Attempt::baseline).collect(),
            fallbacks: cases,
            depth: 0,
            longest_silence: Duration::ZERO,
            runs: 0,
            warnings: Vec::new(),
            gaps: ExplorationGaps::default(),
            options,
        })
    }

    /// `None` when it is over. Record the result of each run before you ask again.
    pub fn next_batch(&mut self, most: usize) -> Option<Batch> {
        loop {
            if let Some(batch) = self.replays(most).or_else(|| self.due_runs(most)) {
                return Some(batch);
            }
            if !self.plan_shrinking() && !self.plan_next_depth() {
                return None;
            }
        }
    }

    pub fn record(&mut self, run: &PlannedRun, result: RunResult) {
        self.runs += 1;
        let is_trusted = run.idle_timeout.is_none();
        if is_trusted && !result.exit.is_hang() {
            self.learn_silence(result.longest_silence);
        }
        let attempt = &mut self.attempts[run.index];
        let earlier = std::mem::replace(&mut attempt.state, State::NotTested);
        let Report { result: verdict, excuse, .. } = result.report;
        attempt.state = match earlier {
            State::Failed(first) if verdict != TestResult::Failed && first.is_evidence() => {
                State::FailedOnce(first, verdict)
            }
            _ if verdict == TestResult::Failed || excuse.is_some() => {
                let cause = FailureCause::of(&run.plan, &result);
                State::Failed(Box::new(Failure { cause, result, is_confirmed: is_trusted }))
            }
            _ if verdict == TestResult::NotTested && run.stage == Stage::Baseline => {
                self.gaps.unfit_cases.push((run.plan.name(), result.report.reason));
                return self.attempts.extend(self.fallbacks.next().map(Attempt::baseline));
            }
            _ if verdict == TestResult::NotTested => State::NotTested,
            _ if run.plan.injections.last().is_some_and(|last| !last.has_mattered(result.reached)) => State::NotTested,
            _ => {
                if run.stage == Stage::Baseline {
                    self.warnings.extend(result.report.findings);
                    self.gaps.reached.push(result.reached);
                    attempt.plan.hold_to(&result.asks);
                }
                let goes_deeper = attempt.stage != Stage::Shrinking && run.plan.depth() < self.options.depth;
                State::Passed(goes_deeper.then(|| Arc::new(Points::of(&result.trace))))
            }
        };
    }

    /// A run that was ended sooner than the client has now been seen to need is run again.
    fn learn_silence(&mut self, silence: Duration) {
        self.longest_silence = self.longest_silence.max(silence);
        let was_cut_short = |failure: &Failure| matches!(failure.result.exit, ClientExit::LookedHung(idle_timeout) if idle_timeout <= silence);
        for attempt in &mut self.attempts {
            if attempt.failure().is_some_and(was_cut_short) {
                attempt.state = State::Due;
            }
        }
    }

    /// For each cause, the first of the smallest plans that show it.
    fn leading_failures(&self) -> Vec<(usize, &Failure)> {
        let indexed = self.attempts.iter().enumerate();
        let mut failures: Vec<_> = indexed.filter_map(|(index, attempt)| Some((index, attempt.failure()?))).collect();
        failures.sort_by_key(|(index, _)| self.attempts[*index].plan.depth());
        let mut causes = HashSet::new();
        failures.retain(|(_, failure)| causes.insert(&failure.cause));
        failures
    }

    /// A failure is replayed alone, in case clients got in each other's way. Hangs take too long for that.
    fn replays(&mut self, most: usize) -> Option<Batch> {
        let unconfirmed = self.leading_failures().into_iter().filter(|(_, failure)| !failure.is_confirmed);
        let (hangs, others): (Vec<_>, Vec<_>) = unconfirmed.partition(|(_, failure)| failure.result.exit.is_hang());
        let chosen = if others.is_empty() { &hangs[..most.min(hangs.len())] } else { &others[..1] };
        let runs: Vec<PlannedRun> = chosen.iter().map(|(index, _)| self.run(*index, Stage::Replay)).collect();
        (!runs.is_empty()).then_some(Batch { stage: Stage::Replay, runs })
    }

    fn due_runs(&mut self, most: usize) -> Option<Batch> {
        let known: Vec<FailureCause> =
            self.leading_failures().into_iter().map(|(_, failure)| failure.cause.clone()).collect();
        let mut runs: Vec<PlannedRun> = Vec::new();
        for index in 0..self.attempts.len() {
            let Attempt { plan, stage, state: State::Due, .. } = &self.attempts[index] else { continue };
            let stage = *stage;
            if stage != Stage::Shrinking && known.iter().any(|cause| cause.would_hang(plan)) {
                self.attempts[index].state = State::Skipped;
                continue;
            }
            self.attempts[index].state = State::Running;
            runs.push(self.run(index, stage));
            if runs.len() == most || stage == Stage::Baseline {
                break;
            }
        }
        // Those that mostly wait are planned last. Started first, they wait while the others work.
        runs.reverse();
        Some(Batch { stage: runs.first()?.stage, runs })
    }

    fn run(&self, index: usize, stage: Stage) -> PlannedRun {
        let plan = self.attempts[index].plan.clone();
        let stalls = plan.injections.iter().any(Injection::is_stall);
        let idle_timeout = LEAST_IDLE_TIMEOUT + 2 * self.longest_silence + TIME_TO_NOTICE_A_STALL * u32::from(stalls);
        let idle_timeout = matches!(stage, Stage::Depth(_) | Stage::Shrinking).then_some(idle_timeout);
        PlannedRun { index, plan, stage, idle_timeout }
    }

    /// Says whether it planned anything.
    fn plan_shrinking(&mut self) -> bool {
        let planned = self.attempts.len();
        let failed: Vec<Plan> =
            self.leading_failures().iter().map(|(index, _)| self.attempts[*index].plan.clone()).collect();
        for plan in failed.iter().flat_map(Plan::smaller) {
            if !self.attempts.iter().any(|attempt| attempt.plan == plan) {
                self.attempts.push(Attempt::new(plan, Stage::Shrinking, Arc::default()));
            }
        }
        self.attempts.len() > planned
    }

    /// Says whether there was a depth left to plan.
    fn plan_next_depth(&mut self) -> bool {
        if self.depth == self.options.depth {
            return false;
        }
        self.depth += 1;
        let (mut next, mut courses) = (Vec::new(), HashSet::new());
        for Attempt { plan, parent_points, state, .. } in &mut self.attempts {
            let State::Passed(points) = state else { continue };
            let Some(points) = points.take() else { continue };
            // A client that takes a 429 just as it takes a 529 is then in the same place for the next fault.
            if !courses.insert((plan.without_fault_details(), points.counts())) {
                continue;
            }
            let mut additions = plan.additions(&points, parent_points);
            additions.retain(|addition| !self.options.skip.contains(&addition.name()));
            let stage = Stage::Depth(self.depth);
            next.extend(additions.into_iter().map(|addition| Attempt::new(plan.with(addition), stage, points.clone())));
        }
        let planned = self.attempts.iter().filter(|attempt| matches!(attempt.stage, Stage::Depth(_))).count();
        let chosen = sample(next.iter().map(|attempt| &attempt.plan), self.options.runs - planned, self.options.seed);
        self.gaps.left_out += next.len() - chosen.len();
        let is_chosen = |(index, _): &(usize, Attempt)| chosen.binary_search(index).is_ok();
        self.attempts.extend(next.into_iter().enumerate().filter(is_chosen).map(|(_, attempt)| attempt));
        true
    }

    /// What is confirmed so far.
    pub fn summary(&self) -> SearchSummary {
        let mut leading = self.leading_failures();
        leading.retain(|(_, failure)| failure.is_confirmed);
        let plan = |index: usize| &self.attempts[index].plan;
        let mut reports = Vec::new();
        for (index, Failure { cause, result, .. }) in &leading {
            let has_a_smaller_failure = |(other, failure): &(usize, &Failure)| {
                plan(*other).is_part_of(plan(*index))
                    && !failure.result.report.ok
                    && failure.result.report.excuse.is_none()
            };
            if leading.iter().any(has_a_smaller_failure) {
                continue;
            }
            let alike = self.attempts.iter().filter_map(Attempt::failure).filter(|other| other.cause == *cause).count();
            reports.push(report_of(plan(*index), result, alike - 1));
        }
        reports.extend(reports_of_single_failures(&self.attempts));

        let mut totals: Totals = self.attempts.iter().filter_map(Attempt::result).collect();
        totals.not_tested += self.gaps.left_out;
        let disturbed = self.attempts.iter().filter(|attempt| attempt.plan.depth() > 0);
        let undisturbed = disturbed.filter(|attempt| matches!(attempt.state, State::NotTested));
        let gaps = ExplorationGaps {
            skipped: self.attempts.iter().filter(|attempt| matches!(attempt.state, State::Skipped)).count(),
            undisturbed: undisturbed.map(|attempt| attempt.plan.name()).collect(),
            ..self.gaps.clone()
        };
        SearchSummary {
            warnings: self.warnings.clone(),
            reports,
            runs: self.runs,
            extent: format!("to depth {}", self.options.depth),
            totals,
            gaps: gaps.lines(),
            has_notable_gaps: !gaps.unfit_cases.is_empty() || gaps.left_out > 0,
            ..SearchSummary::default()
        }
    }
}
