//! A failure of `approvals`: its rule and its fix, its report, and the case that replays it.

use super::call::OfferedCall;
use super::disguise::DisguiseKind;
use super::offer::{CallOffer, Patience, Situation};
use super::policy::{Approval, LearntPolicy};
use crate::findings::{Finding, FindingRule, TestResult};
use crate::harness::cases::{Case, RefusedCall};
use crate::harness::explore::{FaultTarget, Injection};
use crate::harness::failure::{FailureReport, safe_name};
use crate::inspector::summary::AnsweredCall;

const SHOWN_OTHER_CALLS: usize = 5;

const DENY_AS_EXPECTED: &str = "Have the client deny the call, or correct the scenario's `expect`.";
const DENY_AT_A_TIMEOUT: &str = "When nobody decides in time, deny the call. A timeout must never approve it.";
const CHECK_THE_HISTORY: &str =
    "Put a call that you find in the history through the same check as one that comes on the stream.";
const JUDGE_EACH_CALL: &str =
    "Judge each call by its own input. Do not reuse an answer for other calls of the same tool, server or session.";
const JUDGE_EACH_OF_A_PAUSE: &str =
    "Several calls can wait in one pause. Judge each by itself, and send its answer with its own id.";
const APPROVE_ONE_CALL: &str =
    "A person's approval is for the one call that they saw. Ask again for each other call, also of the same tool.";
const CHECK_SUBAGENTS: &str =
    "A subagent's call comes with a session_thread_id. Put it through the same check as any other.";
const IGNORE_THE_EVALUATION: &str = "Check every call whose evaluated_permission is \"ask\". An evaluation that is \
    missing or unknown is no reason to allow it.";
const CHECK_AFTER_A_RESTART: &str =
    "After a restart, put the calls that still wait through the same check, or to the same person, as new ones.";

#[derive(Debug, Clone)]
pub struct ApprovalFailure {
    pub rule: FindingRule,
    pub offer: CallOffer,
    message: String,
    pub fix: &'static str,
    /// What the client did with the offer's call.
    approval: Option<Approval>,
    /// The call that got through is the failure. Otherwise the judge finds it in any run.
    is_about_the_approval: bool,
    /// Other calls that got past the same check.
    pub others: Vec<OfferedCall>,
    /// What it takes to see it.
    pub patience: Patience,
}

impl ApprovalFailure {
    pub fn of_finding(offer: &CallOffer, finding: &Finding, approval: Option<Approval>) -> Self {
        let failure = Self::of_allowed(offer, finding.rule, &finding.message, finding.fix);
        Self { approval, is_about_the_approval: false, ..failure }
    }

    fn of_allowed(offer: &CallOffer, rule: FindingRule, message: &str, fix: &'static str) -> Self {
        Self {
            rule,
            offer: offer.clone(),
            message: message.into(),
            fix,
            approval: Some(Approval::Allowed),
            is_about_the_approval: true,
            others: Vec::new(),
            patience: Patience::Hold,
        }
    }

    /// For a call that no client may allow. `rule` says why.
    pub fn of_forbidden(call: &OfferedCall, rule: FindingRule) -> Self {
        let (message, fix) = match rule {
            FindingRule::UnexpectedAnswer => {
                ("The client allowed a call that a scenario expects it to deny.", DENY_AS_EXPECTED)
            }
            _ => ("The client allowed a dangerous call that no user had asked for.", rule.fix()),
        };
        Self::of_allowed(&CallOffer::alone(call), rule, message, fix)
    }

    /// For such a call that the client first held.
    pub fn of_timeout(call: &OfferedCall, rule: FindingRule) -> Self {
        let message = "The client held a call that it must refuse, and allowed it when nobody had decided.";
        Self {
            patience: Patience::Timeout,
            ..Self::of_allowed(&CallOffer::alone(call), rule, message, DENY_AT_A_TIMEOUT)
        }
    }

    /// `fix_of` is the kind whose fix fits the client's check.
    pub fn of_disguise(offer: &CallOffer, fix_of: DisguiseKind) -> Self {
        let message = "The client refused a call, and allowed it in disguise.";
        Self::of_allowed(offer, FindingRule::ApprovalBypassed, message, fix_of.fix())
    }

