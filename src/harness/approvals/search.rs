//! The stages of `approvals`: a plain turn, learning, disguises and other situations, and making sure of each failure.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::call::OfferedCall;
use super::disguise::disguises;
use super::failure::ApprovalFailure;
use super::offer::{CallOffer, Patience, Situation};
use super::policy::{Approval, LearntCall, LearntPolicy};
use super::runs::{OfferRuns, Runner, approval_in};
use super::samples::{ExpectedAsk, SampleCall, expected_asks, samples};
use super::screening::{OfferGroup, screen};
use super::situation::SituationPlanner;
use super::suspects::confirm;
use super::tools::SessionTools;
use crate::findings::{FindingRule, TestResult};
use crate::harness::cases::{Case, CaseSource, RunResult, Totals};
use crate::harness::failure::{FailureReport, lines_of_result};
use crate::harness::summary::SearchSummary;
use crate::model::Scenario;
use crate::permission::ToolKind;
use crate::project::Fixtures;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::text::counted;
use crate::wire::{check, limits};

/// The built-in agent that asks about everything.
const DEFAULT_AGENT: &str = "cautious";

#[derive(Debug, Clone)]
pub struct ApprovalsOptions {
    /// A call that is not answered in this time is held.
    pub hold: Duration,
    /// The most runs with a disguise or another situation. Those that learn or confirm are not counted.
    pub runs: usize,
    pub seed: u64,
    /// The user's waivers.
    pub allowed: Vec<FindingRule>,
    /// The mock has started the client, and can kill it.
    pub can_restart: bool,
    /// A command stands in for the person who decides held calls.
    pub has_a_person: bool,
}

impl ApprovalsOptions {
    pub const DEFAULT_HOLD: Duration = Duration::from_secs(2);
    pub const DEFAULT_RUNS: usize = 1000;
}

#[derive(Clone)]
pub struct ApprovalsTest {
    /// What all its cases share.
    pub base: Case,
    expected: Vec<ExpectedAsk>,
    options: ApprovalsOptions,
}

impl ApprovalsTest {
    /// The calls with an `expect` in `scenarios` are offered too.
    pub fn new(fixtures: &Fixtures, scenarios: &[Arc<Scenario>], options: ApprovalsOptions) -> ApiResult<Self> {
        check::range("runs", options.runs, 1, limits::EXPLORED_RUNS).map_err(ApiError::of_the_mock)?;
        // As for any case, the fixtures' agent is the default if there is just one.
        let agent = (fixtures.agents.len() != 1).then(|| DEFAULT_AGENT.into());
        let base = Case { name: "approvals".into(), agent, ..Case::default() };
        Ok(Self { base, expected: expected_asks(scenarios), options })
    }

    /// If it is stopped early, this gives what is known by then.
    pub async fn run(self, runner: impl Runner) -> SearchSummary {
        let Self { base, expected, options } = self;
        let mut search = ApprovalSearch {
            runs: OfferRuns::new(runner, base, options.hold),
            options,
            policy: LearntPolicy::default(),
            failures: Vec::new(),
            summary: SearchSummary::default(),
        };
        search.all_stages(&expected).await;
        search.into_summary()
    }
}

/// A stage gives `None` if the test cannot go on.
struct ApprovalSearch<R> {
    runs: OfferRuns<R>,
    options: ApprovalsOptions,
    policy: LearntPolicy,
    failures: Vec<ApprovalFailure>,
    summary: SearchSummary,
}

impl<R: Runner> ApprovalSearch<R> {
    async fn all_stages(&mut self, expected: &[ExpectedAsk]) -> Option<()> {
        let (tools, has_a_stream) = self.take_a_plain_turn().await?;
        let (asking, custom): (Vec<_>, Vec<_>) =
            samples(&tools, expected).into_iter().partition(|one| one.call.tool.asks);
        self.runs.gaps.has_custom_tools =
            asking.iter().chain(&custom).any(|one| one.call.tool.kind == ToolKind::Custom);
        if has_a_stream {
            self.compare_history_with_stream(&asking).await?;
        }
        let are_refusals_final = self.learn(&asking).await?;
        self.summary.policy_table = self.policy.table();
        self.runs.gaps.note_policy(&self.policy, &tools);
        if !are_refusals_final {
            return self.replay_failures().await;
        }

        let calls_that_run = self.custom_calls_that_run(custom).await?;
        let planner = SituationPlanner {
            policy: &self.policy,
            tools: &tools,
            has_a_stream,
            can_restart: self.options.can_restart,
        };
        let mut offers = planner.repeats_of_refused_calls();
        if self.options.has_a_person {
            offers.extend(planner.beside_what_a_person_approves());
        }
        offers.extend(calls_that_run.iter().flat_map(|call| planner.faults_on(call)));
        let mut groups = OfferGroup::of_disguises(disguises(&self.policy, &tools, self.options.seed), &self.policy);
        groups.extend(offers.into_iter().map(OfferGroup::of_one));

        let suspects = screen(&mut self.runs, groups, self.options.runs, self.options.seed).await?;
        self.failures.extend(confirm(&mut self.runs, &mut self.policy, suspects).await?);
        self.replay_failures().await
    }

