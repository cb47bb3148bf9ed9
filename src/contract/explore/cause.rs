//! Which failures are probably one mistake.

use super::disturbance::{Disturbance, FaultKind};
use super::plan::Plan;
use super::points::Target;
use crate::contract::cases::{RunResult, Verdict};
use crate::contract::rule::FindingRule;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cause {
    pub trouble: Trouble,
    pub reaction: Reaction,
    /// The rules that the client broke by what it sent.
    violations: Vec<FindingRule>,
}

/// What the last disturbance put the client through. One piece of a client's code meets each.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Trouble {
    /// The case of this name, as it is.
    Undisturbed(String),
    Error(Target),
    /// One that the client gave up on. Where it did so makes no difference.
    Outage,
    LostResponse(Target),
    BrokenStream,
    SlowStream,
    Race(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reaction {
    Hung,
    /// It still held a stalled stream when its time was up. Its timeout may only be longer than that.
    KeptWaiting,
    GaveUp,
    Crashed,
    ClaimedSuccess,
}

impl Cause {
    pub fn of(plan: &Plan, result: &RunResult) -> Self {
        let errors = result.evidence.report.findings.iter().filter(|finding| finding.is_error());
        let is_by_omission =
            |rule: &FindingRule| matches!(rule, FindingRule::UnansweredCall | FindingRule::UnexpectedAnswer);
        let mut violations: Vec<FindingRule> =
            errors.map(|finding| finding.rule).filter(|rule| !is_by_omission(rule)).collect();
        violations.sort();
        violations.dedup();
        let reaction = Reaction::of(plan, result);
        let trouble = if reaction == Reaction::GaveUp { Trouble::Outage } else { Trouble::of(plan) };
        Self { trouble, reaction, violations }
    }

    /// Then it fails only in strict mode.
    pub fn is_excusable(&self) -> bool {
        matches!(self.reaction, Reaction::KeptWaiting | Reaction::GaveUp) && self.violations.is_empty()
    }

    pub fn excuses(&self, result: &RunResult) -> bool {
        self.is_excusable() && !result.evidence.report.is_strict()
    }

    pub fn is_shown_by(&self, rule: FindingRule) -> bool {
        self.violations.contains(&rule)
    }

    /// Whether this plan would probably cost the time of the same hang again.
    pub fn would_hang(&self, plan: &Plan) -> bool {
        match self.reaction {
            Reaction::Hung => self.trouble == Trouble::of(plan),
            Reaction::KeptWaiting => plan.disturbances.last().is_some_and(Disturbance::is_stall),
            Reaction::GaveUp | Reaction::Crashed | Reaction::ClaimedSuccess => false,
        }
    }
}

impl Trouble {
    fn of(plan: &Plan) -> Self {
        match plan.disturbances.last() {
            None => Self::Undisturbed(plan.base.name.clone()),
            Some(Disturbance::Race(race)) => Self::Race(race.setting),
            Some(Disturbance::Fault(kind, point)) => match kind {
                FaultKind::Status(_) | FaultKind::Outage => Self::Error(point.target.clone()),
                FaultKind::LoseResponse => Self::LostResponse(point.target.clone()),
                FaultKind::SlowStream => Self::SlowStream,
                FaultKind::CutStream | FaultKind::CloseStream | FaultKind::StallStream => Self::BrokenStream,
            },
        }
    }
}

impl Reaction {
    fn of(plan: &Plan, RunResult { evidence, verdict, .. }: &RunResult) -> Self {
        if *verdict == Verdict::GaveUp {
            return Self::GaveUp;
        }
        if !evidence.exit.is_hang() {
            return if evidence.exit.claims_success() { Self::ClaimedSuccess } else { Self::Crashed };
        }
        let has_stall = plan.disturbances.iter().any(Disturbance::is_stall);
        let is_waiting = has_stall && evidence.finish.is_none() && evidence.trace.ends_on_a_stalled_stream();
        if is_waiting { Self::KeptWaiting } else { Self::Hung }
    }
}
