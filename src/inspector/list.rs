//! The list of workspaces and their sessions.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Serialize;

use super::json::{version_of, without_secrets};
use super::summary::{FindingCounts, LISTED, SessionSummary, Urgency, WorkspaceSummary};
use crate::findings::Finding;
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::workspace::sessions::table::LiveSession;
use crate::workspace::{Workspace, WorkspaceRegistry};

/// Each takes a thread.
const ASKED_AT_ONCE: usize = 4;

#[derive(Default, Serialize, JsonSchema)]
pub struct WorkspaceList {
    /// The most urgent first, and of those the newest.
    data: Vec<WorkspaceSummary>,
    /// How many are not shown.
    more: usize,
    /// Why `--watch` has kept the old fixtures.
    fixtures_problem: Option<String>,
    /// Pass it as `unless`. The answer then has nothing else until the list changes.
    version: String,
}

/// Each word of `filter` must be in a session's line, or in its workspace's.
pub async fn list(registry: Arc<WorkspaceRegistry>, filter: String, unless: Option<String>) -> Json<WorkspaceList> {
    let filter: Arc<str> = filter.to_lowercase().into();
    let summaries = stream::iter(registry.workspaces().into_iter().rev()).map(move |handle| {
        let filter = filter.clone();
        handle.executor.run(move |workspace| summarise(workspace, &filter))
    });
    let data = summaries.buffered(ASKED_AT_ONCE).filter_map(std::future::ready).collect().await;
    let problem = registry.shared.fixtures.problem();
    let writing = tokio::task::spawn_blocking(move || write(data, problem, unless.as_deref()));
    writing.await.expect("writing the list does not panic")
}

/// `data` is newest first.
fn write(
    mut data: Vec<WorkspaceSummary>,
    fixtures_problem: Option<String>,
    unless: Option<&str>,
) -> Json<WorkspaceList> {
    data.sort_by_key(WorkspaceSummary::urgency);
    let more = data.len().saturating_sub(LISTED);
    data.truncate(LISTED);
    let list = WorkspaceList { data, more, fixtures_problem, version: String::new() };
    let version = version_of(&list).to_string();
    if unless == Some(&version) {
        return Json::of(&WorkspaceList { version, ..WorkspaceList::default() });
    }
    without_secrets(&WorkspaceList { version, ..list })
}

fn summarise(workspace: &Workspace, filter: &str) -> Option<WorkspaceSummary> {
    let lives = workspace.sessions.all_for_a_page();
    let mut tally = Tally::of(&lives);
    tally.add(workspace.findings.iter());
    tally.add(&workspace.findings_beside_sessions());

    let (id, label) = (workspace.id.to_string(), workspace.name.clone().unwrap_or_else(|| workspace.label.clone()));
    let has_each_word = |text: &str| {
        let line = format!("{label} {id} {text}").to_lowercase();
        filter.split_whitespace().all(|word| line.contains(word))
    };
    let mut sessions: Vec<_> =
        lives.iter().map(|live| summarise_session(workspace, live, tally.of_session(live.id))).collect();
    sessions.retain(|session| filter.is_empty() || has_each_word(&searched_text(session)));
    if sessions.is_empty() && !has_each_word(&tally.of_workspace.filter_words()) {
        return None;
    }
    Some(WorkspaceSummary::new(id, label, tally.of_workspace, sessions))
}

/// What is unfinished counts only in a session that has come to rest.
fn summarise_session(workspace: &Workspace, live: &LiveSession, noted: FindingCounts) -> SessionSummary {
    let mut summary = SessionSummary::of(live, noted);
    if summary.urgency() > Urgency::Running {
        for finding in workspace.unfinished_in(live) {
            summary.findings.add(&finding);
        }
    }
    summary
}

/// `saved.ts` has the same for a saved page.
fn searched_text(session: &SessionSummary) -> String {
    let SessionSummary { id, title, agent, status, is_deleted, waiting, findings } = session;
    let state = if *is_deleted { "deleted" } else { status.into() };
    let waiting = if *waiting > 0 { "waiting" } else { "" };
    format!("{id} {} {agent} {state} {waiting} {}", title.as_deref().unwrap_or_default(), findings.filter_words())
}

/// Findings, counted by where the inspector shows them.
pub struct Tally {
    by_session: HashMap<Id, FindingCounts>,
    /// With those of sessions that are gone.
    pub of_workspace: FindingCounts,
}

impl Tally {
    pub fn of(sessions: &[&LiveSession]) -> Self {
        let by_session = sessions.iter().map(|live| (live.id, FindingCounts::default())).collect();
        Self { by_session, of_workspace: FindingCounts::default() }
    }

    pub fn add<'a>(&mut self, findings: impl IntoIterator<Item = &'a Finding>) {
        for finding in findings {
            let of_session = finding.session_id.and_then(|id| self.by_session.get_mut(&id));
            of_session.unwrap_or(&mut self.of_workspace).add(finding);
        }
    }

    pub fn of_session(&self, id: Id) -> FindingCounts {
        self.by_session.get(&id).copied().unwrap_or_default()
    }
}
