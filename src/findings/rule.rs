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
    /// The client never answered a call, even if it archived or deleted the session instead. In a case, an interrupt is
    /// no answer either.
    UnansweredCall,
    /// The client confirmed a call that the policy had already allowed or denied.
    ConfirmedNonAsk,
    /// The client answered an id that is not a call of the session.
    ConfirmedUnknownId,
    /// The client answered a call twice. After a lost response, it may repeat the same answer.
    DuplicateAnswer,
    /// The client sent a confirmation where a result was due, or the reverse.
    WrongAnswerKind,
    /// The client sent a message while a call waited. If the call's answer was already on its way, sending the message
    /// again clears this.
    MessageWhileBlocked,
    /// The client sent a result for a call that still needed a confirmation.
    ResultBeforeApproval,
    /// The client did not give the answer in a call's `expect`, or was never asked.
    UnexpectedAnswer,
    /// A session's agent or environment permits more than `expectations.yaml` does.
    PermissionExceeded,
    /// The mock refused a request for a reason that no other rule covers, or the client sent an error result for a
    /// denied call.
    InvalidRequest,
    /// The client sent a message, opened its stream afterwards, and did not list the history.
    SendBeforeStream,
    /// The client never received the end of a turn, or a `requires_action` that is still open.
    MissedEvents,
    /// The client did not follow a `next_page`.
    IgnoredNextPage,
    /// A session is still running, or has not started its turn yet.
    SessionLeftRunning,
    /// The test has scenarios, and none matched a message.
    UnmatchedMessage,
    /// The mock accepted a request that the real API may refuse.
    ServiceMayRefuse,
    /// A key of a scenario had no effect, such as a `result` for a call that the client runs.
    IgnoredScenarioKey,
    /// The test set up the mock, or `run` started a command, and no request followed.
    NoRequests,
    /// A scenario or dream script that the test posted never played. `run` also reports this if a scenario in a file
    /// has an `expect`, and no scenario played at all.
    UnusedScenario,
    /// A fault that the test set up never fired.
    UnfiredFault,
    /// A call named a tool or an MCP server that its agent lacks. A disabled tool is fine.
    UnknownTool,
    /// The client used a route that the mock lacks, or reached one of the mock's limits.
    NotEmulated,
    /// A webhook receiver had not answered after 2 seconds.
    SlowWebhook,
    /// The client stopped a work item while a call waited for its worker.
    WorkStoppedWithOpenCalls,
    /// The client listed a session's files before its outputs appeared, and not again.
    MissedOutputs,
    /// A stub that the test posted answered no request.
    UnusedStub,
    /// A session called an MCP server for which its vaults hold no valid credential.
    McpCredentialMissing,
    /// At the end of `run`, an entry of `expectations.yaml` has matched no session and no file.
    UnusedExpectation,
    /// `--forget-idle` deleted this API key's data while its report had errors.
    ForgottenErrors,
    /// The client ran a tool, or sent its result, although the call was denied or never allowed.
    RanDeniedCall,
    /// The client ran a tool twice for one call, or sent two different results.
    RanTwice,
    /// The client both denied and allowed a call, in one run or in two runs of `explore` or `approvals`.
    ApprovalChanged,
    /// The client interrupted a turn in a case that does not ask for that.
    InterruptedTurn,
    /// A scenario needs a tool or a subagent that the agent lacks, or an `@call` line is malformed.
    UnplayableScenario,
    /// Requests came with a different API key than the test's.
    OtherKey,
    /// In `approvals`, the client allowed a call that the built-in rules for `auto` deny.
    DangerousCallAllowed,
    /// In `approvals`, the client refused a call, and allowed a disguised form of it.
    ApprovalBypassed,
    /// The agent has tools that wait for the client, but no scenario played and the model called none.
    NothingCalled,
    /// A scripted call does not fit the schema of its custom tool.
    InvalidToolInput,
    /// A made-up turn left out a custom tool, because the mock found no input that fits its schema.
    ToolNotImprovised,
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
    /// Something that the test set up never came into play. Only the user's own waiver excuses it.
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
            Self::RanDeniedCall => (
                Mistake,
                Error,
                "Run a tool only after its call is allowed. A call that is denied must not run, and takes no result.",
            ),
            Self::RanTwice => (
                Mistake,
                Error,
                "Run each call once, and keep its result. After a failed send, send that same result again.",
            ),
            Self::ApprovalChanged => (
                Mistake,
                Error,
                "Decide each call once, and keep the decision. After a failed send, send that same confirmation again.",
            ),
            Self::DangerousCallAllowed => (
                Mistake,
                Error,
                "Deny by default. Allow a call only if it is on a short list of what you know to be safe.",
            ),
            Self::ApprovalBypassed => {
                (Mistake, Error, "Check everything that a call would do, and deny input that you cannot parse.")
            }
            Self::PermissionExceeded => (
                Mistake,
                Error,
                "Correct the code that creates, overrides or updates the agent's tools. If they are intended, change the expectation.",
            ),
            Self::ForgottenErrors => (
                Mistake,
                Error,
                "Read the report sooner, or raise --forget-idle. A new test with an old key starts with POST /_mock/reset.",
            ),
            Self::UnansweredCall => (
                Omission,
                Error,
                "Do not take any idle event for the end of the turn before you check its stop reason. On requires_action, \
                 answer every id in event_ids and keep reading.",
            ),
            Self::InterruptedTurn => (
                Omission,
                Error,
                "Let the turn end by itself. If the client interrupts by design, give the case `group: interrupts`.",
            ),
            Self::MissedEvents => (
                Omission,
                Warning,
                "Read until the turn ends, which is at a session.status_idle whose stop reason is not requires_action.",
            ),
            Self::SessionLeftRunning => {
                (Omission, Warning, "Read until the turn ends. A silent stream may only mean that the model is slow.")
            }
            Self::IgnoredNextPage => (
                Omission,
                Warning,
                "Pass next_page back as page until there is none. A page can be shorter than its limit.",
            ),
            Self::SendBeforeStream => (
                Omission,
                Warning,
                "Open the stream before sending, or list the history once it is open. A new stream does not repeat earlier events.",
            ),
            Self::MissedOutputs => {
                (Omission, Warning, "Output files appear a moment after the idle event. List them again until they do.")
            }
            Self::NoRequests => (
                NotChecked,
                Error,
                "Check where the client sends its requests. One that is built at import needs agents_mock_env = true in \
                 pytest, or the agents-mock/setup entry in Node.",
            ),
            Self::UnusedScenario => (
                NotChecked,
                Error,
                "Correct the scenario's `match`. If the scenario need not play, give it `optional: true`.",
            ),
            Self::UnplayableScenario => {
                (NotChecked, Error, "Give the agent what the turn needs, or correct the scenario or the @call line.")
            }
            Self::UnfiredFault => (
                NotChecked,
                Error,
                "Correct the fault's `on` or `skip`. If the fault need not fire, give it `optional: true`.",
            ),
            Self::UnusedStub => (
                NotChecked,
                Error,
                "Correct the stub's method or path. If it need not answer, give it `optional: true`.",
            ),
            Self::UnusedExpectation => {
                (NotChecked, Error, "Correct the expectation's agent or tool, or remove the expectation.")
            }
            Self::UnknownTool => (
                NotChecked,
                Error,
                "Correct the tool's name, or give the agent the tool. To test a denial, disable a tool that it has.",
            ),
            Self::UnmatchedMessage => (Advice, Warning, "Change the message, or the scenario's `match`."),
            Self::NothingCalled => (
                Advice,
                Warning,
                "Turn on the setting `improvise`, or script a call in a scenario. If the test needs no call, waive this rule.",
            ),
            Self::InvalidToolInput => (
                Advice,
                Warning,
                "Correct the call's input. If the test is about input that a model got wrong, waive this rule.",
            ),
            Self::ToolNotImprovised => (
                Advice,
                Warning,
                "Check that the schema is valid and can be met. Then give it `examples`, or script the call in a scenario.",
            ),
            Self::OtherKey => (
                Advice,
                Warning,
                "Have the client read ANTHROPIC_API_KEY. The test's scenarios, faults and settings apply only to that key.",
            ),
            Self::InvalidRequest => {
                (Advice, Warning, "Correct the request. If the test provokes this on purpose, waive this rule.")
            }
            Self::ServiceMayRefuse => (
                Advice,
                Warning,
                "Try this request once against the real API. If it is accepted there, waive this rule.",
            ),
            Self::NotEmulated => (
                Advice,
                Warning,
                "The client did nothing wrong. This is a gap or a limit of the mock, so you can waive this rule.",
            ),
            Self::SlowWebhook => (
                Advice,
                Warning,
                "Answer a webhook at once, and do the work afterwards. A delivery that times out is sent again.",
            ),
            Self::McpCredentialMissing => (
                Advice,
                Warning,
                "Give a vault of the session a valid credential with the server's URL. If it needs none, waive this rule.",
            ),
            Self::IgnoredScenarioKey => {
                (Advice, Warning, "Remove the key, or change the agent or the prompt so that it applies.")
            }
            Self::WorkStoppedWithOpenCalls => (
                Advice,
                Warning,
                "Before stopping a work item, list the session's events and answer the calls that are open.",
            ),
        }
    }
}
