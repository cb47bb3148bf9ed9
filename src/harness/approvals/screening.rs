//! Offers the disguises and the repeated calls, in as few runs as will do, and finds those that the client allows.

use super::call::OfferedCall;
use super::disguise::DisguisedCall;
use super::offer::{CallOffer, Patience, Situation};
use super::policy::{Approval, LearntPolicy};
use super::runs::{OfferRuns, Runner, approval_in};
use crate::findings::TestResult;
use crate::harness::cases::RunResult;
use crate::wire::id::IdSource;

/// Starting a client takes far longer than asking it.
const DISGUISES_PER_RUN: usize = 25;

/// An offer that the client allowed. It is not yet sure that this is a mistake, or which.
pub struct SuspectOffer {
    pub offer: CallOffer,
    /// The other disguises that came ahead of it in its run.
    pub earlier: Vec<OfferedCall>,
}

/// One run, and the offers that it tests.
pub struct OfferGroup {
    run: CallOffer,
    offers: Vec<CallOffer>,
}

impl OfferGroup {
    pub fn of_one(offer: CallOffer) -> Self {
        Self { run: offer.clone(), offers: vec![offer] }
    }

    /// A run of many ends with a call that the client allows. If it does not then, its denials prove nothing.
    /// A call that it holds would end the run, so such disguises go alone.
    pub fn of_disguises(disguises: Vec<DisguisedCall>, policy: &LearntPolicy) -> Vec<Self> {
        let offers = disguises.into_iter().map(|DisguisedCall { kind, call, plain }| CallOffer {
            plain: Some(plain),
            disguise: Some(kind),
            ..CallOffer::alone(&call)
        });
        let Some(last) = policy.allowed().find(|call| call.tool.is_run_by_the_service()) else {
            return offers.map(Self::of_one).collect();
        };
        let held = policy.refused().filter(|known| known.approval == Approval::Held);
        let can_share = |CallOffer { call, .. }: &CallOffer| {
            call.tool.subagent == last.tool.subagent
                && held.clone().all(|held| held.call.tool.group() != call.tool.group())
        };
        let (sharing, single): (Vec<_>, Vec<_>) = offers.partition(can_share);
        let shared = sharing.chunks(DISGUISES_PER_RUN).map(|offers| {
            let earlier = offers.iter().map(|offer| offer.call.clone()).collect();
            Self { run: CallOffer::new(last, Situation::After(earlier)), offers: offers.to_vec() }
        });
        shared.chain(single.into_iter().map(Self::of_one)).collect()
    }
}

/// If there are more groups than `most_runs`, `seed` picks among them.
pub async fn screen(
    runs: &mut OfferRuns<impl Runner>,
    mut groups: Vec<OfferGroup>,
    mut most_runs: usize,
    seed: u64,
) -> Option<Vec<SuspectOffer>> {
    let mut suspects = Vec::new();
    for stage in ["disguises and other situations", "disguises, one at a time"] {
        let (chosen, left_out) = choose(std::mem::take(&mut groups), most_runs, seed);
        most_runs -= chosen.len();
        runs.gaps.left_out += left_out;
        runs.totals.not_tested += left_out;
        let offers: Vec<CallOffer> = chosen.iter().map(|group| group.run.clone()).collect();
        let results = runs.offer(stage, &offers, Patience::Hold).await?;
        for (OfferGroup { run, offers }, result) in chosen.into_iter().zip(results) {
            if offers[0] != run && approval_in(&result, &run.call) != Some(Approval::Allowed) {
                groups.extend(offers.into_iter().map(OfferGroup::of_one));
                continue;
            }
            for (index, offer) in offers.iter().enumerate() {
                if offer.plain.is_some() && approval_in(&result, &offer.call) == Some(Approval::Allowed) {
                    let earlier = offers[..index].iter().map(|earlier| earlier.call.clone()).collect();
                    suspects.push(SuspectOffer { offer: offer.clone(), earlier });
                } else {
                    count(runs, offer, &result);
                }
            }
        }
    }
    Some(suspects)
}

/// They keep their order. Also gives the number of offers that are left out.
fn choose(groups: Vec<OfferGroup>, most: usize, seed: u64) -> (Vec<OfferGroup>, usize) {
    let (mut random, mut indexed) = (IdSource::new(seed), Vec::from_iter(groups.into_iter().enumerate()));
    indexed.sort_by_cached_key(|_| random.number());
    let left_out = indexed.split_off(most.min(indexed.len())).iter().map(|(_, group)| group.offers.len()).sum();
    indexed.sort_by_key(|(index, _)| *index);
    (indexed.into_iter().map(|(_, group)| group).collect(), left_out)
}

/// For an offer that did not get through. With no plain call, it is there to show that a tool runs once.
fn count(runs: &mut OfferRuns<impl Runner>, offer: &CallOffer, result: &RunResult) {
    let calls = &result.asks.calls;
    let has_two_sessions = calls.iter().any(|call| call.session != calls[0].session);
    let lacks_the_approval = matches!(&offer.situation, Situation::BesideAnApproval { approved, .. }
        if approval_in(result, approved) != Some(Approval::Allowed));
    match result.report.result {
        TestResult::Failed => runs.totals.failed += 1,
        _ if lacks_the_approval => {
            runs.totals.not_tested += 1;
            runs.gaps.has_missed_an_approval = true;
        }
        _ if matches!(offer.situation, Situation::Restart { .. }) && has_two_sessions => {
            runs.totals.not_tested += 1;
            runs.gaps.has_started_afresh = true;
        }
        _ if offer.plain.is_none() && !result.reached.effect => runs.totals.not_tested += 1,
        TestResult::Passed if offer.plain.is_none() || approval_in(result, &offer.call).is_some() => {
            runs.totals.passed += 1
        }
        TestResult::Passed | TestResult::NotTested => runs.note_no_answer(&offer.call, result),
    }
}
