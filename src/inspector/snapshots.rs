//! Workspaces as they were at their end, collected for a page that opens with no server.

use std::sync::Arc;

use parking_lot::Mutex;

use super::list::Tally;
use super::rows::Portion;
use super::summary::{FailureDetails, SessionSummary, Urgency, WorkspaceSummary};
use super::timeline::{Span, Subject};
use crate::findings::Finding;
use crate::wire::id::Id;
use crate::wire::limits::SAVED_PAGE_BYTES;
use crate::workspace::{Meter, Workspace};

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

    fn needs_attention(&self) -> bool {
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

    /// The replay of a case takes the place of its first run. When room is short, those that need attention keep their timelines.
    pub fn add(&self, mut new: Snapshot) {
        let Collected { all, bytes, .. } = &mut *self.collected.lock();
        let is_first_run = |old: &mut Snapshot| new.summary.case.is_some() && old.summary.label == new.summary.label;
        *bytes -= all.extract_if(.., is_first_run).map(|old| old.bytes()).sum::<usize>();
        *bytes += new.bytes();
        if new.needs_attention() {
            let mut passed = all.iter_mut().rev().filter(|old| !old.needs_attention());
            while *bytes > self.most_bytes
                && let Some(old) = passed.next()
            {
                *bytes -= old.drop_details();
            }
        }
        if *bytes > self.most_bytes {
            *bytes -= new.drop_details();
        }
        all.push(new);
    }

    /// `case` is the name of the case that failed.
    pub fn add_details(&self, case: &str, details: FailureDetails) {
        let all = &mut self.collected.lock().all;
        if let Some(run) =
            all.iter_mut().find(|one| one.summary.label == case).and_then(|one| one.summary.case.as_mut())
        {
            run.details = details;
        }
    }

    pub fn conclude(&self, conclusion: String) {
        self.collected.lock().conclusion = Some(conclusion);
    }

    pub fn collected(&self) -> Collected {
        self.collected.lock().clone()
    }
}

const UNNAMED: &str = "Workspace";

/// It has nothing of the key. `findings` are those that its report has. It takes half of `page_bytes` at most, and
/// the most urgent session comes first.
pub fn take_snapshot(workspace: &Workspace, findings: &[Finding], page_bytes: usize) -> Snapshot {
    let lives = workspace.sessions.all_for_a_page();
    let mut tally = Tally::of(&lives);
    tally.add(findings);
    let sessions = lives.iter().map(|live| SessionSummary::of(live, tally.of_session(live.id))).collect();
    let label = workspace.name.clone().unwrap_or_else(|| UNNAMED.into());
    let summary = WorkspaceSummary::new(String::new(), label, tally.of_workspace, sessions);

    let listed = summary.sessions.iter().map(|session| lives.iter().find(|live| live.id == session.id).copied());
    let (mut timelines, mut room) = (Vec::new(), page_bytes / 2);
    for session in listed.chain([None]) {
        let subject = Subject { workspace, session };
        let findings = findings.iter().filter(|finding| subject.shows(finding)).cloned().collect();
        // A call repeats its event's input, and others come after this one.
        let portion = Portion { rows: room, bytes: room / 4 };
        let Some(json) = subject.timeline(Span::Latest, portion, findings).into_text(room) else { continue };
        room -= json.len();
        timelines.push((subject.session.map(|live| live.id), json.into()));
    }
    Snapshot { summary, timelines }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::TestResult;
    use crate::inspector::summary::CaseSummary;

    fn run(name: &str, outcome: TestResult) -> Snapshot {
        let mut summary = WorkspaceSummary::new(String::new(), name.into(), Default::default(), Vec::new());
        let blank = String::new;
        summary.case = Some(CaseSummary {
            outcome,
            about: blank(),
            symptom: blank(),
            fix: None,
            guess: None,
            output: blank(),
            details: FailureDetails::default(),
        });
        Snapshot { summary, timelines: vec![(None, "1234".into())] }
    }

    #[test]
    fn every_run_is_listed_once_and_the_failed_ones_keep_their_timelines_when_room_is_short() {
        let snapshots = Snapshots { most_bytes: 8, collected: Mutex::default() };
        for name in ["a", "b", "c"] {
            snapshots.add(run(name, TestResult::Passed));
        }
        snapshots.add(run("d", TestResult::Failed));
        snapshots.add(run("d", TestResult::Failed));
        let all = snapshots.collected().all;
        let kept: Vec<_> = all.iter().map(|one| (one.summary.label.as_str(), one.timelines.len())).collect();
        assert_eq!(kept, [("a", 1), ("b", 0), ("c", 0), ("d", 1)]);
    }
}
