//! Workspaces as they were at their end, collected for a page that opens with no server.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::summary::{Outcome, Urgency, WorkspaceSummary};
use crate::runtime::meter::Meter;
use crate::wire::id::Id;
use crate::wire::limits::SAVED_PAGE_BYTES;

#[derive(Clone)]
pub struct Snapshot {
    pub summary: WorkspaceSummary,
    /// As JSON, each with its session's id or, for the workspace's own, none. Any can be missing for lack of room.
    pub timelines: Vec<(Option<Id>, Arc<str>)>,
}

pub struct Snapshots {
    /// For the timelines of all, and their clients' output.
    pub most_bytes: usize,
    collected: Mutex<Collected>,
}

#[derive(Clone, Default)]
pub struct Collected {
    /// Oldest first.
    pub all: Vec<Snapshot>,
    /// What an exploration in a test has found.
    pub conclusion: Option<String>,
    bytes: usize,
}

impl Snapshot {
    fn bytes(&self) -> usize {
        let output = self.summary.case.as_ref().map_or(0, |case| case.output.len());
        output + self.timelines.iter().map(|(_, json)| json.len()).sum::<usize>()
    }

    /// Leaves only its line in the list. Gives the bytes that this frees.
    fn drop_details(&mut self) -> usize {
        let bytes = self.bytes();
        self.timelines.clear();
        if let Some(case) = &mut self.summary.case {
            case.output = String::new();
        }
        bytes
    }

    fn is_in_trouble(&self) -> bool {
        self.summary.urgency() <= Urgency::Failing
    }
}

pub fn most_bytes_of_a_page(meter: &Meter) -> usize {
    SAVED_PAGE_BYTES.min(meter.limit() / 8)
}

impl Snapshots {
    pub fn new(meter: &Meter) -> Self {
        Self { most_bytes: most_bytes_of_a_page(meter), collected: Mutex::default() }
    }

    /// The replay of a case takes the place of its first run. When room is short, those in trouble keep their timelines.
    pub fn add(&self, mut new: Snapshot) {
        let Collected { all, bytes, .. } = &mut *self.collected.lock();
        let is_first_run = |old: &mut Snapshot| new.summary.case.is_some() && old.summary.label == new.summary.label;
        *bytes -= all.extract_if(.., is_first_run).map(|old| old.bytes()).sum::<usize>();
        *bytes += new.bytes();
        if new.is_in_trouble() {
            let mut untroubled = all.iter_mut().rev().filter(|old| !old.is_in_trouble());
            while *bytes > self.most_bytes
                && let Some(old) = untroubled.next()
            {
                *bytes -= old.drop_details();
            }
        }
        if *bytes > self.most_bytes {
            *bytes -= new.drop_details();
        }
        all.push(new);
    }

    /// Only at its end does an exploration know which runs it excuses.
    pub fn excuse(&self, excused: &HashSet<String>) {
        let collected = &mut *self.collected.lock();
        let summaries = collected.all.iter_mut().map(|snapshot| &mut snapshot.summary);
        for case in summaries.filter(|summary| excused.contains(&summary.label)).flat_map(|summary| &mut summary.case) {
            case.outcome = Outcome::Excused;
        }
    }

    pub fn conclude(&self, conclusion: String) {
        self.collected.lock().conclusion = Some(conclusion);
    }

    pub fn collected(&self) -> Collected {
        self.collected.lock().clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::inspection::summary::CaseSummary;

    fn run(name: &str, outcome: Outcome) -> Snapshot {
        let mut summary = WorkspaceSummary::new(String::new(), name.into(), Default::default(), Vec::new());
        let blank = String::new;
        summary.case = Some(CaseSummary { outcome, about: blank(), symptom: blank(), fix: None, output: blank() });
        Snapshot { summary, timelines: vec![(None, "1234".into())] }
    }

    #[test]
    fn every_run_is_listed_once_and_the_failed_ones_keep_their_timelines_when_room_is_short() {
        let snapshots = Snapshots { most_bytes: 8, collected: Mutex::default() };
        for name in ["a", "b", "c"] {
            snapshots.add(run(name, Outcome::Passed));
        }
        snapshots.add(run("d", Outcome::Failed));
        snapshots.add(run("d", Outcome::Failed));
        let all = snapshots.collected().all;
        let kept: Vec<_> = all.iter().map(|one| (one.summary.label.as_str(), one.timelines.len())).collect();
        assert_eq!(kept, [("a", 1), ("b", 0), ("c", 0), ("d", 1)]);
    }
}
