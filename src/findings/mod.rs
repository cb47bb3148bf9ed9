//! What the client did (`client`), the rules over that (`rules`), and the one function that decides pass or fail.

mod client;
mod collection;
mod finding;
mod judge;
mod junit;
mod report;
mod rule;
mod rules;
#[cfg(test)]
mod tests;

#[cfg(test)]
pub use self::client::ClientFacts;
#[cfg(test)]
pub use self::client::TracedEvent;
pub use self::client::{
    ArrivedRequest, ClientAction, ClientRecord, Exchange, ExchangeKind, ExchangeView, FailedRequest, Finish, KeptBody,
    Note, PageRead, RequestLogView, RequestOutcome, Sender, SentEvent, SessionAction, SessionFacts, StreamStart, Trace,
    TraceEntry, TracedRequest,
};
pub use self::collection::Findings;
pub use self::finding::{Finding, Palette, paint};
pub use self::judge::{CaseEvidence, CaseRequirements, ClientExit, FailPolicy, judge, parse_strict};
pub use self::junit::{JunitCase, junit};
pub use self::report::{Excuse, Report, TestResult};
pub use self::rule::{FindingKind, FindingRule};
pub use self::rules::{
    Circumstances, diagnose, finding_of, finding_of_stopped_work, findings_if_stopped, permissions_exceeded,
    unfinished_lists, unused_expectations,
};
