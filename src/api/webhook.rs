//! The events that webhooks carry. Their names differ from the stream's.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::Object;
use crate::wire::text::nearest;
use crate::wire::time::Timestamp;

/// Every workspace belongs to this one.
pub const ORGANIZATION_ID: &str = "00000000-0000-4000-8000-000000000001";

/// Every type that the mock sends by itself.
pub const WEBHOOK_TYPES: [&str; 35] = [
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
    "deployment.created",
    "deployment.updated",
    "deployment.paused",
    "deployment.unpaused",
    "deployment.archived",
    "deployment_run.started",
    "deployment_run.succeeded",
    "deployment_run.failed",
];

/// The other types of the SDK. No route that the mock has is known to cause them.
const ONLY_ON_DEMAND: [&str; 16] = [
    "agent.deleted",
    "deployment.deleted",
    "external_key.failed",
    "external_key.recovered",
    "external_storage.failed",
    "external_storage.recovered",
    "session.archived",
    "session.created",
    "session.idled",
    "session.pending",
    "session.requires_action",
    "session.running",
    "user_profile.enforcement_action_opened",
    "user_profile.enforcement_action_resolved",
    "user_profile.program_status_updated",
    "vault_credential.refresh_failed",
];

/// The types that start like this name one more thing, in this field.
const RELATED_FIELDS: [(&str, &str); 3] = [
    ("session.thread_", "session_thread_id"),
    ("vault_credential.", "vault_id"),
    ("user_profile.enforcement_", "enforcement_action_id"),
];

/// Resources that belong to no workspace.
const OF_THE_ORGANIZATION: [&str; 3] = ["external_key", "external_storage", "user_profile"];

/// `field` is where a request gave it.
pub fn find_type(field: &str, kind: &str) -> ApiResult<&'static str> {
    let all = WEBHOOK_TYPES.into_iter().chain(ONLY_ON_DEMAND);
    all.clone().find(|known| *known == kind).ok_or_else(|| {
        let nearest = nearest(kind, all).unwrap_or_default();
        ApiError::field(field, format_args!("{kind:?} is never sent; the nearest type of webhook is {nearest:?}"))
    })
}

/// A webhook that a test asks for. Nothing in the workspace changes.
#[derive(Deserialize, JsonSchema)]
pub struct WebhookOnDemand {
    #[serde(rename = "type")]
    kind: String,
    /// Of what it is about.
    id: String,
    /// More fields of its `data`, such as `vault_id`.
    #[serde(default)]
    data: Object,
}

impl WebhookOnDemand {
    pub fn resolve(self) -> ApiResult<WebhookData> {
        let kind = find_type("type", &self.kind)?;
        check::length("id", &self.id, 1, 256)?;
        let related = RELATED_FIELDS.into_iter().find(|(start, _)| kind.starts_with(start));
        if let Some((_, field)) = related.filter(|(_, field)| !self.data.get(*field).is_some_and(Value::is_string)) {
            return Err(ApiError::field(format_args!("data.{field}"), format_args!("{kind} needs it")));
        }
        Ok(WebhookData { kind, subject: self.id, more: self.data })
    }
}

pub struct WebhookData {
    pub kind: &'static str,
    subject: String,
    more: Object,
}

impl WebhookData {
    pub fn body(self, id: Id, workspace: Id, now: Timestamp) -> String {
        let Self { kind, subject, more } = self;
        let mut data = json!({ "type": kind, "id": subject, "organization_id": ORGANIZATION_ID });
        let (resource, _) = kind.split_once('.').unwrap_or_default();
        if !OF_THE_ORGANIZATION.contains(&resource) {
            data["workspace_id"] = json!(workspace);
        }
        data[format!("{resource}_id")] = json!(subject);
        for (field, value) in more {
            data[field] = value;
        }
        json!({ "type": "event", "id": id, "created_at": now, "data": data }).to_string()
    }
}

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

    pub fn data(self) -> WebhookData {
        let more = self.related.map(|(field, id)| (field.into(), json!(id))).into_iter().collect();
        WebhookData { kind: self.kind, subject: self.subject.to_string(), more }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ResourceChange {
    Created,
    Updated,
    Paused,
    Unpaused,
    Archived,
    Deleted,
}

impl ResourceChange {
    /// `None` where the service sends nothing for this change to this type of resource.
    pub fn webhook_type(self, resource: &str) -> Option<&'static str> {
        let change = match self {
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Paused => "paused",
            Self::Unpaused => "unpaused",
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
