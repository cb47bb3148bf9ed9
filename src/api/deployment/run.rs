//! A run: one attempt of a deployment to create a session.

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::agent::AgentReference;
use crate::api::record::{Resource, Stamp};
use crate::wire::id::{Id, Prefix};
use crate::wire::time::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Trigger {
    Manual,
    Schedule { scheduled_at: Timestamp },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub enum RunErrorKind {
    #[serde(rename = "agent_archived_error")]
    AgentArchived,
    #[serde(rename = "environment_archived_error")]
    EnvironmentArchived,
    #[serde(rename = "environment_not_found_error")]
    EnvironmentNotFound,
    #[serde(rename = "file_not_found_error")]
    FileNotFound,
    #[serde(rename = "mcp_egress_blocked_error")]
    McpEgressBlocked,
    #[serde(rename = "memory_store_archived_error")]
    MemoryStoreArchived,
    #[serde(rename = "self_hosted_resources_unsupported_error")]
    SelfHostedResourcesUnsupported,
    #[serde(rename = "session_creation_rejected_error")]
    SessionCreationRejected,
    #[serde(rename = "session_resource_not_found_error")]
    SessionResourceNotFound,
    #[serde(rename = "skill_not_found_error")]
    SkillNotFound,
    #[serde(rename = "unknown_error")]
    Unknown,
    #[serde(rename = "vault_archived_error")]
    VaultArchived,
    #[serde(rename = "vault_not_found_error")]
    VaultNotFound,
}

impl RunErrorKind {
    /// Whether a scheduled run that fails so pauses its deployment.
    pub fn pauses(self) -> bool {
        self != Self::SessionCreationRejected
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RunError {
    pub message: String,
    #[serde(rename = "type")]
    pub kind: RunErrorKind,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct DeploymentRun {
    agent: AgentReference,
    pub created_at: Timestamp,
    pub deployment_id: Id,
    pub error: Option<RunError>,
    pub id: Id,
    session_id: Option<Id>,
    pub trigger_context: Trigger,
    #[serde(rename = "type")]
    kind: &'static str,
}

impl Resource for DeploymentRun {
    const TYPE: &'static str = "deployment_run";
    const PREFIX: Prefix = Prefix::new("drun");
    const NOUN: &'static str = "Deployment run";
}

impl DeploymentRun {
    pub fn new(
        Stamp { id, created_at }: Stamp,
        deployment_id: Id,
        agent: AgentReference,
        trigger_context: Trigger,
        session: Result<Id, RunError>,
    ) -> Self {
        let (session_id, error) = (session.as_ref().ok().copied(), session.err());
        Self { agent, created_at, deployment_id, error, id, session_id, trigger_context, kind: Self::TYPE }
    }
}
