//! What differs between routes. The pipeline and the OpenAPI description read it here, and never from a path.

use crate::runtime::control::Redaction;
use crate::wire::error::ApiError;

#[derive(Debug, Clone, Copy)]
pub struct Handling {
    pub surface: Surface,
    pub authorization: Authorization,
    pub beta: Beta,
    pub body_limit: BodyLimit,
    pub retry_advice: RetryAdvice,
    /// For the body in the journal.
    pub redaction: Redaction,
    /// If set, a failure is kept to explain the session's findings.
    pub events: Option<EventTraffic>,
}

impl Handling {
    pub const API: Self = Self {
        surface: Surface::Api,
        authorization: Authorization::ApiKey,
        beta: Beta::Required { refusal: || ApiError::new(404, "not found") },
        body_limit: BodyLimit::Service,
        retry_advice: RetryAdvice::OfTheError,
        redaction: Redaction::SecretFields,
        events: None,
    };

    pub const CONTROL: Self =
        Self { surface: Surface::Control, beta: Beta::Ignored, body_limit: BodyLimit::Document, ..Self::API };
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Surface {
    /// The emulated service. Its requests need the API's headers, meet faults, and go into the journal and the report.
    Api,
    /// The mock's own routes.
    Control,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Authorization {
    ApiKey,
    EnvironmentKey,
    AnyKey,
    /// The handler gets no workspace.
    None,
    /// The same, but the path must hold the inspector's token.
    InspectorToken,
}

impl Authorization {
    pub fn needs_key(self) -> bool {
        match self {
            Self::ApiKey | Self::EnvironmentKey | Self::AnyKey => true,
            Self::None | Self::InspectorToken => false,
        }
    }
}

/// What a route makes of the `anthropic-beta` header.
#[derive(Debug, Clone, Copy)]
pub enum Beta {
    /// It must name the Managed Agents beta, or the request gets this refusal.
    Required {
        refusal: fn() -> ApiError,
    },
    /// It may be left out, and must name nothing unknown.
    CheckedIfSent,
    Ignored,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BodyLimit {
    /// The service's own.
    Service,
    Upload,
    /// That of a fixture file.
    Document,
}

/// Whether a handler's refusal has `x-should-retry: false`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RetryAdvice {
    /// Only if the error itself forbids a retry.
    OfTheError,
    Never,
}

/// What a route does with the events of the session that its path names.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum EventTraffic {
    Send,
    Read,
}
