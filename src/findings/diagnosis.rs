//! What the mock tells a user to do about a finding or a failure, and how sure it is of that.

/// It follows from what the client was seen to do, and never from the case or the fault.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Diagnosis {
    pub fix: &'static str,
    pub certainty: Certainty,
    /// The mock's guess about the service, if the result would be another without it.
    pub guess: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Certainty {
    /// The mock saw the cause.
    Seen,
    /// The client ended the session or the turn on purpose.
    Deliberate,
    /// The client stopped after an event that clients often take for the end.
    Suspected,
    /// The client stopped, and the mock saw no reason for that.
    Unexplained,
}

const fn seen(fix: &'static str) -> Diagnosis {
    Diagnosis { fix, certainty: Certainty::Seen, guess: None }
}

const fn suspected(fix: &'static str) -> Diagnosis {
    Diagnosis { certainty: Certainty::Suspected, ..seen(fix) }
}

impl From<&'static str> for Diagnosis {
    fn from(fix: &'static str) -> Self {
        seen(fix)
    }
}

impl Diagnosis {
    pub const fn unexplained(fix: &'static str) -> Self {
        Self { certainty: Certainty::Unexplained, ..seen(fix) }
    }

    pub const fn deliberate(fix: &'static str) -> Self {
        Self { certainty: Certainty::Deliberate, ..seen(fix) }
    }

    pub const fn resting_on(self, guess: &'static str) -> Self {
        Self { guess: Some(guess), ..self }
    }
}

pub const GUESS_OF_A_LATE_CONFIRMATION: &str =
    "The mock refuses a confirmation of a call that is answered or closed already. The real API may accept it.";

// Those that more than one rule gives, or that both a rule and the judge give.

pub const CRASHED: Diagnosis =
    Diagnosis::unexplained("The client failed on its own, and its output says why. Correct that error.");
pub const REQUEST_NOT_RETRIED: Diagnosis = seen(
    "Send a request again after a 429, a 5xx or a connection error. Do not treat a failed list request as an empty list.",
);
pub const ANSWER_NOT_RETRIED: Diagnosis = seen(
    "Do not swallow the error of a send. Send it again after a 429 or a 5xx, and when the retries run out, exit with a failure.",
);
pub const SENT_AGAIN_BLINDLY: Diagnosis = seen(
    "A send without a response may have arrived, and the SDKs repeat it blindly. Turn their retries off for sends, and \
     send again only what the history lacks.",
);
pub const ANSWERED_A_CLOSED_CALL: Diagnosis =
    seen("Do not answer the calls that an interrupt closes, or else ignore the 400 that such an answer gets.")
        .resting_on(GUESS_OF_A_LATE_CONFIRMATION);
pub const LEFT_AFTER_A_RETRY: Diagnosis = suspected(
    "The API retries by itself, so that error is not fatal. Keep reading, and on requires_action answer every \
     id in event_ids.",
);
pub const LEFT_AFTER_A_SURVIVED_ERROR: Diagnosis = suspected(
    "The agent works on without an MCP server or a resource that failed, even if retry_status is exhausted. Report the \
     error, and keep reading until an idle event or session.status_terminated.",
);
pub const LEFT_AT_A_STALE_IDLE: Diagnosis = suspected(
    "An idle event with requires_action never ends the turn, even if all its calls are answered. Skip those calls, and keep reading.",
);
pub const LEFT_AT_A_GRADE: Diagnosis =
    suspected("Neither an agent.message nor a grader's result ends the turn. Keep reading until the idle event.");
pub const LEFT_AT_AN_EARLIER_ENDING: Diagnosis =
    suspected("The end of an earlier turn is not the end of this one. Look only at what follows your latest message.");
pub const LEFT_AT_A_THREADS_IDLE: Diagnosis = suspected(
    "A session.thread_status_idle is about one thread, and other threads may still be working. Only session.status_idle ends the turn.",
);
