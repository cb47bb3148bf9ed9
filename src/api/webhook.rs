//! The events that webhooks carry. Their names differ from the stream's.

use crate::wire::id::Id;

/// Every type that the mock sends.
pub const WEBHOOK_TYPES: [&str; 24] = [
    "session.status_run_started",
    "session.status_idled",
    "session.status_rescheduled",
    "session.status_terminated",
    "session.budget_reached",
    "session.thread_created",
    "session.thread_idled",
    "session.thread_terminated",
    "session.outcome_evaluation_ended",
    "session.updated",
    "session.deleted",
    "agent.created",
    "agent.updated",
    "agent.archived",
    "environment.created",
    "environment.updated",
    "environment.archived",
    "environment.deleted",
    "vault.created",
    "vault.archived",
    "vault.deleted",
    "vault_credential.created",
    "vault_credential.archived",
    "vault_credential.deleted",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SessionChange {
    RunStarted,
    Idled,
    Rescheduled,
    Terminated,
    BudgetReached,
    ThreadCreated(Id),
    ThreadIdled(Id),
    ThreadTerminated(Id),
    OutcomeEvaluated,
    Updated,
    Deleted,
}

impl SessionChange {
    pub fn webhook_type(self) -> &'static str {
        match self {
            Self::RunStarted => "session.status_run_started",
            Self::Idled => "session.status_idled",
            Self::Rescheduled => "session.status_rescheduled",
            Self::Terminated => "session.status_terminated",
            Self::BudgetReached => "session.budget_reached",
            Self::ThreadCreated(_) => "session.thread_created",
            Self::ThreadIdled(_) => "session.thread_idled",
            Self::ThreadTerminated(_) => "session.thread_terminated",
            Self::OutcomeEvaluated => "session.outcome_evaluation_ended",
            Self::Updated => "session.updated",
            Self::Deleted => "session.deleted",
        }
    }

    pub fn thread(self) -> Option<Id> {
        match self {
            Self::ThreadCreated(id) | Self::ThreadIdled(id) | Self::ThreadTerminated(id) => Some(id),
            _ => None,
        }
    }
}
