//! One run of a client under a case.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::{Instant, sleep_until, timeout};

use crate::findings::{
    CaseEvidence, ClientAction, ClientExit, ClientRecord, FailPolicy, Finding, FindingRule, Findings, judge,
};
use crate::harness::cases::{Case, CaseSource, RunResult};
use crate::inspector::snapshots::{Snapshot, Snapshots, take_snapshot};
use crate::inspector::summary::{CaseSummary, FailureDetails};
use crate::wire::id::Id;
use crate::workspace::{Workspace, WorkspaceHandle, WorkspaceRegistry};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long the streams of a client that has ended may take to close. What a finding says depends on it.
const STREAMS_CLOSING: Duration = Duration::from_millis(250);

/// What all runs of a command or a test are held to.
#[derive(Clone)]
pub struct RunConfig {
    pub policy: FailPolicy,
    /// From the client's first request.
    pub timeout: Duration,
    /// Until its first request.
    pub time_to_start: Duration,
    /// Those of the API, as faults name them.
    pub routes: &'static [String],
    /// Set if the runs are to be saved as a page.
    pub page: Option<Arc<Snapshots>>,
    pub is_a_service: bool,
}

/// One run to make.
#[derive(Clone)]
pub struct Job {
    pub case: Case,
    /// No other job at the same time has it. The run's key and ids follow from it.
    pub label: String,
    /// It may be ended after this long without progress.
    pub idle_timeout: Option<Duration>,
    /// Others rest on its result, or a report shows it. So a client with one key for all runs gets no other meanwhile.
    pub goes_alone: bool,
}

/// What the client is told.
#[derive(Clone, Serialize, JsonSchema)]
pub struct CaseInfo {
    pub name: String,
    pub about: String,
    pub agent_id: Id,
    pub environment_id: Id,
    /// Null unless the environment is self-hosted.
    pub environment_key: Option<String>,
    /// How many messages to send.
    pub turns: usize,
    /// Whether to interrupt the first turn at its first call.
    pub interrupt: bool,
    /// After this long, a silent stream has stalled.
    pub stall_seconds: u64,
}

impl CaseInfo {
    /// `None` is a variable that must not be inherited.
    pub fn variables(&self) -> BTreeMap<&'static str, Option<String>> {
        BTreeMap::from([
            ("AGENTS_MOCK_CASE", Some(self.name.clone())),
            ("AGENTS_MOCK_AGENT_ID", Some(self.agent_id.to_string())),
            ("AGENTS_MOCK_ENVIRONMENT_ID", Some(self.environment_id.to_string())),
            ("ANTHROPIC_ENVIRONMENT_KEY", self.environment_key.clone()),
            ("AGENTS_MOCK_TURNS", Some(self.turns.to_string())),
            ("AGENTS_MOCK_INTERRUPT", self.interrupt.then(|| "1".into())),
            ("AGENTS_MOCK_STALL_SECONDS", Some(self.stall_seconds.to_string())),
            ("AGENTS_MOCK_SESSION_ID", None),
        ])
    }
}

pub struct CaseRun {
    pub case: Arc<Case>,
    pub info: CaseInfo,
    pub workspace: Arc<WorkspaceHandle>,
    pub(super) registry: Arc<WorkspaceRegistry>,
    pub(super) config: RunConfig,
}

impl CaseRun {
    /// Ends when the client's time is up or, with `idle_timeout`, when it has made no progress for that long.
    pub async fn out_of_time(&self, idle_timeout: Option<Duration>) -> ClientExit {
        let RunConfig { timeout: limit, time_to_start, .. } = self.config;
        timeout(time_to_start, self.started()).await.ok();
        loop {
            let activity = self.workspace.executor.run(|workspace| workspace.client.facts.activity).await;
            let Some(activity) = activity else { return ClientExit::TimedOut(time_to_start) };
            let mut ending = (activity.first_request + limit, ClientExit::TimedOut(limit));
            if let Some(idle) = idle_timeout.filter(|idle| activity.last_progress + *idle < ending.0) {
                ending = (activity.last_progress + idle, ClientExit::LookedHung(idle));
            }
            if ending.0 <= Instant::now() {
                return ending.1;
            }
            sleep_until(ending.0).await;
        }
    }

    /// Ends at the client's first request.
    pub async fn started(&self) {
        self.wait_until(|client| client.facts.activity.is_some()).await;
    }

    pub async fn wait_until(&self, holds: fn(&ClientRecord) -> bool) {
        self.workspace.executor.wait_for(move |workspace| holds(&workspace.client).then_some(())).await;
    }

    /// For a client that was busy with something else until now.
    pub async fn restart_clock(&self) {
        self.workspace.executor.run(|workspace| workspace.client.facts.restart_clock()).await;
    }

