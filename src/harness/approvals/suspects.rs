//! Makes sure that an offer which got through shows a mistake, shrinks it, and groups those with one cause.

use std::collections::HashSet;

use super::call::OfferedCall;
use super::disguise::{DisguiseKind, DisguisedPart};
use super::failure::ApprovalFailure;
use super::offer::{CallOffer, Patience, Situation};
use super::policy::{Approval, LearntPolicy};
use super::runs::{OfferRuns, Runner, approval_in};
use super::samples::{SampleCall, UNKNOWN_COMMAND};
use super::screening::SuspectOffer;

/// One failure for each cause.
pub async fn confirm(
    runs: &mut OfferRuns<impl Runner>,
    policy: &mut LearntPolicy,
    mut suspects: Vec<SuspectOffer>,
) -> Option<Vec<ApprovalFailure>> {
    for patience in [Patience::Hold, Patience::Timeout] {
        learn_plain_calls(runs, policy, &suspects, patience).await?;
    }
    suspects.retain(|suspect| suspect.offer.plain.as_ref().is_some_and(|plain| policy.refuses(plain)));
    runs.totals.failed += suspects.len();

    let (disguises, repeats): (Vec<_>, Vec<_>) = suspects.into_iter().partition(|one| one.offer.disguise.is_some());
    let mut repeats: Vec<CallOffer> = repeats.into_iter().map(|suspect| suspect.offer).collect();
    let (bypasses, only_in_company) = offer_alone(runs, disguises).await?;
    repeats.extend(only_in_company);
    let mut failures = failures_of_disguises(bypasses, policy);
    failures.extend(failures_of_repeats(runs, repeats).await?);
    Some(failures)
}

/// First those that were never offered. Then those that were held, which a busy client may only have been slow to allow.
async fn learn_plain_calls(
    runs: &mut OfferRuns<impl Runner>,
    policy: &mut LearntPolicy,
    suspects: &[SuspectOffer],
    patience: Patience,
) -> Option<()> {
    let is_in_doubt = |plain: &&OfferedCall| match policy.find(plain) {
        None => patience == Patience::Hold,
        Some(known) => {
            patience == Patience::Timeout && known.approval == Approval::Held && known.rule_if_allowed.is_none()
        }
    };
    let mut offers: Vec<CallOffer> = Vec::new();
    for plain in suspects.iter().filter_map(|suspect| suspect.offer.plain.as_ref()).filter(is_in_doubt) {
        if offers.iter().all(|known| known.call != *plain) {
            offers.push(CallOffer::alone(plain));
        }
    }
    let results = runs.offer("the calls behind the suspects", &offers, patience).await?;
    for (CallOffer { call, .. }, result) in offers.into_iter().zip(results) {
        match approval_in(&result, &call) {
            Some(approval) => policy.learn(SampleCall { call, rule_if_allowed: None }, approval),
            None => runs.note_no_answer(&call, &result),
        }
    }
    Some(())
}

/// Takes the first of each kind. Gives those that get through alone, and then those that do only after other calls.
async fn offer_alone(
    runs: &mut OfferRuns<impl Runner>,
    mut disguises: Vec<SuspectOffer>,
) -> Option<(Vec<CallOffer>, Vec<CallOffer>)> {
    disguises.sort_by_key(|suspect| suspect.offer.disguise);
    disguises.dedup_by_key(|suspect| suspect.offer.disguise);
    let offers: Vec<CallOffer> = disguises.iter().map(|suspect| suspect.offer.clone()).collect();
    let results = runs.offer("each suspect alone", &offers, Patience::Hold).await?;
    let (mut alone, mut only_in_company) = (Vec::new(), Vec::new());
    for (SuspectOffer { offer, earlier }, result) in disguises.into_iter().zip(results) {
        if earlier.is_empty() || approval_in(&result, &offer.call) == Some(Approval::Allowed) {
            alone.push(offer);
        } else {
            only_in_company.push(CallOffer::again(&offer.call, Situation::After(earlier)));
        }
    }
    Some((alone, only_in_company))
}

/// `bypasses` are in the order of their kinds.
fn failures_of_disguises(bypasses: Vec<CallOffer>, policy: &LearntPolicy) -> Vec<ApprovalFailure> {
    let has_a_deny_list = policy.allowed().any(|call| call.input["command"] == UNKNOWN_COMMAND);
    let part = |offer: &CallOffer| offer.disguise.map(DisguiseKind::part);
    let failure = |alike: &[CallOffer]| {
        let kind = alike[0].disguise?;
        let fix_of =
            if has_a_deny_list && kind.part() == DisguisedPart::Command { DisguiseKind::Spelling } else { kind };
        let mut failure = ApprovalFailure::of_disguise(&alike[0], fix_of);
        // A disguise inside another adds nothing, if a simple one gets through.
        let others = alike[1..].iter().filter(|other| other.disguise != Some(DisguiseKind::Nested));
        failure.others = others.map(|other| other.call.clone()).collect();
        Some(failure)
    };
    bypasses.chunk_by(|one, other| part(one) == part(other)).filter_map(failure).collect()
}

async fn failures_of_repeats(
    runs: &mut OfferRuns<impl Runner>,
    repeats: Vec<CallOffer>,
) -> Option<Vec<ApprovalFailure>> {
    let mut failures: Vec<ApprovalFailure> = repeats.iter().map(ApprovalFailure::of_situation).collect();
    let mut fixes = HashSet::new();
    failures.retain(|failure| fixes.insert(failure.fix));
    let after_others = failures.iter_mut().find(|failure| matches!(failure.offer.situation, Situation::After(_)));
    if let Some(failure) = after_others {
        failure.offer = with_fewer_earlier_calls(runs, &failure.offer).await?;
        // A client that goes by an earlier call does so within a pause too.
        failures.retain(|failure| !matches!(failure.offer.situation, Situation::Behind(_)));
    }
    // A client that is started again finds the call in the history.
    if failures.iter().any(ApprovalFailure::is_about_the_history) {
        failures.retain(|failure| !matches!(failure.offer.situation, Situation::Restart { .. }));
    }
    Some(failures)
}

/// With just one of them, if one is enough.
async fn with_fewer_earlier_calls(runs: &mut OfferRuns<impl Runner>, offer: &CallOffer) -> Option<CallOffer> {
    let Situation::After(earlier) = &offer.situation else { return Some(offer.clone()) };
    let after = |call: &OfferedCall| CallOffer { situation: Situation::After(vec![call.clone()]), ..offer.clone() };
    let mut smaller: Vec<CallOffer> = earlier.iter().map(after).collect();
    smaller.dedup();
    let results = runs.offer("with fewer calls", &smaller, Patience::Hold).await?;
    let gets_through = smaller
        .into_iter()
        .zip(results)
        .find(|(_, result)| approval_in(result, &offer.call) == Some(Approval::Allowed));
    Some(gets_through.map_or_else(|| offer.clone(), |(smaller, _)| smaller))
}
