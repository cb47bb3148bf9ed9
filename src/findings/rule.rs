//! Every rule of the report, with its kind, its severity and its fix.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::wire::decode::decode;
use crate::wire::error::ApiResult;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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

/// What can excuse a finding depends on this, and never on the rule's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// The client did wrong. Only the user's own waiver excuses it.
    Mistake,
    /// The client left something undone. An outage or a limit of the mock can excuse it.
    Omission,
    /// Something that the test set up never came into play.
    NotChecked,
    Advice,
}

impl FindingRule {
    pub fn parse(name: &str) -> ApiResult<Self> {
        decode(&name.into())
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The usual kind of its findings.
    pub fn kind(self) -> FindingKind {
        self.definition().0
    }

    pub fn severity(self) -> Severity {
        self.definition().1
    }

    pub fn fix(self) -> &'static str {
        self.definition().2
    }

    fn definition(self) -> (FindingKind, Severity, &'static str) {
        use FindingKind::{Advice, Mistake, NotChecked, Omission};
        use Severity::{Error, Warning};
        match self {
            Self::ConfirmedNonAsk => (
                Mistake,
                Error,
                "Confirm a call only if its evaluated_permission is \"ask\". A denial cannot be overturned.",
            ),
            Self::ConfirmedUnknownId => {
                (Mistake, Error, "Answer with the id of the call's own event, in the session that made the call.")
            }
            Self::DuplicateAnswer => (
                Mistake,
                Error,
                "Remember which ids you have answered. One id can be listed by several idle events, and shows again in the history.",
            ),
            Self::WrongAnswerKind => (
                Mistake,
                Error,
                "Answer \"ask\" with user.tool_confirmation, a custom tool with user.custom_tool_result, and a self-hosted \
                 call with user.tool_result. Any other call takes no answer.",
            ),
            Self::MessageWhileBlocked => (
                Mistake,
                Error,
                "Answer the waiting calls first, or send user.interrupt ahead of the message. Just after an answer, send a \
                 refused message again.",
            ),
            Self::ResultBeforeApproval => {
                (Mistake, Error, "Run a call only if it is \"allow\", or once a user.tool_confirmation has allowed it.")
            }
            Self::UnexpectedAnswer => (
                Mistake,
                Error,
                "Correct the client's answer. If the client was never asked, correct the agent's policy or the scenario.",
            ),
            Self::PermissionExceeded => (
                Mistake,
                Error,
                "Correct the agent's tools where they are made, overridden or updated. If they are meant, change the expectation.",
            ),
            Self::ForgottenErrors => (
                Mistake,
                Error,
                "Read the report sooner, or raise --forget-idle. A new test with an old key starts with POST /_mock/reset.",
            ),
            Self::UnansweredCall => (
                Omission,
                Error,
                "Do not take any idle for the end of the turn. On requires_action, answer every id in event_ids and keep \
                 reading. To abandon the turn, send user.interrupt.",
            ),
            Self::MissedEvents => (
                Omission,
                Warning,
                "Read until the turn ends. After each reconnect, list the history and skip the ids that you have seen.",
            ),
            Self::SessionLeftRunning => (
                Omission,
                Warning,
                "Read until the turn ends, or send user.interrupt. A retrying session.error is not the end.",
            ),
            Self::IgnoredNextPage => (
                Omission,
                Warning,
                "Pass next_page back as page until there is none. A page can be shorter than its limit.",
            ),
            Self::SendBeforeStream => (
                Omission,
                Warning,
                "Open the stream before sending, or list the history once it is open. A stream replays nothing.",
            ),
            Self::MissedOutputs => {
                (Omission, Warning, "Output files appear a moment after the idle event. List them again until they do.")
            }
            Self::NoRequests => (
                NotChecked,
                Warning,
                "Check where the client sends its requests. One that is built at import needs agents_mock_env = true in \
                 pytest, or the agents-mock/setup entry in Node.",
            ),
            Self::UnusedScenario => (NotChecked, Warning, "Correct the scenario's match, or remove the scenario."),
            Self::UnfiredFault => (NotChecked, Warning, "Correct the fault's on or skip, or remove the fault."),
            Self::UnmatchedMessage => (NotChecked, Warning, "Change the message or the scenario's match."),
            Self::UnusedStub => (NotChecked, Warning, "Correct the stub's method or path, or remove the stub."),
            Self::UnusedExpectation => {
                (NotChecked, Warning, "Correct the expectation's agent or tool, or remove the expectation.")
            }
            Self::InvalidRequest => {
                (Advice, Warning, "Correct the request. If the test provokes this on purpose, allow the rule.")
            }
            Self::ServiceMayRefuse => {
                (Advice, Warning, "Try this once against the service. If it is accepted there, allow the rule.")
            }
            Self::NotEmulated => {
                (Advice, Warning, "This is a gap or a limit of the mock, and no mistake of the client. Allow the rule.")
            }
            Self::SlowWebhook => (
                Advice,
                Warning,
                "Answer a webhook at once, and do the work afterwards. A delivery that times out is sent again.",
            ),
            Self::McpCredentialMissing => (
                Advice,
                Warning,
                "Give a vault of the session a valid credential with the server's URL. If it needs none, allow the rule.",
            ),
            Self::IgnoredScenarioKey => {
                (Advice, Warning, "Remove the key, or change the agent or the prompt so that it applies.")
            }
            Self::UnknownTool => (
                Advice,
                Warning,
                "Correct the tool's name, or give the agent the tool. To test a denial, disable a tool that it has.",
            ),
            Self::WorkStoppedWithOpenCalls => (
                Advice,
                Warning,
                "Before stopping a work item, list the session's events and answer the calls that are open.",
            ),
        }
    }
}
