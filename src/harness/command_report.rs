//! The one report of `agents-mock run`, over all workspaces that the command's clients have used.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::findings::{FailPolicy, Finding, FindingRule, Findings, Report, judge, unused_expectations};
use crate::inspector::snapshots::{Snapshots, take_snapshot};
use crate::project::Fixtures;
use crate::workspace::{Meter, ServerConfig, Workspace, WorkspaceRegistry};

pub struct CommandReport {
    policy: FailPolicy,
    findings: Mutex<Findings>,
    has_had_a_request: AtomicBool,
    has_played_a_scenario: AtomicBool,
    /// Set if the workspaces are to be saved as a page.
    page: OnceLock<Snapshots>,
    saves_page: bool,
}

impl CommandReport {
    pub fn new(policy: FailPolicy, saves_page: bool) -> Arc<Self> {
        Arc::new(Self {
            policy,
            findings: Mutex::default(),
            has_had_a_request: false.into(),
            has_played_a_scenario: false.into(),
            page: OnceLock::new(),
            saves_page,
        })
    }

    /// Has a server report each workspace that is closed while the command runs.
    pub fn attach(self: &Arc<Self>, config: ServerConfig) -> ServerConfig {
        let report = self.clone();
        let on_close = move |workspace: &mut Workspace| {
            let findings = report.look_at(workspace);
            // A case has had a result of its own.
            if !workspace.is_running_a_case() {
                report.findings.lock().merge(findings);
            }
        };
        ServerConfig { on_close: Some(Box::new(on_close)), keeps_deleted_sessions: self.saves_page, ..config }
    }

    /// Adds the workspace to the page, and gives its findings.
    fn look_at(&self, workspace: &mut Workspace) -> Findings {
        let findings = workspace.findings_if_stopped();
        self.has_played_a_scenario.fetch_or(workspace.setup.has_played_a_scenario, Ordering::Relaxed);
        if workspace.has_had_a_request() {
            self.has_had_a_request.store(true, Ordering::Relaxed);
            if let Some(page) = self.page(&workspace.shared.meter) {
                page.add(take_snapshot(
                    workspace,
                    &judge(findings.clone(), None, &self.policy).findings,
                    page.most_bytes,
                ));
            }
        }
        findings
    }

    pub fn page(&self, meter: &Meter) -> Option<&Snapshots> {
        self.saves_page.then(|| self.page.get_or_init(|| Snapshots::new(meter)))
    }

    /// Call it once, when the command has ended.
    pub async fn finish(self: &Arc<Self>, registry: &WorkspaceRegistry) -> Report {
        let mut findings = self.findings.lock().clone();
        for handle in registry.workspaces() {
            let report = self.clone();
            findings.merge(handle.executor.run(move |workspace| report.look_at(workspace)).await);
        }
        if !self.has_had_a_request.load(Ordering::Relaxed) {
            let finding = Finding::new(FindingRule::NoRequests, "No request of the command reached the mock's API.");
            findings.add(finding.with_fix("Have the client read ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY."));
        }
        let fixtures = registry.shared.fixtures.latest();
        findings.extend(unused_expectations(&fixtures));
        if !self.has_played_a_scenario.load(Ordering::Relaxed) {
            findings.extend(unplayed_expect(&fixtures, &findings));
        }
        judge(findings, None, &self.policy)
    }
}

/// Some of the fixtures' scenarios may go unused. But if messages came and none played, their `expect` has checked nothing.
fn unplayed_expect(fixtures: &Fixtures, findings: &Findings) -> Option<Finding> {
    let unmatched = findings.iter().find(|finding| finding.rule == FindingRule::UnmatchedMessage)?;
    let expecting = fixtures.scenarios.iter().find(|one| !one.optional && !one.expected_calls.is_empty())?;
    let message =
        format!("No scenario was played, though {:?} expects an answer. {}", expecting.name, unmatched.message);
    Some(Finding::new(FindingRule::UnusedScenario, message))
}
