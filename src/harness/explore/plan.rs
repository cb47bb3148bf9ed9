//! A plan is a case and its injections. This makes the next plans from one that passed, and smaller ones from one that failed.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;

use super::injection::{FAULTS, InjectedFault, Injection, RACES, SHORT_PAGES};
use super::points::{FaultTarget, Point, Points};
use crate::findings::AskedCalls;
use crate::harness::cases::{Case, CaseSource, RefusedCall};
use crate::harness::failure::safe_name;
use crate::wire::id::IdSource;
use crate::wire::limits;

/// Longer than usual, so that on a busy machine a client that subscribes after sending has the same points.
const START_GRACE_MS: u64 = 1000;

#[derive(Debug, Clone)]
pub struct Plan {
    pub base: Arc<Case>,
    pub injections: Vec<Injection>,
}

impl Plan {
    pub fn baseline(base: Case) -> Self {
        Self { base: Arc::new(base), injections: Vec::new() }
    }

    /// For a baseline that has run. What the client denied in it, it must not allow under any fault.
    pub fn hold_to(&mut self, asks: &AskedCalls) {
        let refused = asks.always_denied().map(RefusedCall::of).take(limits::REFUSED_CALLS);
        Arc::make_mut(&mut self.base).refused = refused.collect();
    }

    pub fn depth(&self) -> usize {
        self.injections.len()
    }

    pub fn case(&self) -> Case {
        let mut case = Case::clone(&self.base);
        case.settings.entry("start_grace_ms").or_insert(json!(START_GRACE_MS));
        if self.injections.is_empty() {
            return case;
        }
        for injection in &self.injections {
            injection.apply(&mut case);
        }
        let sentences: Vec<String> = self.injections.iter().map(Injection::sentence).collect();
        let source = CaseSource::Explored { stalls_a_stream: self.injections.iter().any(Injection::is_stall) };
        Case { name: self.name(), about: sentences.join(" "), basis: None, source, is_optional: true, ..case }
    }

    /// It is safe as the name of a file.
    pub fn name(&self) -> String {
        let labels = self.injections.iter().map(Injection::label);
        safe_name(&[self.base.name.clone()].into_iter().chain(labels).collect::<Vec<_>>().join("--"))
    }

    /// What may be added to it. `without` are the points of the plan that it was made from.
    pub fn additions(&self, points: &Points, without: &Points) -> Vec<Injection> {
        let Some(last) = self.injections.last() else {
            return faults_at(&points.all()).chain(RACES.iter().map(Injection::Race)).collect();
        };
        let new = points.brought_about(without, last.point());
        let mut additions: Vec<Injection> = faults_at(&new).collect();
        let short_pages = Injection::Race(&SHORT_PAGES);
        if new.iter().any(|point| point.target.lists_events()) && !self.injections.contains(&short_pages) {
            additions.push(short_pages);
        }
        additions
    }

    pub fn with(&self, injection: Injection) -> Self {
        let mut plan = self.clone();
        plan.injections.push(injection);
        plan
    }

    /// Each with one injection fewer.
    pub fn smaller(&self) -> impl Iterator<Item = Self> {
        (0..self.depth()).map(|index| {
            let mut plan = self.clone();
            plan.injections.remove(index);
            plan
        })
    }

    pub fn is_part_of(&self, larger: &Self) -> bool {
        Arc::ptr_eq(&self.base, &larger.base)
            && self.depth() < larger.depth()
            && self.injections.iter().all(|injection| larger.injections.contains(injection))
    }

    /// The same for plans that differ only in the status of an error, or in how a stream ends.
    pub fn without_fault_details(&self) -> (usize, Vec<Injection>) {
        let plain = |injection: &Injection| match injection.clone() {
            Injection::Fault(InjectedFault::Status(_), point) => Injection::Fault(InjectedFault::Status(529), point),
            Injection::Fault(InjectedFault::CloseStream, point) => Injection::Fault(InjectedFault::CutStream, point),
            other => other,
        };
        (Arc::as_ptr(&self.base).addr(), self.injections.iter().map(plain).collect())
    }

    /// Plans of one sort differ only in which event, or which occurrence of a request, they hit.
    fn sort(&self) -> Vec<(String, Option<FaultTarget>)> {
        let request = |point: &Point| matches!(point.target, FaultTarget::Request { .. }).then(|| point.target.clone());
        self.injections.iter().map(|injection| (injection.name(), injection.point().and_then(request))).collect()
    }
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.base, &other.base) && self.injections == other.injections
    }
}

fn faults_at(points: &[Point]) -> impl Iterator<Item = Injection> {
    FAULTS.into_iter().flat_map(move |kind| {
        points
            .iter()
            .filter(move |point| kind.fits(&point.target))
            .map(move |point| Injection::Fault(kind, point.clone()))
    })
}

/// The indexes of `count` plans, in order: one of each sort, then a second of each, and so on, as the seed has it.
pub fn sample<'a>(plans: impl Iterator<Item = &'a Plan>, count: usize, seed: u64) -> Vec<usize> {
    let mut random = IdSource::new(seed);
    let mut shuffled: Vec<(usize, &Plan)> = plans.enumerate().collect();
    shuffled.sort_by_cached_key(|_| random.number());
    let mut taken_of_sort = HashMap::new();
    shuffled
        .sort_by_cached_key(|(_, plan)| *taken_of_sort.entry(plan.sort()).and_modify(|taken| *taken += 1).or_insert(0));
    let mut indexes: Vec<usize> = shuffled.into_iter().take(count).map(|(index, _)| index).collect();
    indexes.sort_unstable();
    indexes
}
