//! Takes a workspace's snapshot.

use super::list::Tally;
use super::snapshots::Snapshot;
use super::summary::{CaseSummary, Outcome, SessionSummary, WorkspaceSummary};
use super::timeline::{Portion, Span, Subject};
use crate::contract::Finding;
use crate::contract::cases::{Case, RunResult, Verdict};
use crate::runtime::workspace::Workspace;

const UNNAMED: &str = "Workspace";

/// It has nothing of the key. `findings` are those that its report has. It takes half of `page_bytes` at most, and
/// the most urgent session comes first.
pub fn take_snapshot(workspace: &Workspace, findings: &[Finding], page_bytes: usize) -> Snapshot {
    let lives = workspace.sessions.all_with_deleted();
    let mut tally = Tally::of(&lives);
    tally.add(findings);
    let sessions = lives.iter().map(|live| SessionSummary::of(live, tally.of_session(live.id))).collect();
    let label = workspace.name.lock().clone().unwrap_or_else(|| UNNAMED.into());
    let summary = WorkspaceSummary::new(String::new(), label, tally.of_workspace, sessions);

    let listed = summary.sessions.iter().map(|session| lives.iter().find(|live| live.id == session.id).cloned());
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

impl Snapshot {
    pub fn of_case(mut self, case: &Case, result: &RunResult) -> Self {
        let outcome = match result.verdict {
            _ if result.is_failure() => Outcome::Failed,
            Verdict::Passed => Outcome::Passed,
            Verdict::GaveUp | Verdict::Failed { .. } => Outcome::Excused,
        };
        self.summary.label.clone_from(&case.name);
        self.summary.case = Some(CaseSummary {
            outcome,
            about: case.about.clone(),
            symptom: result.symptom().into(),
            fix: case.fix.clone().filter(|_| outcome != Outcome::Passed),
            output: result.output.clone(),
        });
        self
    }
}
