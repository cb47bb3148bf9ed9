//! The one record of what a workspace's client did.
//!
//! Each request, answer and delivered event is noted once, as a [`ClientAction`]. It feeds facts that are never dropped,
//! which the rules and the judge read, and bounded logs, which only people and the planning of `explore` read.

mod action;
mod asks;
mod contradictions;
mod effects;
mod failures;
mod interventions;
mod notes;
mod reading;
mod record;
mod request_log;
mod session;
mod trace;

pub use self::action::{
    AnswerContent, ArrivedRequest, ClientAction, FailedRequest, PageRead, Sender, SentAnswer, SentEvent, SessionAction,
    StreamStart, words_in,
};
pub use self::asks::{AskedCall, AskedCalls};
pub use self::contradictions::Contradiction;
pub use self::effects::{EffectRequest, effect_marker};
pub use self::failures::InjectedFailure;
pub use self::interventions::is_answered_by_a_person;
pub use self::notes::Note;
pub use self::reading::{DeliveryGap, DeliveryGapKind};
pub use self::record::{ClientFacts, ClientRecord, Reached};
pub use self::request_log::{Exchange, ExchangeKind, ExchangeView, KeptBody, RequestLogView};
pub use self::session::{Coverage, FailedAnswer, Finish, Interruption, SessionFacts};
#[cfg(test)]
pub use self::trace::TracedEvent;
pub use self::trace::{RequestOutcome, Trace, TraceEntry, TracedRequest};
