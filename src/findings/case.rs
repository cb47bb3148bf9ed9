//! What a case demands of a client, and what the mock knows of how that client's run ended.

use std::time::Duration;

use super::client::{ClientFacts, Finish};
use super::diagnosis::{CRASHED, Diagnosis, REQUEST_NOT_RETRIED};
use super::report::Excuse;
use super::rule::FindingRule;
use crate::wire::text::{counted, one_line};

/// The endings other than `end_turn` that the service documents. A client may report them as a failure.
const BAD_ENDINGS: [&str; 4] = ["retries_exhausted", "budget_reached", "refusal", "session.status_terminated"];

const SERVICE_DIED: &str = "Keep the service running when one task goes wrong. Its output shows why it stopped.";

/// A run of a client under a case.
pub struct CaseEvidence<'a> {
    pub requirements: CaseRequirements,
    pub exit: ClientExit,
    /// `None` if the client was shown the end of no session's last turn.
    pub finish: Option<Finish>,
    pub facts: &'a ClientFacts,
    /// The label of a key that the client was not given, and has used.
    pub other_key: Option<String>,
    /// The client runs on. Its exit is that of the trigger, once the service has been shown the ending.
    pub is_a_service: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct CaseRequirements {
    /// False if the case tests only what the client allows. It may then leave a call to a person.
    pub must_finish: bool,
    pub turns: usize,
    pub must_interrupt: bool,
    pub must_acknowledge_a_webhook: bool,
    /// False if `explore` has stalled the stream of a client that was told of no timeout.
    pub must_notice_a_stall: bool,
    /// If the case does not play as written, it fails. Otherwise it is then not tested.
    pub must_play: bool,
    /// Its user can correct it.
    pub is_the_users_own: bool,
}

/// How the client's run ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ClientExit {
    /// A command's. As in a shell, it is 128 plus the number of a signal that killed it.
    Code(u8),
    /// These three are a function's.
    Returned,
    Raised,
    FailedAssertion,
    TimedOut(Duration),
    /// It was ended early, having made no progress for this long.
    LookedHung(Duration),
    /// A service has ended, with this status.
    ServiceDied(u8),
    /// By this signal to the mock.
    Interrupted(i32),
}

impl ClientExit {
    pub fn is_hang(self) -> bool {
        matches!(self, Self::TimedOut(_) | Self::LookedHung(_))
    }

    pub fn claims_success(self) -> bool {
        matches!(self, Self::Code(0) | Self::Returned)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Code(1..) | Self::Raised | Self::FailedAssertion | Self::ServiceDied(_))
    }

    /// A failure that the client may have meant. Being killed is none, and neither is a test's own assertion.
    fn reports_failure(self) -> bool {
        matches!(self, Self::Code(1..=128 | 193..) | Self::Raised)
    }

    fn describe(self) -> String {
        match self {
            Self::Code(0) => "exited".into(),
            Self::Code(code) => format!("exited with {code}"),
            Self::Returned => "returned".into(),
            Self::Raised => "raised an error".into(),
            Self::FailedAssertion => "failed an assertion".into(),
            Self::TimedOut(timeout) => format!("still running after {} s", timeout.as_secs_f64()),
            Self::LookedHung(_) => "looked hung".into(),
            Self::ServiceDied(code) => format!("the service exited with {code}"),
            Self::Interrupted(_) => "interrupted".into(),
        }
    }
}

/// Something that the case demands, and that the client did not do.
pub(super) struct UnmetRequirement {
    pub symptom: String,
    /// For when no finding tells more.
    pub diagnosis: Diagnosis,
}

impl UnmetRequirement {
    fn new(symptom: String, diagnosis: impl Into<Diagnosis>) -> Self {
        Self { symptom, diagnosis: diagnosis.into() }
    }
}

