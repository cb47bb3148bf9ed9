//! What the server remembers of workspaces that were reset or forgotten.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::latest::keep_latest;
use super::workspace::Workspace;
use crate::contract::{Finding, FindingRule, Findings};
use crate::wire::id::Id;
use crate::wire::text::counted;

const SESSIONS_KEPT: usize = 1000;
const FAILURES_KEPT: usize = 1000;

pub struct FormerWorkspaces {
    /// `None` unless they are kept, for one report at the end.
    findings: Option<Mutex<Findings>>,
    had_requests: AtomicBool,
    /// The latest that a reset has ended. A client that outlives its test may still ask for them.
    sessions: Mutex<VecDeque<EndedSession>>,
    /// The latest that were forgotten with errors. Their tests must not pass on an empty report.
    failures: Mutex<VecDeque<ForgottenFailure>>,
}

/// With its workspace, since under a seed all workspaces make the same ids.
struct EndedSession {
    workspace: Id,
    id: Id,
}

struct ForgottenFailure {
    workspace: Id,
    errors: usize,
}

impl FormerWorkspaces {
    pub fn new(keeps_findings: bool) -> Self {
        Self {
            findings: keeps_findings.then(Mutex::default),
            had_requests: AtomicBool::new(false),
            sessions: Mutex::default(),
            failures: Mutex::default(),
        }
    }

    /// Call it before the workspace's sessions are terminated.
    pub fn keep_findings_of(&self, workspace: &Workspace) {
        self.had_requests.fetch_or(workspace.traffic.has_had_a_request(), Ordering::Relaxed);
        // A case has a verdict of its own.
        if let Some(kept) = self.findings.as_ref().filter(|_| workspace.sessions.recorder().is_none()) {
            let findings = workspace.findings_if_stopped();
            kept.lock().merge(findings);
        }
    }

    pub fn findings(&self) -> Findings {
        self.findings.as_ref().map(|kept| kept.lock().clone()).unwrap_or_default()
    }

    pub fn had_requests(&self) -> bool {
        self.had_requests.load(Ordering::Relaxed)
    }

    pub fn note_sessions_of(&self, workspace: &Workspace) {
        let sessions = workspace.sessions.all();
        let newest = sessions.iter().rev().take(SESSIONS_KEPT);
        let ended = newest.map(|session| EndedSession { workspace: workspace.id, id: session.id });
        keep_latest(&mut self.sessions.lock(), ended, SESSIONS_KEPT);
    }

    pub fn has_ended_session(&self, workspace: &Workspace, id: &str) -> bool {
        self.sessions.lock().iter().any(|session| session.workspace == workspace.id && session.id.as_str() == id)
    }

    pub fn note_forgotten(&self, workspace: Id, errors: usize) {
        let would_be_lost = errors > 0 && self.findings.is_none();
        let failure = would_be_lost.then_some(ForgottenFailure { workspace, errors });
        keep_latest(&mut self.failures.lock(), failure, FAILURES_KEPT);
    }

    /// For a key that comes back.
    pub fn take_forgotten_errors(&self, workspace: Id) -> Option<Finding> {
        let mut failures = self.failures.lock();
        let position = failures.iter().position(|failure| failure.workspace == workspace)?;
        let errors = counted(failures.remove(position)?.errors, "error");
        let message = format!("This key's workspace was forgotten for being idle, with {errors} in its report.");
        Some(Finding::new(FindingRule::ForgottenErrors, message))
    }
}