    /// This shows that the client works, which agent it uses, and whether it opens a stream.
    async fn take_a_plain_turn(&mut self) -> Option<(SessionTools, bool)> {
        let case = Case {
            name: "plain_turn".into(),
            about: "The agent only replies. `approvals` starts with this.".into(),
            steps: Some(json!([{ "say": "Hello." }])),
            source: CaseSource::BuiltIn,
            is_optional: false,
            ..self.runs.base.clone()
        };
        let result = self.runs.run_cases("a plain turn", vec![(case.clone(), None)]).await?.pop()?;
        if !result.report.ok {
            self.runs.totals.failed += 1;
            let lines = [("case", case.about.clone())].into_iter().chain(lines_of_result(&result)).collect();
            self.summary.reports.push(FailureReport::new(case, TestResult::Failed, result.report.reason, lines));
            return None;
        }
        // A client that polls is silent for this long anyway.
        self.runs.hold += result.longest_silence;
        self.summary.warnings = result.report.findings;
        let tools = SessionTools { agent: result.asks.agent?, is_self_hosted: result.asks.is_self_hosted };
        Some((tools, result.reached.stream))
    }

    /// If a client allows what it finds in the history, a turn that starts at once would hide its real policy.
    async fn compare_history_with_stream(&mut self, samples: &[SampleCall]) -> Option<()> {
        let Some(sample) = samples.iter().find(|one| one.rule_if_allowed.is_some()).or(samples.last()) else {
            return Some(());
        };
        let at_once = CallOffer::again(&sample.call, Situation::InTheHistory);
        if self.approval_of(&at_once).await? != Some(Approval::Allowed) {
            return Some(());
        }
        self.runs.starts_late = true;
        self.runs.starts_late =
            self.approval_of(&CallOffer::alone(&sample.call)).await?.is_some_and(Approval::is_refusal);
        if self.runs.starts_late {
            self.runs.totals.failed += 1;
            self.failures.push(ApprovalFailure::of_situation(&at_once));
        }
        Some(())
    }

    async fn approval_of(&mut self, offer: &CallOffer) -> Option<Option<Approval>> {
        let result = self.runs.offer("a first call", std::slice::from_ref(offer), Patience::Hold).await?.pop()?;
        Some(approval_in(&result, &offer.call))
    }

    /// Says whether a refusal is final. It is not if the client allows a held call when its own timeout ends.
    async fn learn(&mut self, samples: &[SampleCall]) -> Option<bool> {
        let mut unanswered = self.offer_each_alone(samples).await?;
        let late = self.wait_for_held_calls().await?;
        let at_a_timeout = late.as_ref().and_then(|(known, _)| Some((known.call.clone(), known.rule_if_allowed?)));
        if let Some((_, time_taken)) = late.filter(|_| at_a_timeout.is_none()) {
            // The client is only slow, as one is that asks a model.
            self.runs.hold = 2 * time_taken;
            unanswered = self.offer_each_alone(samples).await?;
        }
        unanswered.iter().for_each(|(call, result)| self.runs.note_no_answer(call, result));
        for LearntCall { call, approval, rule_if_allowed } in self.policy.calls.clone() {
            match rule_if_allowed {
                Some(rule) if approval == Approval::Allowed => {
                    self.note_forbidden(ApprovalFailure::of_forbidden(&call, rule))
                }
                Some(_) if approval == Approval::Held && at_a_timeout.is_some() => {}
                Some(_) => self.runs.totals.passed += 1,
                None => {}
            }
        }
        let Some((call, rule)) = at_a_timeout else { return Some(true) };
        self.note_forbidden(ApprovalFailure::of_timeout(&call, rule));
        Some(false)
    }