impl CaseEvidence<'_> {
    /// A case that has not played can demand only that the client finishes.
    pub(super) fn unmet_requirement(&self, has_played: bool) -> Option<UnmetRequirement> {
        if let ClientExit::ServiceDied(_) = self.exit {
            return Some(UnmetRequirement::new(self.describe_exit(), SERVICE_DIED));
        }
        if !self.requirements.must_finish {
            return None;
        }
        let Some(finish) = &self.finish else { return Some(self.unfinished()) };
        let (Self { requirements, exit, facts, .. }, how) = (self, self.describe_exit());
        let (reason, is_end_turn) = (one_line(&finish.reason), finish.reason == "end_turn");
        if exit.is_hang() {
            let fix = match reason.as_str() {
                "end_turn" => "Stop once the turn has ended. A stream stays open after that, and brings nothing more.",
                "session.status_terminated" => {
                    "Stop at session.status_terminated. No idle event follows, and a new stream brings nothing."
                }
                _ => "Treat every stop reason except requires_action as the end of the turn, not only end_turn.",
            };
            return Some(UnmetRequirement::new(
                format!("{how}, although it was shown that the turn ended with {reason}"),
                fix,
            ));
        }
        let is_a_bad_ending = BAD_ENDINGS.contains(&reason.as_str());
        if exit.is_failure() && !is_end_turn && !is_a_bad_ending {
            let fix = "The API can add stop reasons. Treat an unknown one as the end of the turn, and do not fail.";
            return Some(UnmetRequirement::new(
                format!("{how} at the stop reason {reason}, which it does not know"),
                fix,
            ));
        }
        if !(exit.claims_success() || (is_a_bad_ending && exit.reports_failure())) {
            return Some(UnmetRequirement::new(how, self.last_trouble().unwrap_or(CRASHED)));
        }
        if is_end_turn && finish.turns < requirements.turns {
            let fix = "Send each message once the turn before it has ended. Do not mistake the end of an earlier turn for the end of this one.";
            return Some(UnmetRequirement::new(
                format!("{how} after {} of {}", finish.turns, counted(requirements.turns, "turn")),
                fix,
            ));
        }
        if has_played && requirements.must_interrupt && !facts.reached.interrupt {
            return Some(UnmetRequirement::new(
                "finished without interrupting".into(),
                "Send user.interrupt at the first call.",
            ));
        }
        let lacks_a_webhook = requirements.must_acknowledge_a_webhook && !facts.reached.webhook;
        lacks_a_webhook.then(|| {
            UnmetRequirement::new("finished without acknowledging a webhook".into(), "Answer each webhook with a 2xx.")
        })
    }

    fn describe_exit(&self) -> String {
        match self.exit {
            ClientExit::TimedOut(timeout) if self.is_a_service && self.finish.is_none() => {
                format!("the service had not read the end of the turn after {} s", timeout.as_secs_f64())
            }
            ClientExit::Code(1..) | ClientExit::TimedOut(_) if self.is_a_service => {
                format!("the command that starts a task: {}", self.exit.describe())
            }
            exit => exit.describe(),
        }
    }

    /// For a client that was not shown the end of a turn.
    fn unfinished(&self) -> UnmetRequirement {
        let mut how = self.describe_exit();
        if self.exit.claims_success() {
            how += " without being shown the end of a turn";
        }
        if let Some(key) = &self.other_key {
            let symptom = format!("{how}, and made no request with the key that it was given: it used another ({key})");
            return UnmetRequirement::new(symptom, FindingRule::OtherKey.fix());
        }
        if !self.facts.has_made_a_request {
            let fix = "Have the client read ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY. If it starts slowly, raise the timeout.";
            return UnmetRequirement::new(
                format!("{how}, and made no request"),
                if self.exit.is_failure() { CRASHED } else { fix.into() },
            );
        }
        let guessed = match self.exit {
            exit if exit.is_failure() => CRASHED,
            _ if self.facts.reached.interrupt => {
                "An interrupt does not take effect at once. Keep reading until the idle event that follows it.".into()
            }
            _ => {
                Diagnosis::unexplained("Create a session, send it a message, and read its events until the turn ends.")
            }
        };
        UnmetRequirement::new(how, self.last_trouble().unwrap_or(guessed))
    }

    /// A request that went wrong, and that the client did not get past.
    fn last_trouble(&self) -> Option<Diagnosis> {
        let failed = self.facts.unresolved_failure().filter(|failure| !failure.has_gone_on);
        self.facts.innocent_refusal.or(failed.map(|_| REQUEST_NOT_RETRIED))
    }

    pub(super) fn excuse(&self) -> Option<Excuse> {
        // A service has no exit by which to say that it gave a task up.
        let has_stopped = self.exit.reports_failure() || (self.is_a_service && self.exit.is_hang());
        if has_stopped && self.facts.unresolved_failure().is_some_and(|failure| failure.is_an_outage()) {
            return Some(Excuse::GaveUp);
        }
        let is_waiting = self.exit.is_hang() && self.finish.is_none() && self.facts.is_on_a_stalled_stream;
        (is_waiting && !self.requirements.must_notice_a_stall).then_some(Excuse::KeptWaiting)
    }
}
