//! The points of a run at which a fault can be placed.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::api::session::event_type::EventType;
use crate::findings::{Trace, TraceEntry};

/// Of requests that an injection has added to a route: such as the first two pages of a history.
const ADDED_PER_TARGET: usize = 2;
/// Further deltas are like these.
const DELTAS: usize = 2;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum FaultTarget {
    Request { route: String, sends: Option<EventType>, is_stream: bool },
    Event(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Point {
    pub target: FaultTarget,
    /// How many matches of the target come before it, as a fault counts them.
    pub skip: usize,
}

/// The points of one run, in order.
#[derive(Debug, Default)]
pub struct Points(Vec<Passed>);

#[derive(Debug)]
struct Passed {
    point: Point,
    is_faulted: bool,
}

impl Points {
    /// A poll that can only have found what the last one did is no point, so their number does not depend on speed.
    pub fn of(trace: &Trace) -> Self {
        let mut counts: HashMap<FaultTarget, usize> = HashMap::new();
        let mut polled = HashSet::new();
        let mut points = Vec::new();
        for entry in &trace.entries {
            let targets = targets_of(entry);
            let point = targets
                .first()
                .map(|target| Point { target: target.clone(), skip: counts.get(target).copied().unwrap_or(0) });
            for target in targets {
                *counts.entry(target).or_default() += 1;
            }
            if entry.is_progress() {
                polled.clear();
            } else if entry.request().is_some_and(|request| !polled.insert(&request.target)) {
                continue;
            }
            points.extend(point.map(|point| Passed { point, is_faulted: entry.is_faulted() }));
        }
        Self(points)
    }

    /// Requests first, since their order among the events is a matter of chance.
    pub fn all(&self) -> Vec<Point> {
        let is_a_late_delta = |point: &Point| point.target.is_event("event_delta") && point.skip >= DELTAS;
        let mut points: Vec<Point> = unfaulted(&self.0).filter(|point| !is_a_late_delta(point)).cloned().collect();
        points.sort_by_key(|point| matches!(point.target, FaultTarget::Event(_)));
        points
    }

    /// Those that the run without its last injection lacked. `fault` is where that one was, unless it is a setting.
    pub fn brought_about(&self, without: &Self, fault: Option<&Point>) -> Vec<Point> {
        let is_fault = |passed: &Passed| passed.is_faulted && Some(&passed.point) == fault;
        let Some(start) = fault.map_or(Some(0), |_| self.0.iter().position(is_fault)) else { return Vec::new() };
        let later = &self.0[start..];
        let mut added: HashMap<&FaultTarget, usize> = HashMap::new();
        let mut points = Vec::new();
        for point in unfaulted(later).filter(|point| matches!(point.target, FaultTarget::Request { .. })) {
            let excess = || self.count(&point.target).saturating_sub(without.count(&point.target));
            let left = added.entry(&point.target).or_insert_with(|| excess().min(ADDED_PER_TARGET));
            if *left > 0 {
                *left -= 1;
                points.push(point.clone());
            }
        }
        if let Some(opening) = points.iter().find(|point| point.target.opens_a_stream()) {
            points.extend(first_events_after(opening, later));
        }
        points
    }

    /// How often each request was made and each event was streamed. Their order is partly a matter of chance.
    pub fn counts(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for passed in &self.0 {
            *counts.entry(format!("{:?}", passed.point.target)).or_default() += 1;
        }
        counts
    }

    fn count(&self, target: &FaultTarget) -> usize {
        self.0.iter().filter(|passed| passed.point.target == *target).count()
    }
}

impl FaultTarget {
    pub fn opens_a_stream(&self) -> bool {
        matches!(self, Self::Request { is_stream: true, .. })
    }

    pub fn lists_events(&self) -> bool {
        matches!(self, Self::Request { route, .. } if route.starts_with("GET ") && route.ends_with("/events"))
    }

    fn is_event(&self, wanted: &str) -> bool {
        matches!(self, Self::Event(kind) if kind == wanted)
    }
}

/// All that a fault can aim at to hit the entry, the narrowest first.
fn targets_of(entry: &TraceEntry) -> Vec<FaultTarget> {
    match entry {
        TraceEntry::Request(request) => {
            let target =
                |sends| FaultTarget::Request { route: request.route.clone(), sends, is_stream: request.is_stream };
            request.sends.iter().map(|kind| target(Some(*kind))).chain([target(None)]).collect()
        }
        TraceEntry::Event(event) if !event.kind.is_empty() => vec![FaultTarget::Event(event.kind.clone())],
        TraceEntry::Event(_) => Vec::new(),
    }
}

fn unfaulted(points: &[Passed]) -> impl Iterator<Item = &Point> {
    points.iter().filter(|passed| !passed.is_faulted).map(|passed| &passed.point)
}

/// Of a new stream: its first event, and its first idle.
fn first_events_after(opening: &Point, points: &[Passed]) -> Vec<Point> {
    let later = unfaulted(points).skip_while(|point| *point != opening);
    let mut events = later.filter(|point| matches!(point.target, FaultTarget::Event(_)));
    let first = events.next();
    let idle = events.find(|point| point.target.is_event("session.status_idle"));
    first.into_iter().chain(idle).cloned().collect()
}
