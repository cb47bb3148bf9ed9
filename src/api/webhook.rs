//! The events that webhooks carry. Their names differ from the stream's.

use serde_json::json;

use crate::wire::id::Id;
use crate::wire::time::Timestamp;

/// Every workspace belongs to this one.
pub const ORGANIZATION_ID: &str = "00000000-0000-4000-8000-000000000001";

/// Every type that the mock sends.
pub const WEBHOOK_TYPES: [&str; 27] = [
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
    "memory_store.created",
    "memory_store.archived",
    "memory_store.deleted",
];

#[derive(Debug, Clone, Copy)]
pub struct Webhook {
    /// One of [`WEBHOOK_TYPES`].
    pub kind: &'static str,
    pub subject: Id,
    /// One more field of its data, and the id that it holds.
    pub related: Option<(&'static str, Id)>,
}

impl Webhook {
    pub fn about_session(session: Id, change: SessionChange) -> Self {
        let related = change.thread().map(|thread| ("session_thread_id", thread));
        Self { kind: change.webhook_type(), subject: session, related }
    }

    pub fn body(self, id: Id, workspace: Id, now: Timestamp) -> String {
        let Self { kind, subject, related } = self;
        let mut data =
            json!({ "type": kind, "id": subject, "organization_id": ORGANIZATION_ID, "workspace_id": workspace });
        let (resource, _) = kind.split_once('.').unwrap_or_default();
        data[format!("{resource}_id")] = json!(subject);
        if let Some((field, id)) = related {
            data[field] = json!(id);
        }
        json!({ "type": "event", "id": id, "created_at": now, "data": data }).to_string()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ResourceChange {
    Created,
    Updated,
    Archived,
    Deleted,
}

impl ResourceChange {
    /// `None` where the service sends nothing for this change to this type of resource.
    pub fn webhook_type(self, resource: &str) -> Option<&'static str> {
        let change = match self {
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Archived => "archived",
            Self::Deleted => "deleted",
        };
        WEBHOOK_TYPES.into_iter().find(|kind| kind.split_once('.') == Some((resource, change)))
    }
}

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

    fn thread(self) -> Option<Id> {
        match self {
            Self::ThreadCreated(id) | Self::ThreadIdled(id) | Self::ThreadTerminated(id) => Some(id),
            _ => None,
        }
    }
}
