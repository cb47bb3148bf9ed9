//! What an injected fault does to a response or to a stream.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::error::ApiError;

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct RequestFault {
    pub delay_ms: u64,
    pub loses_response: bool,
    pub status: Option<u16>,
    #[serde(skip)]
    pub details: Arc<ErrorDetails>,
}

/// What the test chose for an injected error.
#[derive(Debug, Default, PartialEq)]
pub struct ErrorDetails {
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
        let ErrorDetails { message, headers } = &*self.details;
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
