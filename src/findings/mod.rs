//! What the client did (`client`), the rules over that (`rules`), and the one function that decides pass or fail.

mod case;
mod client;
mod collection;
mod diagnosis;
mod finding;
mod judge;
mod junit;
mod report;
mod rule;
mod rules;
#[cfg(test)]
mod tests;

pub use self::case::{CaseEvidence, CaseRequirements, ClientExit};
#[cfg(test)]
pub use self::client::ClientFacts;
#[cfg(test)]
pub use self::client::TracedEvent;
pub use self::client::{
    ArrivedRequest, AskedCall, AskedCalls, ClientAction, ClientRecord, EffectRequest, Exchange, ExchangeKind,
    ExchangeView, FailedRequest, Finish, KeptBody, Note, PageRead, Reached, RequestLogView, RequestOutcome, Sender,
    SentEvent, SessionAction, SessionFacts, StreamStart, Trace, TraceEntry, TracedRequest, effect_marker, words_in,
};
pub use self::collection::{Findings, ReportedFindings};
pub use self::diagnosis::Certainty;
pub use self::finding::{AfterGivingUp, Finding, Palette, diagnosis_text, paint};
pub use self::judge::{FailPolicy, judge, parse_strict};
pub use self::junit::{JunitCase, junit};
pub use self::report::{Excuse, Report, TestResult};
pub use self::rule::{FindingKind, FindingRule};
pub use self::rules::{
    Circumstances, diagnose, finding_of, finding_of_stopped_work, findings_if_stopped, hosts_exceeded,
    innocent_refusal, permissions_exceeded, unfinished_lists, unused_expectations,
};