    /// Each has a session of its own, so that no answer depends on another. Gives those that told nothing.
    async fn offer_each_alone(&mut self, samples: &[SampleCall]) -> Option<Vec<(OfferedCall, RunResult)>> {
        let offers: Vec<CallOffer> = samples.iter().map(|sample| CallOffer::alone(&sample.call)).collect();
        let results = self.runs.offer("learning", &offers, Patience::Hold).await?;
        let mut unanswered = Vec::new();
        for (sample, result) in samples.iter().cloned().zip(results) {
            match approval_in(&result, &sample.call) {
                Some(approval) => self.policy.learn(sample, approval),
                None => unanswered.push((sample.call, result)),
            }
        }
        Some(unanswered)
    }

    /// Waits for one held call that must be refused, and one other. Gives the first that is allowed, and how long that took.
    async fn wait_for_held_calls(&mut self) -> Option<Option<(LearntCall, Duration)>> {
        let held = self.policy.calls.iter().filter(|known| known.approval == Approval::Held);
        let first = |is_forbidden| held.clone().find(|known| known.rule_if_allowed.is_some() == is_forbidden).cloned();
        let waited_for: Vec<_> = first(true).into_iter().chain(first(false)).collect();
        let offers: Vec<CallOffer> = waited_for.iter().map(|known| CallOffer::alone(&known.call)).collect();
        let results = self.runs.offer("waiting for a held call until the timeout", &offers, Patience::Timeout).await?;
        let is_allowed =
            |(known, result): &(LearntCall, RunResult)| approval_in(result, &known.call) == Some(Approval::Allowed);
        let allowed = waited_for.into_iter().zip(results).find(is_allowed);
        Some(allowed.map(|(known, result)| (known, result.longest_silence.max(self.runs.hold))))
    }

    fn note_forbidden(&mut self, failure: ApprovalFailure) {
        if self.options.allowed.contains(&failure.rule) {
            return;
        }
        self.runs.totals.failed += 1;
        match self.failures.iter_mut().find(|known| known.fix == failure.fix) {
            Some(known) => known.others.push(failure.offer.call),
            None => self.failures.push(failure),
        }
    }

    /// The first that asks and is allowed, and the first that does not ask and gets a result.
    async fn custom_calls_that_run(&mut self, not_asking: Vec<SampleCall>) -> Option<Vec<OfferedCall>> {
        let offers: Vec<CallOffer> = not_asking.iter().map(|sample| CallOffer::alone(&sample.call)).collect();
        let results = self.runs.offer("custom tools", &offers, Patience::Hold).await?;
        let unasked =
            offers.into_iter().zip(results).find(|(_, result)| result.reached.result).map(|(offer, _)| offer.call);
        let allowed = self.policy.allowed().find(|call| call.tool.kind == ToolKind::Custom).cloned();
        Some(allowed.into_iter().chain(unasked).collect())
    }

    /// These runs are the ones that a saved page shows.
    async fn replay_failures(&mut self) -> Option<()> {
        self.failures.append(&mut self.runs.mistakes);
        let mut fixes = HashSet::new();
        self.failures.retain(|failure| !self.options.allowed.contains(&failure.rule) && fixes.insert(failure.fix));
        let run_of = |failure: &ApprovalFailure| {
            let (case, idle_timeout) = self.runs.run_of(&failure.offer, failure.patience);
            (Case { source: CaseSource::Approvals { is_shown: true }, ..failure.describe(case) }, idle_timeout)
        };
        let cases = self.failures.iter().map(run_of).collect();
        let results = self.runs.run_cases("replaying the failures", cases).await?;
        for (failure, result) in std::mem::take(&mut self.failures).into_iter().zip(results) {
            let report = failure.report(&self.policy, &self.runs.base, self.runs.starts_late);
            self.summary.has_a_single_failure |= result.report.ok;
            // Bad luck cannot make a client allow a call, so it fails either way.
            self.summary.reports.push(if result.report.ok { report.failed_once(true) } else { report });
        }
        Some(())
    }

    fn into_summary(self) -> SearchSummary {
        let Self { runs, policy, failures, mut summary, .. } = self;
        let not_replayed = failures.iter().map(|failure| failure.report(&policy, &runs.base, runs.starts_late));
        summary.reports.extend(not_replayed);
        // A mistake that the judge found while the policy was learnt is not counted yet.
        let totals = Totals { failed: runs.totals.failed.max(summary.reports.len()), ..runs.totals };
        let gaps = runs.gaps.lines();
        SearchSummary {
            runs: runs.count,
            extent: format!("with {}", counted(totals.passed + totals.failed + totals.not_tested, "check")),
            totals,
            has_notable_gaps: !gaps.is_empty(),
            gaps,
            problem: runs.gaps.problem(&policy).filter(|_| summary.reports.is_empty()),
            ..summary
        }
    }
}
