//! The kinds of mistake, how bad each is, and how to mend it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::decode::decode;
use crate::wire::error::ApiResult;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingRule {
    UnansweredCall,
    ConfirmedNonAsk,
    ConfirmedUnknownId,
    DuplicateAnswer,
    WrongAnswerKind,
    MessageWhileBlocked,
    ResultBeforeApproval,
    UnexpectedAnswer,
    PermissionExceeded,
    InvalidRequest,
    SendBeforeStream,
    MissedEvents,
    IgnoredNextPage,
    SessionLeftRunning,
    UnmatchedMessage,
    ServiceMayRefuse,
    IgnoredScenarioKey,
    NoRequests,
    UnusedScenario,
    UnfiredFault,
    UnknownTool,
    NotEmulated,
    SlowWebhook,
    WorkStoppedWithOpenCalls,
    MissedOutputs,
    UnusedStub,
    McpCredentialMissing,
    UnusedExpectation,
    ForgottenErrors,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

impl FindingRule {
    pub fn parse(name: &str) -> ApiResult<Self> {
        decode(&name.into())
    }

    pub fn severity(self) -> Severity {
        match self {
            Self::UnansweredCall
            | Self::ConfirmedNonAsk
            | Self::ConfirmedUnknownId
            | Self::DuplicateAnswer
            | Self::WrongAnswerKind
            | Self::MessageWhileBlocked
            | Self::ResultBeforeApproval
            | Self::UnexpectedAnswer
            | Self::PermissionExceeded
            | Self::ForgottenErrors => Severity::Error,
            Self::InvalidRequest
            | Self::SendBeforeStream
            | Self::MissedEvents
            | Self::IgnoredNextPage
            | Self::SessionLeftRunning
            | Self::UnmatchedMessage
            | Self::ServiceMayRefuse
            | Self::IgnoredScenarioKey
            | Self::NoRequests
            | Self::UnusedScenario
            | Self::UnfiredFault
            | Self::UnknownTool
            | Self::NotEmulated
            | Self::SlowWebhook
            | Self::WorkStoppedWithOpenCalls
            | Self::MissedOutputs
            | Self::UnusedStub
            | Self::McpCredentialMissing
            | Self::UnusedExpectation => Severity::Warning,
        }
    }

    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }

    pub(super) fn fix(self) -> &'static str {
        match self {
            Self::UnansweredCall => {
                "Do not take any idle for the end of the turn. On requires_action, answer every id in event_ids and keep \
                 reading. To abandon the turn, send user.interrupt."
            }
            Self::ConfirmedNonAsk => {
                "Confirm a call only if its evaluated_permission is \"ask\". A denial cannot be overturned."
            }
            Self::ConfirmedUnknownId => {
                "Answer with the id of the call's own event, in the session that made the call."
            }
            Self::DuplicateAnswer => {
                "Remember which ids you have answered. One id can be listed by several idle events, and shows again in the history."
            }
            Self::WrongAnswerKind => {
                "Answer \"ask\" with user.tool_confirmation, a custom tool with user.custom_tool_result, and a self-hosted \
                 call with user.tool_result. Any other call takes no answer."
            }
            Self::MessageWhileBlocked => {
                "Answer the waiting calls first, or send user.interrupt ahead of the message. Just after an answer, send a \
                 refused message again."
            }
            Self::ResultBeforeApproval => {
                "Run a call only if it is \"allow\", or once a user.tool_confirmation has allowed it."
            }
            Self::UnexpectedAnswer => {
                "Correct the client's answer. If the client was never asked, correct the agent's policy or the scenario."
            }
            Self::PermissionExceeded => {
                "Correct the agent's tools where they are made, overridden or updated. If they are meant, change the expectation."
            }
            Self::UnusedExpectation => "Correct the expectation's agent or tool, or remove the expectation.",
            Self::ForgottenErrors => {
                "Read the report sooner, or raise --forget-idle. A new test with an old key starts with POST /_mock/reset."
            }
            Self::InvalidRequest => "Correct the request. If the test provokes this on purpose, allow the rule.",
            Self::SendBeforeStream => {
                "Open the stream before sending, or list the history once it is open. A stream replays nothing."
            }
            Self::MissedEvents => {
                "Read until the turn ends. After each reconnect, list the history and skip the ids that you have seen."
            }
            Self::IgnoredNextPage => {
                "Pass next_page back as page until there is none. A page can be shorter than its limit."
            }
            Self::SessionLeftRunning => {
                "Read until the turn ends, or send user.interrupt. A retrying session.error is not the end."
            }
            Self::UnmatchedMessage => "Change the message or the scenario's match.",
            Self::ServiceMayRefuse => "Try this once against the service. If it is accepted there, allow the rule.",
            Self::IgnoredScenarioKey => "Remove the key, or change the agent or the prompt so that it applies.",
            Self::NoRequests => {
                "Check where the client sends its requests. One that is built at import needs agents_mock_env = true in \
                 pytest, or the agents-mock/setup entry in Node."
            }
            Self::UnusedScenario => "Correct the scenario's match, or remove the scenario.",
            Self::UnfiredFault => "Correct the fault's on or skip, or remove the fault.",
            Self::UnknownTool => {
                "Correct the tool's name, or give the agent the tool. To test a denial, disable a tool that it has."
            }
            Self::NotEmulated => "This is a gap or a limit of the mock, and no mistake of the client. Allow the rule.",
            Self::SlowWebhook => {
                "Answer a webhook at once, and do the work afterwards. A delivery that times out is sent again."
            }
            Self::WorkStoppedWithOpenCalls => {
                "Before stopping a work item, list the session's events and answer the calls that are open."
            }
            Self::MissedOutputs => "Output files appear a moment after the idle event. List them again until they do.",
            Self::UnusedStub => "Correct the stub's method or path, or remove the stub.",
            Self::McpCredentialMissing => {
                "Give a vault of the session a valid credential with the server's URL. If it needs none, allow the rule."
            }
        }
    }
}
