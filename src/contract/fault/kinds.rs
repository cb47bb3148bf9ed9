//! One fault: what it hits, what it does there, and how far it has got.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::wire::error::ApiError;
use crate::wire::route::Route;

pub struct Fault {
    pub kind: FaultKind,
    pub view: FaultView,
}

pub enum FaultKind {
    /// With `sends`, only a request that sends an event of this type.
    Request {
        route: Route,
        sends: Option<String>,
        fault: RequestFault,
    },
    Event {
        event_type: String,
        fault: StreamFault,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct RequestFault {
    pub delay_ms: u64,
    pub loses_response: bool,
    pub status: Option<u16>,
    #[serde(skip)]
    pub wording: Arc<Wording>,
}

/// What the test chose for an injected error.
#[derive(Debug, Default, PartialEq)]
pub struct Wording {
    pub message: Option<String>,
    /// The names are in lower case.
    pub headers: BTreeMap<String, String>,
}

impl RequestFault {
    pub fn decides_the_response(&self) -> bool {
        self.status.is_some() || self.loses_response
    }

    pub fn error(&self) -> Option<ApiError> {
        let status = self.status?;
        let Wording { message, headers } = &*self.wording;
        let mut error = ApiError::injected(status, message.as_deref().unwrap_or(usual_message(status)));
        // Keeps the SDKs' backoff out of the test's time, unless the test is about that.
        if !headers.keys().any(|name| name.starts_with("retry-after")) {
            error = error.header("retry-after-ms", "1");
            if status == 429 {
                error = error.header("retry-after", "1");
            }
        }
        for (name, value) in headers {
            error = error.header(name, value);
        }
        Some(error)
    }
}

fn usual_message(status: u16) -> &'static str {
    match status {
        401 => "Authentication failed",
        402 => "Your credit balance is too low",
        403 => "Permission denied",
        404 => "Not found",
        413 => "Request exceeds the maximum size",
        429 => "Rate limit exceeded",
        504 => "Request timed out",
        529 => "Overloaded",
        500.. => "Internal server error",
        _ => "Invalid request",
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StreamFault {
    Cut,
    Close,
    Stall,
}

impl StreamFault {
    pub fn participle(self) -> &'static str {
        match self {
            Self::Cut => "cut",
            Self::Close => "closed",
            Self::Stall => "stalled",
        }
    }
}

/// A fault as it was posted, and how far it has got.
#[derive(Clone, Serialize, JsonSchema)]
pub struct FaultView {
    pub on: Value,
    #[serde(rename = "do")]
    pub action: Value,
    pub skip: u32,
    pub times: u32,
    pub skipped: u32,
    pub fired: u32,
    /// It names no route or event type that the mock knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl FaultView {
    /// The fault as a case writes it.
    pub fn spec(&self) -> Value {
        json!({ "on": self.on, "do": self.action, "skip": self.skip, "times": self.times })
    }

    /// Says whether the fault is due at this match.
    pub fn count_match(&mut self) -> bool {
        if self.skipped < self.skip {
            self.skipped += 1;
            return false;
        }
        self.fired < self.times
    }
}
