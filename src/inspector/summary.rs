//! The lines of the inspector's list.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::api::session::Status;
use crate::findings::{Finding, TestResult};
use crate::wire::id::Id;
use crate::wire::text::clip;
use crate::workspace::sessions::table::LiveSession;

/// The most workspaces in a list, and the most sessions of each.
pub const LISTED: usize = 200;

#[derive(Clone, Serialize, JsonSchema)]
pub struct WorkspaceSummary {
    pub id: String,
    /// Its test's name, or at most the last four characters of its key.
    pub label: String,
    /// Of the findings that belong to none of its sessions.
    #[serde(flatten)]
    pub findings: FindingCounts,
    /// Only in a saved page, for a run of a case.
    pub case: Option<CaseSummary>,
    pub sessions: Vec<SessionSummary>,
    /// How many sessions are not shown.
    pub more: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct CaseSummary {
    pub outcome: TestResult,
    pub about: String,
    /// How the client failed, or why it was not tested.
    pub symptom: String,
    pub fix: Option<&'static str>,
    /// The mock's guess about the service, if the failure rests on one.
    pub guess: Option<&'static str>,
    /// The end of what the client printed or raised.
    pub output: String,
    #[serde(flatten)]
    pub details: FailureDetails,
}

/// What is known of a failed run only once its command or its search has ended.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct FailureDetails {
    /// How to run it again.
    pub replay: Option<String>,
    /// From `approvals`: the call that the client refuses, if there is one, and then the call that got through.
    pub calls: Vec<AnsweredCall>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AnsweredCall {
    /// What the client did with it, such as `denied`.
    pub answer: &'static str,
    pub tool: String,
    pub input: Value,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct SessionSummary {
    pub id: Id,
    pub title: Option<String>,
    pub agent: String,
    pub status: Status,
    pub is_deleted: bool,
    /// How many calls wait for an answer.
    pub waiting: usize,
    #[serde(flatten)]
    pub findings: FindingCounts,
}

#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
pub struct FindingCounts {
    errors: usize,
    warnings: usize,
}

/// In the order of the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    FailedCase,
    Waiting,
    Running,
    Failing,
    Warned,
    Quiet,
    Empty,
}

impl FindingCounts {
    pub fn add(&mut self, finding: &Finding) {
        if finding.is_error() {
            self.errors += 1;
        } else {
            self.warnings += 1;
        }
    }

    /// The words by which the filter finds a row with these counts.
    pub fn filter_words(self) -> String {
        format!("{} {}", if self.errors > 0 { "errors" } else { "" }, if self.warnings > 0 { "warnings" } else { "" })
    }

    fn urgency(self) -> Option<Urgency> {
        match self {
            Self { errors: 1.., .. } => Some(Urgency::Failing),
            Self { warnings: 1.., .. } => Some(Urgency::Warned),
            _ => None,
        }
    }
}

impl SessionSummary {
    pub fn of(live: &LiveSession, findings: FindingCounts) -> Self {
        let LiveSession { session, is_deleted, .. } = live;
        Self {
            id: live.id,
            title: session.record.body.title.as_deref().map(|title| clip(title, 500).into()),
            agent: session.record.body.agent.primary.config.name.clone(),
            status: session.status(),
            is_deleted: *is_deleted,
            waiting: if session.status() == Status::Terminated { 0 } else { session.unanswered().count() },
            findings,
        }
    }

    pub fn urgency(&self) -> Urgency {
        match self.status {
            Status::Idle | Status::Running | Status::Rescheduling if self.waiting > 0 => Urgency::Waiting,
            Status::Running | Status::Rescheduling => Urgency::Running,
            Status::Idle | Status::Terminated => self.findings.urgency().unwrap_or(Urgency::Quiet),
        }
    }
}

impl WorkspaceSummary {
    pub fn urgency(&self) -> Urgency {
        if self.case.as_ref().is_some_and(|case| case.outcome == TestResult::Failed) {
            return Urgency::FailedCase;
        }
        let of_sessions = self.sessions.first().map(SessionSummary::urgency);
        of_sessions.into_iter().chain(self.findings.urgency()).min().unwrap_or(Urgency::Empty)
    }

    /// `sessions` are oldest first. The most urgent are kept, and of those the newest.
    pub fn new(id: String, label: String, findings: FindingCounts, mut sessions: Vec<SessionSummary>) -> Self {
        sessions.reverse();
        sessions.sort_by_key(SessionSummary::urgency);
        let more = sessions.len().saturating_sub(LISTED);
        sessions.truncate(LISTED);
        Self { id, label, findings, case: None, sessions, more }
    }
}
