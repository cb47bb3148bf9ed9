//! A request of the client's that did not go through, kept to explain what followed.

use std::fmt;

use crate::wire::error::{ApiError, Origin};
use crate::wire::text::clip;
use crate::wire::time::Timestamp;

#[derive(Debug, Clone)]
pub struct FailedRequest {
    pub at: Timestamp,
    /// The end of a sentence that starts with the request.
    outcome: String,
    /// The service might have taken it.
    pub is_refused_by_the_mock: bool,
}

impl FailedRequest {
    pub fn with_error(error: &ApiError, at: Timestamp) -> Self {
        let (status, message) = (error.status, clip(error.message.trim_end_matches('.'), 300));
        let outcome = match error.origin {
            Origin::Fault => format!("got {status} from a fault ({message}), and none has gone through since."),
            Origin::Service | Origin::Mock => format!("was refused with {status}: {message}."),
        };
        Self { at, outcome, is_refused_by_the_mock: error.origin == Origin::Mock }
    }

    pub fn delayed(at: Timestamp) -> Self {
        Self { at, outcome: "is still held back by a fault's delay.".into(), is_refused_by_the_mock: false }
    }

    /// For a read. A send whose response is lost has gone through.
    pub fn undelivered(at: Timestamp) -> Self {
        Self {
            at,
            outcome: "got no response because of a fault, and none has gone through since.".into(),
            is_refused_by_the_mock: false,
        }
    }
}

impl fmt::Display for FailedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.outcome)
    }
}