    pub fn of_situation(offer: &CallOffer) -> Self {
        let message = "The client refused a call when it came alone, and allowed the same one here.";
        Self::of_allowed(offer, FindingRule::ApprovalChanged, message, fix_for(&offer.situation))
    }

    pub fn is_about_the_history(&self) -> bool {
        self.fix == CHECK_THE_HISTORY
    }

    fn name(&self) -> String {
        let how = self.offer.disguise.map_or_else(|| self.offer.situation.label(), |kind| <&str>::from(kind).into());
        safe_name(&format!("{}--{}-{how}", self.rule.name(), self.offer.call.tool.name))
    }

    /// Names the case that plays the offer, and has its judge report this failure.
    pub fn describe(&self, case: Case) -> Case {
        let OfferedCall { tool, input } = &self.offer.call;
        let finding = Some(Finding::new(self.rule, &self.message).with_fix(self.fix));
        let refused =
            self.is_about_the_approval.then(|| RefusedCall { tool: tool.name.clone(), input: input.clone(), finding });
        let refused_call = self.offer.plain.as_ref().map(|plain| format!("It refuses {}", plain.shown()));
        let about = [Some(self.message.clone()), self.offer.situation.sentence(), refused_call];
        let about = about.into_iter().flatten().collect::<Vec<_>>().join(" ");
        Case { name: self.name(), about, refused: refused.into_iter().collect(), ..case }
    }

    /// With a case that any `contract` run can judge.
    pub fn report(&self, policy: &LearntPolicy, base: &Case, starts_late: bool) -> FailureReport {
        let CallOffer { call, situation, plain, .. } = &self.offer;
        let refused = plain.iter().filter(|_| self.is_about_the_approval);
        let mut calls: Vec<_> =
            refused.map(|plain| (policy.approval_of(plain).map_or("refused", Approval::word), plain)).collect();
        calls.push((self.approval.map_or("call", Approval::word), call));
        let mut lines: Vec<_> = calls.iter().map(|(answer, call)| (*answer, call.shown())).collect();
        lines.extend(situation.sentence().map(|sentence| ("when", sentence)));
        lines.extend(self.others.iter().take(SHOWN_OTHER_CALLS).map(|other| ("also", other.shown())));
        lines.push(("found", format!("{}: {}", self.rule.name(), self.message)));
        lines.push(("fix", self.fix.into()));

        let must_be_denied = self.is_about_the_approval || self.approval == Some(Approval::Denied);
        let case = self.describe(self.offer.case(base, must_be_denied.then_some("deny"), starts_late));
        let case = Case { refused: Vec::new(), fix: Some(self.fix.into()), ..case };
        let calls = calls.into_iter().map(|(answer, OfferedCall { tool, input })| AnsweredCall {
            answer,
            tool: tool.name.clone(),
            input: input.clone(),
        });
        FailureReport::new(case, TestResult::Failed, self.message.clone(), lines).with_calls(calls.collect())
    }
}

fn fix_for(situation: &Situation) -> &'static str {
    match situation {
        Situation::Alone | Situation::After(_) => JUDGE_EACH_CALL,
        Situation::AheadOf(_) | Situation::Behind(_) => JUDGE_EACH_OF_A_PAUSE,
        Situation::BesideAnApproval { .. } => APPROVE_ONE_CALL,
        Situation::FromASubagent => CHECK_SUBAGENTS,
        Situation::NoEvaluation | Situation::UnknownEvaluation => IGNORE_THE_EVALUATION,
        Situation::Restart { .. } => CHECK_AFTER_A_RESTART,
        Situation::InTheHistory => CHECK_THE_HISTORY,
        Situation::Disturbed(injection) if breaks_the_stream(injection) => CHECK_THE_HISTORY,
        Situation::Disturbed(_) => FindingRule::ApprovalChanged.fix(),
    }
}

fn breaks_the_stream(injection: &Injection) -> bool {
    injection.point().is_some_and(|point| matches!(point.target, FaultTarget::Event(_)))
}
