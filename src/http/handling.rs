//! What differs between routes. The pipeline and the OpenAPI description read it here, and never from a path.

use crate::wire::error::ApiError;
use crate::wire::redact::Redaction;

pub const MANAGED_AGENTS_BETA: &str = "managed-agents-2026-04-01";

#[derive(Debug, Clone, Copy)]
pub struct Handling {
    pub surface: Surface,
    pub authorization: Authorization,
    pub beta: Beta,
    pub body_limit: BodyLimit,
    pub retry_advice: RetryAdvice,
    /// For the body in the request log.
    pub redaction: Redaction,
    /// If set, a failure is kept to explain the session's findings.
    pub events: Option<EventTraffic>,
    /// Whether a stub may answer in its place.
    pub takes_stubs: bool,
    /// Whether a new key gets a workspace. If not, the route works on a server that has no room for another.
    pub makes_workspace: bool,
    /// It steers the runs of its key, so it goes to the key's own workspace and to no run's copy.
    pub steers_runs: bool,
}

impl Handling {
    pub const API: Self = Self {
        surface: Surface::Api,
        authorization: Authorization::ApiKey,
        beta: Beta::required(MANAGED_AGENTS_BETA),
        body_limit: BodyLimit::Service,
        retry_advice: RetryAdvice::OfTheError,
        redaction: Redaction::SecretFields,
        events: None,
        takes_stubs: false,
        makes_workspace: true,
        steers_runs: false,
    };

    pub const CONTROL: Self =
        Self { surface: Surface::Control, beta: Beta::Ignored, body_limit: BodyLimit::Document, ..Self::API };
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Surface {
    /// The emulated service. Its requests need the API's headers, meet faults, and go into the request log and the report.
    Api,
    /// The mock's own routes.
    Control,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Authorization {
    ApiKey,
    /// The same, but a worker gets 403 and not 401.
    ApiKeyForbiddingWorkers,
    ApiKeyOrSessionToken,
    /// On a route about its own work item, a session token counts as one.
    EnvironmentKey,
    AnyKey,
    /// The handler gets no workspace.
    None,
    /// The path must hold the inspector's token, and can name a workspace.
    InspectorToken,
}

impl Authorization {
    pub fn needs_key(self) -> bool {
        !matches!(self, Self::None | Self::InspectorToken)
    }
}

/// What a route makes of the `anthropic-beta` header.
#[derive(Debug, Clone, Copy)]
pub enum Beta {
    /// It must name this beta, or the request gets this refusal.
    Required {
        name: &'static str,
        refusal: fn() -> ApiError,
    },
    /// It must name this beta or that of Managed Agents, and not both.
    InsteadOfManagedAgents(&'static str),
    /// It may be left out, and must name nothing unknown.
    CheckedIfSent,
    Ignored,
}

impl Beta {
    /// Without it, the route is not found.
    pub const fn required(name: &'static str) -> Self {
        Self::Required { name, refusal: || ApiError::new(404, "not found") }
    }

    pub const fn managed_agents_or(refusal: fn() -> ApiError) -> Self {
        Self::Required { name: MANAGED_AGENTS_BETA, refusal }
    }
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
