//! What the server remembers of workspaces that were reset or forgotten.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::state::Workspace;
use crate::findings::{Finding, FindingRule};
use crate::wire::id::Id;
use crate::wire::limits::keep_latest;
use crate::wire::text::counted;

const SESSIONS_KEPT: usize = 1000;
const FAILURES_KEPT: usize = 1000;

#[derive(Default)]
pub struct ClosedWorkspaces {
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

impl ClosedWorkspaces {
    pub fn note_sessions_of(&self, workspace: &Workspace) {
        let newest = workspace.sessions.all().rev().take(SESSIONS_KEPT);
        let ended = newest.map(|session| EndedSession { workspace: workspace.id, id: session.id });
        keep_latest(&mut self.sessions.lock(), ended, SESSIONS_KEPT);
    }

    pub fn has_ended_session(&self, workspace: &Workspace, id: &str) -> bool {
        self.sessions.lock().iter().any(|session| session.workspace == workspace.id && session.id.as_str() == id)
    }

    pub fn note_forgotten(&self, workspace: Id, errors: usize) {
        let failure = (errors > 0).then_some(ForgottenFailure { workspace, errors });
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
