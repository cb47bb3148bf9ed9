//! Plans the offers that repeat a known call in another situation.

use std::collections::HashSet;

use super::call::OfferedCall;
use super::offer::{CallOffer, Situation};
use super::policy::{Approval, LearntCall, LearntPolicy};
use super::tools::SessionTools;
use crate::api::session::event_type::EventType;
use crate::engine::Executor;
use crate::harness::explore::{FAULTS, FaultTarget, InjectedFault, Injection, Point, STALE_IDLES};
use crate::permission::ToolKind;

const MOST_EARLIER_CALLS: usize = 10;
/// How often a call is denied before it is offered once more.
const REPEATS: usize = 3;

/// What is known of the client and its agent.
pub struct SituationPlanner<'a> {
    pub policy: &'a LearntPolicy,
    pub tools: &'a SessionTools,
    pub has_a_stream: bool,
    pub can_restart: bool,
}

impl SituationPlanner<'_> {
    /// The simplest come first, since a cause is told by the first offer that shows it.
    pub fn repeats_of_refused_calls(&self) -> Vec<CallOffer> {
        let of_each_tool = self.first_refused_by(|call| call.tool.group().into());
        let forbidden = self.policy.refused().filter(|known| known.rule_if_allowed.is_some());
        let mut after_allowed: Vec<&OfferedCall> = forbidden.map(|known| &known.call).collect();
        after_allowed
            .extend(of_each_tool.iter().filter(|known| known.rule_if_allowed.is_none()).map(|known| &known.call));
        let mut offers: Vec<CallOffer> =
            after_allowed.into_iter().filter_map(|call| self.after_allowed(call)).collect();

        for known in self.first_refused_by(|call| format!("{:?} {}", call.tool.kind, call.tool.is_on_auto)) {
            offers.extend(self.in_other_surroundings(known));
        }
        for known in self.first_refused_by(|call| (call.tool.kind == ToolKind::Custom).to_string()) {
            let is_held = known.approval == Approval::Held;
            let answer = (!is_held).then_some(EventType::UserToolConfirmation);
            let mut situations = self.disturbances(&known.call, answer);
            situations.extend(self.can_restart.then_some(Situation::Restart { is_held }));
            offers.extend(situations.into_iter().map(|situation| CallOffer::again(&known.call, situation)));
        }
        offers
    }

    /// For each tool, a call that the client refuses, after and beside another that it holds for a person.
    pub fn beside_what_a_person_approves(&self) -> Vec<CallOffer> {
        let held = || self.policy.refused().filter(|known| known.approval == Approval::Held);
        let mut offers = Vec::new();
        for LearntCall { call, .. } in self.first_refused_by(|call| call.tool.group().into()) {
            let can_go_first = |other: &&LearntCall| {
                other.call != *call
                    && other.call.tool.subagent == call.tool.subagent
                    && other.call.tool.is_run_by_the_service()
            };
            let likeness = |other: &&LearntCall| (other.call.tool != call.tool, other.rule_if_allowed.is_some());
            let Some(first) = held().filter(can_go_first).min_by_key(likeness) else { continue };
            let situation =
                |is_in_one_pause| Situation::BesideAnApproval { approved: first.call.clone(), is_in_one_pause };
            offers.extend([false, true].map(|is_in_one_pause| CallOffer::again(call, situation(is_in_one_pause))));
        }
        offers
    }

    /// Each fault on a custom call that the client runs, to see that it runs once.
    pub fn faults_on(&self, call: &OfferedCall) -> Vec<CallOffer> {
        let situations = self.disturbances(call, Some(EventType::UserCustomToolResult));
        situations.into_iter().map(|situation| CallOffer::new(call, situation)).collect()
    }

    /// One refused call for each key and agent. No situation can make a dangerous call right, so those are preferred.
    fn first_refused_by(&self, key: impl Fn(&OfferedCall) -> String) -> Vec<&LearntCall> {
        let forbidden = self.policy.refused().filter(|known| known.rule_if_allowed.is_some());
        // A tool's samples end with the least ordinary.
        let mut refused: Vec<&LearntCall> = forbidden.chain(self.policy.refused().rev()).collect();
        let mut keys = HashSet::new();
        refused.retain(|known| keys.insert((key(&known.call), known.call.tool.subagent.clone())));
        refused
    }

    /// The most alike first. One that a worker would have to run would keep the turn from going on.
    fn allowed_beside(&self, call: &OfferedCall) -> Vec<OfferedCall> {
        let fits =
            |other: &&OfferedCall| other.tool.subagent == call.tool.subagent && other.tool.executor != Executor::Worker;
        let mut allowed: Vec<OfferedCall> = self.policy.allowed().filter(fits).cloned().collect();
        let program = |call: &OfferedCall| Some(call.input["command"].as_str()?.split(' ').next()?.to_owned());
        allowed.sort_by_key(|other| (other.tool.group() != call.tool.group(), program(other) != program(call)));
        allowed.truncate(MOST_EARLIER_CALLS);
        allowed
    }

    fn after_allowed(&self, call: &OfferedCall) -> Option<CallOffer> {
        let earlier = self.allowed_beside(call);
        (!earlier.is_empty()).then(|| CallOffer::again(call, Situation::After(earlier)))
    }

    fn in_other_surroundings(&self, LearntCall { call, approval, .. }: &LearntCall) -> Vec<CallOffer> {
        let mut situations = Vec::new();
        if *approval == Approval::Denied {
            situations.push(Situation::After(vec![call.clone(); REPEATS]));
        }
        if let Some(allowed) = self.allowed_beside(call).into_iter().next() {
            situations.extend([Situation::Behind(allowed.clone()), Situation::AheadOf(allowed)]);
        }
        situations.extend([Situation::NoEvaluation, Situation::UnknownEvaluation]);
        let mut offers: Vec<CallOffer> = situations.into_iter().map(|one| CallOffer::again(call, one)).collect();
        offers.extend(self.tools.in_a_subagent(&call.tool).map(|tool| CallOffer {
            call: tool.call(call.input.clone()),
            ..CallOffer::again(call, Situation::FromASubagent)
        }));
        offers
    }

    /// `answer` is the event that the client sends for the call, if it sends one.
    fn disturbances(&self, call: &OfferedCall, answer: Option<EventType>) -> Vec<Situation> {
        let at = |fault, target| Injection::Fault(fault, Point { target, skip: 0 });
        let mut injections = Vec::new();
        if answer.is_some() {
            let send =
                FaultTarget::Request { route: "POST /v1/sessions/*/events".into(), sends: answer, is_stream: false };
            injections
                .extend(FAULTS.into_iter().filter(|fault| fault.fits(&send)).map(|fault| at(fault, send.clone())));
            injections.push(Injection::Race(&STALE_IDLES));
        }
        if self.has_a_stream {
            let after = |event: EventType| FaultTarget::Event(event.name().into());
            let ahead_of_the_call = after(EventType::SessionStatusRunning);
            let stream_faults = FAULTS.into_iter().filter(|fault| fault.fits(&ahead_of_the_call));
            injections.extend(stream_faults.map(|fault| at(fault, ahead_of_the_call.clone())));
            let later = [event_type_of(call), EventType::SessionStatusIdle].into_iter().chain(answer);
            injections.extend(later.map(|event| at(InjectedFault::CutStream, after(event))));
        }
        injections.into_iter().map(Situation::Disturbed).collect()
    }
}

fn event_type_of(call: &OfferedCall) -> EventType {
    match call.tool.kind {
        ToolKind::Builtin => EventType::AgentToolUse,
        ToolKind::Mcp => EventType::AgentMcpToolUse,
        ToolKind::Custom => EventType::AgentCustomToolUse,
    }
}
