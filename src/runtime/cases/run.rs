//! One run of a client under a case.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::{Instant, sleep_until, timeout};

use crate::contract::cases::{Case, ClientExit, Evidence, Origin, RunResult};
use crate::contract::{FindingRule, Report, Standard};
use crate::runtime::control::Recorder;
use crate::runtime::inspection::capture::take_snapshot;
use crate::runtime::inspection::snapshots::{Snapshot, Snapshots};
use crate::runtime::workspace::Workspace;
use crate::wire::id::Id;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long the streams of a client that has ended may take to close. What a finding says depends on it.
const STREAMS_CLOSING: Duration = Duration::from_millis(250);
const ABOUT_THE_CASE: [FindingRule; 3] =
    [FindingRule::UnusedScenario, FindingRule::UnmatchedMessage, FindingRule::UnfiredFault];

/// What all runs of a command or a test are held to.
#[derive(Clone)]
pub struct Terms {
    pub standard: Standard,
    /// From the client's first request.
    pub timeout: Duration,
    /// Until its first request.
    pub time_to_start: Duration,
    /// Those of the API, as faults name them.
    pub routes: &'static [String],
    /// Set if the runs are to be saved as a page.
    pub page: Option<Arc<Snapshots>>,
}

/// What the client is told.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Briefing {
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

impl Briefing {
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
    pub case: Case,
    pub briefing: Briefing,
    pub workspace: Arc<Workspace>,
    pub recorder: Arc<Recorder>,
    pub(super) terms: Terms,
}

impl CaseRun {
    /// Ends when the client's time is up or, with `patience`, when it has made no progress for that long.
    pub async fn out_of_time(&self, patience: Option<Duration>) -> ClientExit {
        let Terms { timeout: limit, time_to_start, .. } = self.terms;
        timeout(time_to_start, self.started()).await.ok();
        loop {
            let Some(activity) = self.recorder.activity() else { return ClientExit::TimedOut(time_to_start) };
            let mut ending = (activity.first_request + limit, ClientExit::TimedOut(limit));
            if let Some(patience) = patience.filter(|patience| activity.last_progress + *patience < ending.0) {
                ending = (activity.last_progress + patience, ClientExit::LookedHung(patience));
            }
            if ending.0 <= Instant::now() {
                return ending.1;
            }
            sleep_until(ending.0).await;
        }
    }

    /// Ends at the client's first request.
    pub async fn started(&self) {
        self.recorder.wait_until(|| self.recorder.activity().is_some()).await;
    }

    /// Ends the faults, once the client is killed. Gives the session that it is to take up.
    pub fn prepare_restart(&self) -> Option<Id> {
        self.workspace.faults.lock().clear();
        self.recorder.note_restart();
        self.workspace.sessions.all().last().map(|session| session.id)
    }

    /// For a client that hangs, call it while that is still running. `allowed` adds to the rules of the terms.
    pub async fn judge(&self, exit: ClientExit, allowed: &[FindingRule]) -> RunResult {
        let result = self.judge_now(exit, allowed);
        if !result.is_failure() || exit.is_hang() {
            return result;
        }
        let closed = self.recorder.wait_until(|| !self.workspace.sessions.has_open_stream());
        timeout(STREAMS_CLOSING, closed).await.ok();
        let later = self.judge_now(exit, allowed);
        // What was written after the client had gone must not save it.
        if later.is_failure() { later } else { result }
    }

    /// Take it before the client is ended, so that it shows what the verdict rests on. `None` if no page is saved.
    pub fn snapshot(&self, result: &RunResult) -> Option<Snapshot> {
        Some(take_snapshot(&self.workspace, &result.evidence.report.findings, self.terms.page.as_ref()?.most_bytes))
    }

    pub fn add_to_the_page(&self, snapshot: Option<Snapshot>, result: &RunResult) {
        if let Some((page, snapshot)) = self.terms.page.as_ref().zip(snapshot) {
            page.add(snapshot.of_case(&self.case, result));
        }
    }

    fn judge_now(&self, exit: ClientExit, allowed: &[FindingRule]) -> RunResult {
        let trace = self.recorder.trace();
        let finish = self.workspace.sessions.best_finish();
        let mut findings = self.workspace.findings_if_stopped();
        for session in self.workspace.sessions.all() {
            if trace.may_have_lost(session.id.as_str()) {
                findings.forget_session(session.id);
            }
        }
        let mut standard = self.terms.standard.clone();
        standard.allowed.extend(allowed);
        if self.case.origin != Origin::User {
            standard.allowed.extend(ABOUT_THE_CASE);
        }
        let evidence = Evidence {
            exit,
            finish,
            report: Report::new(findings, standard),
            trace,
            has_acknowledged_webhook: self.workspace.journal.lock().has_acknowledged_webhook(),
            longest_silence: self.recorder.longest_silence(),
        };
        RunResult::judge(&self.case, evidence)
    }
}
