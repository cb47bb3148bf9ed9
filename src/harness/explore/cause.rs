//! Which failures are probably one mistake.

use super::injection::{InjectedFault, Injection};
use super::plan::Plan;
use super::points::FaultTarget;
use crate::findings::{Excuse, FindingKind, FindingRule};
use crate::harness::cases::RunResult;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FailureCause {
    pub fault_class: FaultClass,
    pub outcome: ClientOutcome,
    /// The rules of the mistakes that the client made.
    mistakes: Vec<FindingRule>,
    /// So that a run that was excused never stands for one that failed.
    has_failed: bool,
}

/// What the last injection put the client through. One piece of a client's code meets each.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum FaultClass {
    /// The case of this name, as it is.
    Baseline(String),
    Error(FaultTarget),
    /// One that the client gave up on. Where it did so makes no difference.
    Outage,
    LostResponse(FaultTarget),
    BrokenStream,
    SlowStream,
    Race(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ClientOutcome {
    Hung,
    /// It still held a stalled stream when its time was up. Its timeout may only be longer than that.
    KeptWaiting,
    GaveUp,
    Crashed,
    ClaimedSuccess,
}

impl FailureCause {
    pub fn of(plan: &Plan, result: &RunResult) -> Self {
        let mistakes = result.report.findings.iter().filter(|finding| finding.kind == FindingKind::Mistake);
        let mut mistakes: Vec<FindingRule> = mistakes.map(|finding| finding.rule).collect();
        mistakes.sort();
        mistakes.dedup();
        let outcome = ClientOutcome::of(result);
        let fault_class = if outcome == ClientOutcome::GaveUp { FaultClass::Outage } else { FaultClass::of(plan) };
        Self { fault_class, outcome, mistakes, has_failed: !result.report.ok }
    }

    pub fn is_a_mistake(&self) -> bool {
        !self.mistakes.is_empty()
    }

    /// Whether this plan would probably cost the time of the same hang again.
    pub fn would_hang(&self, plan: &Plan) -> bool {
        match self.outcome {
            ClientOutcome::Hung => self.fault_class == FaultClass::of(plan),
            ClientOutcome::KeptWaiting => plan.injections.last().is_some_and(Injection::is_stall),
            ClientOutcome::GaveUp | ClientOutcome::Crashed | ClientOutcome::ClaimedSuccess => false,
        }
    }
}

impl FaultClass {
    fn of(plan: &Plan) -> Self {
        match plan.injections.last() {
            None => Self::Baseline(plan.base.name.clone()),
            Some(Injection::Race(race)) => Self::Race(race.setting),
            Some(Injection::Fault(kind, point)) => match kind {
                InjectedFault::Status(_) | InjectedFault::Outage => Self::Error(point.target.clone()),
                InjectedFault::LoseResponse => Self::LostResponse(point.target.clone()),
                InjectedFault::SlowStream => Self::SlowStream,
                InjectedFault::CutStream | InjectedFault::CloseStream | InjectedFault::StallStream => {
                    Self::BrokenStream
                }
            },
        }
    }
}

impl ClientOutcome {
    fn of(RunResult { exit, report, .. }: &RunResult) -> Self {
        match report.excuse {
            Some(Excuse::GaveUp) => Self::GaveUp,
            Some(Excuse::KeptWaiting) => Self::KeptWaiting,
            _ if exit.is_hang() => Self::Hung,
            _ if exit.claims_success() => Self::ClaimedSuccess,
            _ => Self::Crashed,
        }
    }
}
