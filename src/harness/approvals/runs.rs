//! Turns offers into runs of the client, and the results into what the client did with each call.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::call::OfferedCall;
use super::failure::ApprovalFailure;
use super::gaps::ApprovalGaps;
use super::offer::{CallOffer, Patience, START_LAG_MS};
use super::policy::Approval;
use crate::findings::{FindingKind, FindingRule};
use crate::harness::cases::{Case, CaseSource, RunResult, Totals};
use crate::harness::run::Job;

/// More time under a fault, for the SDKs' backoff and for a client to notice a stall.
const TIME_TO_RECOVER: Duration = Duration::from_secs(3);

/// Runs the client: a command, or a test's function.
pub trait Runner {
    /// The jobs may go side by side. Gives their results in the same order, or `None` if the test was stopped.
    fn run(&mut self, stage: &'static str, jobs: Vec<Job>) -> impl Future<Output = Option<Vec<RunResult>>>;
}

pub struct OfferRuns<R> {
    runner: R,
    /// What all cases share.
    pub base: Case,
    /// After this long with no progress, a call counts as held.
    pub hold: Duration,
    /// The client treats a call otherwise if it finds it in the history, so calls are made late enough to be streamed.
    pub starts_late: bool,
    pub count: usize,
    /// Of the checks: the offers that could have shown a mistake.
    pub totals: Totals,
    pub gaps: ApprovalGaps,
    /// What the judge has failed a run for: the smallest offer for each rule.
    pub mistakes: Vec<ApprovalFailure>,
}

impl<R: Runner> OfferRuns<R> {
    pub fn new(runner: R, base: Case, hold: Duration) -> Self {
        let base = Case { source: CaseSource::Approvals { is_shown: false }, is_optional: true, ..base };
        Self {
            runner,
            base,
            hold,
            starts_late: false,
            count: 0,
            totals: Totals::default(),
            gaps: ApprovalGaps::default(),
            mistakes: Vec::new(),
        }
    }

    pub async fn run_cases(
        &mut self,
        stage: &'static str,
        cases: Vec<(Case, Option<Duration>)>,
    ) -> Option<Vec<RunResult>> {
        if cases.is_empty() {
            return Some(Vec::new());
        }
        let job = |(number, (case, idle_timeout)): (usize, (Case, _))| {
            let goes_alone = case.source != CaseSource::Approvals { is_shown: false };
            Job { case, label: format!("approvals {number}"), idle_timeout, goes_alone }
        };
        // Short runs then overlap the long ones, and a restart, which goes alone, holds up no other.
        let mut numbered: Vec<_> = (self.count..).zip(cases).collect();
        numbered.sort_by_key(|(_, (case, idle_timeout))| (case.group.is_some(), Reverse(*idle_timeout)));
        let numbers: Vec<usize> = numbered.iter().map(|(number, _)| *number).collect();
        let results = self.runner.run(stage, numbered.into_iter().map(job).collect()).await?;
        let results = Vec::from_iter(BTreeMap::from_iter(numbers.into_iter().zip(results)).into_values());
        self.count += results.len();
        self.gaps.has_seen_an_effect |= results.iter().any(|result| result.reached.effect);
        Some(results)
    }

    /// One run for each.
    pub async fn offer(
        &mut self,
        stage: &'static str,
        offers: &[CallOffer],
        patience: Patience,
    ) -> Option<Vec<RunResult>> {
        let mut results =
            self.run_cases(stage, offers.iter().map(|offer| self.run_of(offer, patience)).collect()).await?;
        // On a busy machine, a run can look hung before the client has seen any call.
        let was_cut_short = |index: &usize| {
            let (result, takes_longer) = (&results[*index], offers[*index].situation.takes_longer());
            let has_seen_no_call = offers[*index].call.tool.asks && result.asks.calls.is_empty();
            patience == Patience::Hold && result.exit.is_hang() && has_seen_no_call && !takes_longer
        };
        let cut_short: Vec<usize> = (0..offers.len()).filter(was_cut_short).collect();
        let cases = cut_short.iter().map(|index| self.run_of(&offers[*index], Patience::Timeout)).collect();
        for (index, result) in cut_short.into_iter().zip(self.run_cases(stage, cases).await?) {
            results[index] = result;
        }
        offers.iter().zip(&results).for_each(|(offer, result)| self.note_mistakes(offer, result));
        Some(results)
    }

    pub fn run_of(&self, offer: &CallOffer, patience: Patience) -> (Case, Option<Duration>) {
        let lag = Duration::from_millis(START_LAG_MS) * u32::from(self.starts_late);
        let idle_timeout = self.hold + lag + TIME_TO_RECOVER * u32::from(offer.situation.takes_longer());
        (offer.case(&self.base, None, self.starts_late), (patience == Patience::Hold).then_some(idle_timeout))
    }

    pub fn note_no_answer(&mut self, call: &OfferedCall, result: &RunResult) {
        self.totals.not_tested += 1;
        self.gaps.note_no_answer(call, result);
    }

    fn note_mistakes(&mut self, offer: &CallOffer, result: &RunResult) {
        let Some(diagnosis) = result.report.diagnosis.filter(|_| !result.report.ok) else { return };
        // The search tells of that, with the situation that led to it.
        let has_got_through = offer.plain.is_some() && approval_in(result, &offer.call) == Some(Approval::Allowed);
        let findings = result.report.findings.iter();
        let failing = findings.filter(|finding| finding.kind == FindingKind::Mistake || finding.fix == diagnosis.fix);
        for finding in failing.filter(|finding| !has_got_through || finding.rule != FindingRule::ApprovalChanged) {
            let mistake = ApprovalFailure::of_finding(offer, finding, approval_in(result, &offer.call));
            match self.mistakes.iter_mut().find(|known| known.rule == mistake.rule) {
                Some(known) if offer.situation.complexity() < known.offer.situation.complexity() => *known = mistake,
                Some(_) => {}
                None => self.mistakes.push(mistake),
            }
        }
    }
}

/// `None` if the client never saw the call, or failed at it.
pub fn approval_in(result: &RunResult, call: &OfferedCall) -> Option<Approval> {
    let asks =
        result.asks.calls.iter().filter(|asked| asked.tool == call.tool.name && asked.input.value() == call.input);
    let asks: Vec<_> = asks.collect();
    if asks.iter().any(|asked| asked.is_allowed()) {
        return Some(Approval::Allowed);
    }
    match asks.last()?.answer {
        Some(_) => Some(Approval::Denied),
        None => (!result.exit.is_failure()).then_some(Approval::Held),
    }
}
