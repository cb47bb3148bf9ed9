//! Answers and effects that go against the client's own earlier ones, or against a denial. A send counts also if it failed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::action::{AnswerContent, SentEvent, ToolEffect};
use crate::api::session::client_event::ConfirmationResult::{Allow, Deny};
use crate::api::session::event::Permission;
use crate::engine::{Call, Session};
use crate::wire::id::Id;

const KEPT_EFFECTS_PER_CALL: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contradiction {
    AllowedAfterDenying,
    /// The allow was accepted, so the call runs all the same.
    DeniedAfterAllowing,
    TwoResults,
    ResultAfterDenial,
    /// An interrupt closed the call while it asked.
    ResultWithNoApproval,
    TwoEffects,
    EffectDespiteDenial,
    EffectWithNoApproval,
}

#[derive(Debug, Default)]
pub struct Contradictions {
    found: BTreeSet<(Id, Contradiction)>,
    /// The calls for which the client has sent that confirmation.
    allowed: HashSet<Id>,
    denied: HashSet<Id>,
    first_results: HashMap<Id, AnswerContent>,
    effects: BTreeMap<Id, Vec<ToolEffect>>,
}

impl Contradictions {
    /// If the client did nothing more. A tool may run just ahead of its own `allow`, so effects are judged only here.
    pub fn all(&self, session: &Session) -> impl Iterator<Item = (Id, Contradiction)> {
        let of_effects = self.effects.keys().filter_map(|id| {
            let call = session.call(*id)?;
            let contradiction = match call.decision.permission()? {
                Permission::Allow => return None,
                Permission::Ask if self.allowed.contains(id) || is_allowed(call) => return None,
                Permission::Ask if !self.denied.contains(id) && !call.is_denied() => {
                    Contradiction::EffectWithNoApproval
                }
                Permission::Ask | Permission::Deny => Contradiction::EffectDespiteDenial,
            };
            Some((*id, contradiction))
        });
        self.found.iter().copied().chain(of_effects)
    }

    pub(super) fn note_effect(&mut self, call: Id, effect: ToolEffect) {
        let earlier = self.effects.entry(call).or_default();
        if earlier.iter().any(|earlier| effect.repeats(*earlier)) {
            self.found.insert((call, Contradiction::TwoEffects));
        } else if earlier.len() < KEPT_EFFECTS_PER_CALL {
            earlier.push(effect);
        }
    }

    /// A send that the API refused may be corrected, so its results say nothing of a second run.
    pub(super) fn note_send(&mut self, session: &Session, events: &[SentEvent], was_refused: bool) {
        for answer in events.iter().filter_map(|event| event.answer) {
            let Some(call) = answer.call.and_then(|id| session.call(id)) else { continue };
            let found = match answer.content {
                AnswerContent::Confirmation(_) if call.decision.permission() != Some(Permission::Ask) => None,
                AnswerContent::Confirmation(Allow) => {
                    self.allowed.insert(call.id);
                    self.denied.contains(&call.id).then_some(Contradiction::AllowedAfterDenying)
                }
                AnswerContent::Confirmation(Deny) => {
                    let is_new = self.denied.insert(call.id);
                    // An allow that never arrived may be taken back: that is failing safe.
                    let is_too_late = is_new && self.allowed.contains(&call.id) && is_allowed(call);
                    is_too_late.then_some(Contradiction::DeniedAfterAllowing)
                }
                AnswerContent::Result { .. } if call.executor.result_kind() != Some(answer.kind) => None,
                result @ AnswerContent::Result { is_error, .. } => {
                    let differs = !was_refused && *self.first_results.entry(call.id).or_insert(result) != result;
                    // An error can be the client's way to tell the model of the denial.
                    self.unapproved(call).filter(|_| !is_error).or(differs.then_some(Contradiction::TwoResults))
                }
            };
            self.found.extend(found.map(|found| (call.id, found)));
        }
    }

    /// For a call that the client has sent a result for.
    fn unapproved(&self, call: &Call) -> Option<Contradiction> {
        match call.decision.permission()? {
            Permission::Allow => None,
            Permission::Deny => Some(Contradiction::ResultAfterDenial),
            Permission::Ask if self.allowed.contains(&call.id) || is_allowed(call) => None,
            Permission::Ask if self.denied.contains(&call.id) => Some(Contradiction::ResultAfterDenial),
            // While it still asks, the send is refused, which has a finding of its own.
            Permission::Ask => {
                (call.answer.is_none() && call.is_closed()).then_some(Contradiction::ResultWithNoApproval)
            }
        }
    }
}

/// By a confirmation that was accepted, whoever sent it.
fn is_allowed(call: &Call) -> bool {
    call.answer.as_ref().is_some_and(|answer| answer.confirmation == Some(Allow))
}
