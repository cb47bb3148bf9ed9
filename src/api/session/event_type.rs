//! The `type` of an event.

use std::fmt;

use strum::{EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, EnumIter, EnumString, IntoStaticStr)]
pub enum EventType {
    #[strum(serialize = "user.message")]
    UserMessage,
    #[strum(serialize = "user.interrupt")]
    UserInterrupt,
    #[strum(serialize = "user.tool_confirmation")]
    UserToolConfirmation,
    #[strum(serialize = "user.custom_tool_result")]
    UserCustomToolResult,
    #[strum(serialize = "user.tool_result")]
    UserToolResult,
    #[strum(serialize = "user.define_outcome")]
    UserDefineOutcome,
    #[strum(serialize = "system.message")]
    SystemMessage,
    #[strum(serialize = "agent.thinking")]
    AgentThinking,
    #[strum(serialize = "agent.message")]
    AgentMessage,
    #[strum(serialize = "agent.tool_use")]
    AgentToolUse,
    #[strum(serialize = "agent.mcp_tool_use")]
    AgentMcpToolUse,
    #[strum(serialize = "agent.custom_tool_use")]
    AgentCustomToolUse,
    #[strum(serialize = "agent.tool_result")]
    AgentToolResult,
    #[strum(serialize = "agent.mcp_tool_result")]
    AgentMcpToolResult,
    #[strum(serialize = "agent.thread_message_sent")]
    AgentThreadMessageSent,
    #[strum(serialize = "agent.thread_message_received")]
    AgentThreadMessageReceived,
    #[strum(serialize = "agent.thread_context_compacted")]
    AgentThreadContextCompacted,
    #[strum(serialize = "span.model_request_start")]
    SpanModelRequestStart,
    #[strum(serialize = "span.model_request_end")]
    SpanModelRequestEnd,
    #[strum(serialize = "span.outcome_evaluation_start")]
    SpanOutcomeEvaluationStart,
    #[strum(serialize = "span.outcome_evaluation_ongoing")]
    SpanOutcomeEvaluationOngoing,
    #[strum(serialize = "span.outcome_evaluation_end")]
    SpanOutcomeEvaluationEnd,
    #[strum(serialize = "session.status_running")]
    SessionStatusRunning,
    #[strum(serialize = "session.status_rescheduled")]
    SessionStatusRescheduled,
    #[strum(serialize = "session.status_idle")]
    SessionStatusIdle,
    #[strum(serialize = "session.status_terminated")]
    SessionStatusTerminated,
    #[strum(serialize = "session.thread_created")]
    SessionThreadCreated,
    #[strum(serialize = "session.thread_status_running")]
    SessionThreadStatusRunning,
    #[strum(serialize = "session.thread_status_rescheduled")]
    SessionThreadStatusRescheduled,
    #[strum(serialize = "session.thread_status_idle")]
    SessionThreadStatusIdle,
    #[strum(serialize = "session.thread_status_terminated")]
    SessionThreadStatusTerminated,
    #[strum(serialize = "session.usage")]
    SessionUsage,
    #[strum(serialize = "session.error")]
    SessionError,
    #[strum(serialize = "session.updated")]
    SessionUpdated,
    #[strum(serialize = "session.deleted")]
    SessionDeleted,
    #[strum(serialize = "workflow_run.created")]
    WorkflowRunCreated,
    #[strum(serialize = "workflow_run.status_running")]
    WorkflowRunStatusRunning,
    #[strum(serialize = "workflow_run.status_idle")]
    WorkflowRunStatusIdle,
    #[strum(serialize = "workflow_run.phase_started")]
    WorkflowRunPhaseStarted,
    #[strum(serialize = "workflow_run.phase_ended")]
    WorkflowRunPhaseEnded,
    #[strum(serialize = "workflow_run.error")]
    WorkflowRunError,
    #[strum(serialize = "workflow_run.status_ended")]
    WorkflowRunStatusEnded,
}

impl EventType {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Of every type that the mock knows.
    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        Self::iter().map(Self::name)
    }

    /// Those that a client can send.
    pub fn of_clients() -> impl Iterator<Item = Self> {
        Self::iter().filter(|event_type| event_type.is_from_client())
    }

    pub fn is_from_client(self) -> bool {
        matches!(
            self,
            Self::UserMessage
                | Self::UserInterrupt
                | Self::UserToolConfirmation
                | Self::UserCustomToolResult
                | Self::UserToolResult
                | Self::UserDefineOutcome
                | Self::SystemMessage
        )
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::AgentToolUse | Self::AgentMcpToolUse | Self::AgentCustomToolUse)
    }
}

impl fmt::Display for EventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
