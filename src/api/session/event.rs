//! The events that the server writes. The log adds `id` and `processed_at`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::content::Content;
use super::event_type::EventType;
use super::object::OutcomeResult;
use super::usage::{Budget, ModelUsage, Usage};
use super::workflow::{DeclaredPhase, WorkflowError, WorkflowResult};
use crate::api::agent::SessionAgent;
use crate::api::record::Metadata;
use crate::wire::id::{Id, Prefix};
use crate::wire::json::{Object, RawJson};

pub const EVENT_PREFIX: Prefix = Prefix::new("sevt");

/// What the service decides about a call. The order is that of strictness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    Allow,
    Ask,
    Deny,
}

impl Permission {
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type")]
pub enum Event<'a> {
    #[serde(rename = "agent.thinking")]
    Thinking,
    #[serde(rename = "agent.message")]
    Message { content: &'a Content },
    #[serde(rename = "agent.tool_use")]
    ToolUse(ToolUse<'a>),
    #[serde(rename = "agent.mcp_tool_use")]
    McpToolUse(ToolUse<'a>),
    #[serde(rename = "agent.custom_tool_use")]
    CustomToolUse(ToolUse<'a>),
    #[serde(rename = "agent.tool_result")]
    ToolResult { tool_use_id: Id, content: &'a Content, is_error: bool },
    #[serde(rename = "agent.mcp_tool_result")]
    McpToolResult { mcp_tool_use_id: Id, content: &'a Content, is_error: bool },
    #[serde(rename = "agent.thread_message_sent")]
    ThreadMessageSent {
        content: &'a Content,
        to_session_thread_id: Id,
        #[serde(skip_serializing_if = "Option::is_none")]
        to_agent_name: Option<&'a str>,
    },
    #[serde(rename = "agent.thread_message_received")]
    ThreadMessageReceived {
        content: &'a Content,
        from_session_thread_id: Id,
        #[serde(skip_serializing_if = "Option::is_none")]
        from_agent_name: Option<&'a str>,
    },
    #[serde(rename = "agent.thread_context_compacted")]
    Compacted,
    #[serde(rename = "span.model_request_start")]
    RequestStart,
    #[serde(rename = "span.model_request_end")]
    RequestEnd { is_error: bool, model_request_start_id: Id, model_usage: ModelUsage },
    #[serde(rename = "span.outcome_evaluation_start")]
    GradingStart { iteration: u32, outcome_id: Id },
    #[serde(rename = "span.outcome_evaluation_ongoing")]
    GradingOngoing { iteration: u32, outcome_id: Id },
    #[serde(rename = "span.outcome_evaluation_end")]
    GradingEnd {
        explanation: &'a str,
        iteration: u32,
        /// Empty if the outcome was interrupted before the grader began.
        outcome_evaluation_start_id: &'a str,
        outcome_id: Id,
        result: OutcomeResult,
        usage: ModelUsage,
    },
    #[serde(rename = "session.status_running")]
    Running,
    #[serde(rename = "session.status_rescheduled")]
    Rescheduled,
    #[serde(rename = "session.status_idle")]
    Idle(Stop),
    #[serde(rename = "session.status_terminated")]
    Terminated,
    #[serde(rename = "session.thread_created")]
    ThreadCreated {
        #[serde(flatten)]
        thread: ThreadLabel,
        workflow_run_id: Option<Id>,
    },
    #[serde(rename = "session.thread_status_running")]
    ThreadRunning(ThreadLabel),
    #[serde(rename = "session.thread_status_rescheduled")]
    ThreadRescheduled(ThreadLabel),
    #[serde(rename = "session.thread_status_idle")]
    ThreadIdle {
        #[serde(flatten)]
        thread: ThreadLabel,
        #[serde(flatten)]
        stop: Stop,
    },
    #[serde(rename = "session.thread_status_terminated")]
    ThreadTerminated(ThreadLabel),
    #[serde(rename = "session.usage")]
    Usage {
        usage: Usage,
        #[serde(skip_serializing_if = "Option::is_none")]
        budget: Option<&'a Budget>,
    },
    #[serde(rename = "session.error")]
    Error { error: SessionError<'a> },
    #[serde(rename = "session.updated")]
    Updated {
        #[serde(skip_serializing_if = "Option::is_none")]
        agent: Option<&'a SessionAgent>,
        #[serde(skip_serializing_if = "Option::is_none")]
        budget: Option<&'a Option<Budget>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        metadata: Option<&'a Metadata>,
        #[serde(skip_serializing_if = "Option::is_none")]
        title: Option<&'a Option<String>>,
    },
    #[serde(rename = "session.deleted")]
    Deleted,
    #[serde(rename = "workflow_run.created")]
    RunCreated { workflow_run_id: Id, name: &'a str, description: Option<&'a str>, phases: Vec<DeclaredPhase<'a>> },
    #[serde(rename = "workflow_run.status_running")]
    RunRunning { workflow_run_id: Id },
    #[serde(rename = "workflow_run.status_idle")]
    RunIdle { workflow_run_id: Id },
    #[serde(rename = "workflow_run.phase_started")]
    PhaseStarted { workflow_run_id: Id, workflow_run_phase_id: Id },
    #[serde(rename = "workflow_run.phase_ended")]
    PhaseEnded { workflow_run_id: Id, workflow_run_phase_id: Id, phase_started_id: Id },
    /// With no id, no run was created.
    #[serde(rename = "workflow_run.error")]
    RunError { workflow_run_id: Option<Id>, error: &'a WorkflowError },
    #[serde(rename = "workflow_run.status_ended")]
    RunEnded { workflow_run_id: Id, result: &'a WorkflowResult },
}

impl Event<'_> {
    pub fn event_type(&self) -> EventType {
        match self {
            Self::Thinking => EventType::AgentThinking,
            Self::Message { .. } => EventType::AgentMessage,
            Self::ToolUse(_) => EventType::AgentToolUse,
            Self::McpToolUse(_) => EventType::AgentMcpToolUse,
            Self::CustomToolUse(_) => EventType::AgentCustomToolUse,
            Self::ToolResult { .. } => EventType::AgentToolResult,
            Self::McpToolResult { .. } => EventType::AgentMcpToolResult,
            Self::ThreadMessageSent { .. } => EventType::AgentThreadMessageSent,
            Self::ThreadMessageReceived { .. } => EventType::AgentThreadMessageReceived,
            Self::Compacted => EventType::AgentThreadContextCompacted,
            Self::RequestStart => EventType::SpanModelRequestStart,
            Self::RequestEnd { .. } => EventType::SpanModelRequestEnd,
            Self::GradingStart { .. } => EventType::SpanOutcomeEvaluationStart,
            Self::GradingOngoing { .. } => EventType::SpanOutcomeEvaluationOngoing,
            Self::GradingEnd { .. } => EventType::SpanOutcomeEvaluationEnd,
            Self::Running => EventType::SessionStatusRunning,
            Self::Rescheduled => EventType::SessionStatusRescheduled,
            Self::Idle(_) => EventType::SessionStatusIdle,
            Self::Terminated => EventType::SessionStatusTerminated,
            Self::ThreadCreated { .. } => EventType::SessionThreadCreated,
            Self::ThreadRunning(_) => EventType::SessionThreadStatusRunning,
            Self::ThreadRescheduled(_) => EventType::SessionThreadStatusRescheduled,
            Self::ThreadIdle { .. } => EventType::SessionThreadStatusIdle,
            Self::ThreadTerminated(_) => EventType::SessionThreadStatusTerminated,
            Self::Usage { .. } => EventType::SessionUsage,
            Self::Error { .. } => EventType::SessionError,
            Self::Updated { .. } => EventType::SessionUpdated,
            Self::Deleted => EventType::SessionDeleted,
            Self::RunCreated { .. } => EventType::WorkflowRunCreated,
            Self::RunRunning { .. } => EventType::WorkflowRunStatusRunning,
            Self::RunIdle { .. } => EventType::WorkflowRunStatusIdle,
            Self::PhaseStarted { .. } => EventType::WorkflowRunPhaseStarted,
            Self::PhaseEnded { .. } => EventType::WorkflowRunPhaseEnded,
            Self::RunError { .. } => EventType::WorkflowRunError,
            Self::RunEnded { .. } => EventType::WorkflowRunStatusEnded,
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct ToolUse<'a> {
    pub name: &'a str,
    pub input: &'a RawJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp_server_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluated_permission: Option<Permission>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluation: Option<Evaluation<'a>>,
    /// Set on the copy of a subagent's call that the primary thread's log gets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_thread_id: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
pub struct Evaluation<'a> {
    #[serde(rename = "type")]
    pub policy: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluated_permission: Option<AutoPermission<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct AutoPermission<'a> {
    #[serde(rename = "type")]
    pub permission: Permission,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason_code: Option<&'a str>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct ThreadLabel {
    pub agent_name: String,
    pub session_thread_id: Id,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StopReason {
    EndTurn,
    RequiresAction {
        event_ids: Vec<Id>,
    },
    RetriesExhausted,
    BudgetReached,
    /// `refusal`, or any other that a scenario gives.
    #[serde(untagged)]
    Scripted {
        #[serde(rename = "type")]
        kind: String,
        #[serde(skip)]
        details: Option<Object>,
    },
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Stop {
    stop_details: Option<Object>,
    stop_reason: StopReason,
}

impl From<StopReason> for Stop {
    fn from(stop_reason: StopReason) -> Self {
        let stop_details = if let StopReason::Scripted { details, .. } = &stop_reason { details.clone() } else { None };
        Self { stop_details, stop_reason }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct SessionError<'a> {
    /// What only some types have, such as `mcp_server_name`.
    #[serde(flatten)]
    pub more: Object,
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub message: &'a str,
    pub retry_status: RetryStatus,
}

#[derive(Serialize, JsonSchema)]
pub struct RetryStatus {
    #[serde(rename = "type")]
    pub kind: Retry,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Retry {
    Retrying,
    Exhausted,
    Terminal,
}

/// The types that a stream can preview.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum PreviewKind {
    #[serde(rename = "agent.message")]
    Message,
    #[serde(rename = "agent.thinking")]
    Thinking,
}
