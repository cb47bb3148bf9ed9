//! The ways in which a step can go wrong or end its turn.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::api::session::event::{Retry, StopReason};
use crate::wire::json::{Object, object_of};
use crate::wire::shapes::Shorthand;

/// Documented: after an error whose type starts like this, the agent goes on without the thing that failed.
const SURVIVABLE_ERRORS: [&str; 5] = ["mcp_", "repository_", "media_", "file_not_found", "credential_host_"];

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ScriptedError {
    #[serde(rename = "type", default = "unknown_error")]
    pub kind: String,
    #[serde(default = "request_failed")]
    pub message: String,
    pub retry: Retry,
    /// More fields for the error object, such as `mcp_server_name`.
    #[serde(default)]
    pub fields: Object,
    /// The error comes in place of a model request, and not at the end of one.
    #[serde(default)]
    pub no_request: bool,
}

fn unknown_error() -> String {
    "unknown_error".into()
}

fn request_failed() -> String {
    "The model request failed.".into()
}

impl ScriptedError {
    /// A model request that fails for good.
    pub fn exhausted() -> Self {
        let (kind, message) = (unknown_error(), request_failed());
        Self { kind, message, retry: Retry::Exhausted, fields: Object::new(), no_request: false }
    }

    pub(super) fn is_survivable(&self) -> bool {
        SURVIVABLE_ERRORS.iter().any(|start| self.kind.starts_with(start))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ScriptedStop(Shorthand<String, DetailedStop>);

#[derive(Debug, Deserialize, JsonSchema)]
struct DetailedStop {
    #[serde(rename = "type")]
    kind: String,
    /// The idle events' `stop_details`.
    details: Option<Object>,
}

impl ScriptedStop {
    pub fn kind(&self) -> &str {
        let (Shorthand::Short(kind) | Shorthand::Full(DetailedStop { kind, .. })) = &self.0;
        kind
    }

    pub fn reaches_budget(&self) -> bool {
        self.kind() == "budget_reached"
    }

    pub fn reason(&self) -> StopReason {
        let details = match &self.0 {
            Shorthand::Full(stop) => stop.details.clone(),
            Shorthand::Short(kind) if kind == "refusal" => {
                Some(object_of(&json!({ "type": "refusal", "category": null, "explanation": null })))
            }
            Shorthand::Short(_) => None,
        };
        match (self.kind(), details) {
            ("end_turn", None) => StopReason::EndTurn,
            ("retries_exhausted", None) => StopReason::RetriesExhausted,
            (kind, details) => StopReason::Scripted { kind: kind.into(), details },
        }
    }
}