    /// Ends the faults, once the client is killed. Gives the session that it is to take up.
    pub async fn prepare_restart(&self) -> Option<Id> {
        let prepare = |workspace: &mut Workspace| {
            workspace.faults.clear();
            workspace.observe(ClientAction::Restarted);
            workspace.sessions.all().next_back().map(|live| live.id)
        };
        self.workspace.executor.run(prepare).await
    }

    /// For a client that hangs, call it while that is still running. `allowed` adds to the waivers.
    pub async fn judge(&self, exit: ClientExit, allowed: &[FindingRule]) -> RunResult {
        let result = self.judge_now(exit, allowed).await;
        if result.report.ok || exit.is_hang() || self.config.is_a_service {
            return result;
        }
        timeout(STREAMS_CLOSING, self.wait_until(|client| !client.has_open_stream())).await.ok();
        let later = self.judge_now(exit, allowed).await;
        // What was written after the client had gone must not save it.
        if later.report.ok { result } else { later }
    }

    async fn judge_now(&self, exit: ClientExit, allowed: &[FindingRule]) -> RunResult {
        let mut policy = FailPolicy { forbidden: self.case.forbids.clone(), ..self.config.policy.clone() };
        policy.allowed.extend(allowed);
        let has_made_a_request =
            self.workspace.executor.run(|workspace| workspace.client.facts.has_made_a_request).await;
        let other_key = if has_made_a_request { None } else { self.registry.other_key_in_use().await };
        let (case, is_a_service) = (self.case.clone(), self.config.is_a_service);
        let judge_run = move |workspace: &mut Workspace| {
            // Ahead of the findings, which play what has waited out a start grace. The client saw none of that.
            let (trace, finish) = (workspace.client.trace.clone().unwrap_or_default(), workspace.best_finish());
            let findings = findings_of_run(workspace, &case);
            let (facts, asks) = (&workspace.client.facts, workspace.client.asks.clone().unwrap_or_default());
            let requirements = case.requirements();
            let evidence = CaseEvidence { requirements, exit, finish, facts, other_key, is_a_service };
            let (report, longest_silence) = (judge(findings, Some(&evidence), &policy), facts.longest_silence());
            let (reached, output) = (facts.reached, String::new());
            RunResult { exit, report, trace, reached, asks, longest_silence, output, has_had_company: false }
        };
        self.workspace.executor.run(judge_run).await
    }

    /// Take it before the client is ended, so that it shows what the result rests on. `None` if no page is saved.
    pub async fn snapshot(&self, result: &RunResult) -> Option<Snapshot> {
        let page =
            self.config.page.as_ref().filter(|_| self.case.source != CaseSource::Approvals { is_shown: false })?;
        let (most_bytes, findings) = (page.most_bytes, result.report.findings.clone());
        Some(self.workspace.executor.run(move |workspace| take_snapshot(workspace, &findings, most_bytes)).await)
    }

    pub fn add_to_the_page(&self, snapshot: Option<Snapshot>, result: &RunResult) {
        let Some((page, mut snapshot)) = self.config.page.as_ref().zip(snapshot) else { return };
        snapshot.summary.label.clone_from(&self.case.name);
        snapshot.summary.case = Some(CaseSummary {
            outcome: result.report.result,
            about: self.case.about.clone(),
            symptom: result.report.reason.clone(),
            fix: result.report.diagnosis.map(|diagnosis| diagnosis.fix),
            guess: result.report.diagnosis.and_then(|diagnosis| diagnosis.guess),
            output: result.output.clone(),
            details: FailureDetails::default(),
        });
        page.add(snapshot);
    }
}

fn findings_of_run(workspace: &mut Workspace, case: &Case) -> Findings {
    let mut findings = workspace.findings_if_stopped();
    workspace.note_check(&findings);
    let is_unknown_to_the_client = |session: Id| workspace.client.session(session).is_unknown_to_the_client;
    findings.remove(|finding| finding.session_id.is_some_and(is_unknown_to_the_client));
    for asked in workspace.client.asks.iter().flat_map(|asks| &asks.calls) {
        let Some(finding) = case.refused.iter().find_map(|refused| refused.finding_about(asked)) else { continue };
        findings.add(match workspace.sessions.by_id(asked.session) {
            Some(live) => finding.about(&live.session, Some(asked.id)),
            None => finding,
        });
    }
    // A case with no steps of its own is there to play those of the fixtures.
    let plays_the_fixtures = case.steps.is_none() && case.scenarios.is_empty();
    let unmatched = findings.iter().find(|finding| finding.rule == FindingRule::UnmatchedMessage);
    if let Some(unmatched) = unmatched.filter(|_| plays_the_fixtures && !workspace.setup.has_played_a_scenario) {
        let message = format!("None of the fixtures' scenarios was played. {}", unmatched.message);
        findings.add(Finding::new(FindingRule::UnusedScenario, message).with_fix(unmatched.fix));
    }
    findings
}
