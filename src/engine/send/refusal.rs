//! Why a send was refused.

use crate::engine::parts::AnswerKind;
use crate::wire::error::ApiError;
use crate::wire::id::Id;

#[derive(Debug)]
pub struct Refusal {
    pub error: ApiError,
    /// `None` for a request that was merely invalid.
    pub violation: Option<Violation>,
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Self { error, violation: None }
    }
}

/// How an event broke the protocol. The service's errors do not tell these apart.
#[derive(Debug, Clone, PartialEq)]
pub enum Violation {
    UnknownCall(String),
    NeverAsked(Id),
    WrongKind {
        call: Id,
        sent: AnswerKind,
    },
    /// The call had this answer already, or was closed before it came.
    NotOwed {
        call: Id,
        sent: AnswerKind,
        /// The event's place in the send.
        index: usize,
    },
    /// The same request held this answer twice.
    Doubled {
        call: Id,
        sent: AnswerKind,
    },
    ResultBeforeApproval(Id),
    /// With the first of the calls that were waiting.
    MessageWhileBlocked(Id),
    /// This call was answered, but the answer has not taken effect. The client cannot know, and must try again.
    MessageTooSoon(Id),
}
