//! A `session.error` that a step scripts.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::session::event::Retry;
use crate::wire::json::Object;

/// Documented: after an error whose type starts like this, the agent goes on without the thing that failed.
const SURVIVABLE_ERRORS: [&str; 5] = ["mcp_", "repository_", "media_", "file_not_found", "credential_host_"];
const SERVER_FIELD: &str = "mcp_server_name";

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ScriptedError {
    #[serde(rename = "type", default = "unknown_error")]
    pub kind: String,
    /// By default, a sentence that says that the model request or the MCP server failed.
    message: Option<String>,
    pub retry: Retry,
    /// More fields for the error object, such as `mcp_server_name`.
    #[serde(default)]
    pub fields: Object,
    /// The error comes in place of a model request, and not at the end of one.
    #[serde(default)]
    pub no_request: bool,
    /// The step can be played only if the session's own agent has an MCP server.
    pub(super) role: Option<ErrorRole>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum ErrorRole {
    Mcp,
}

fn unknown_error() -> String {
    "unknown_error".into()
}

/// Observed. Clients take the server's name out of it.
pub fn mcp_failure_message(server: &str, problem: &str) -> String {
    format!("MCP server '{server}' initialize failed: {problem}")
}

impl ScriptedError {
    /// A model request that fails for good.
    pub fn exhausted() -> Self {
        let (kind, fields) = (unknown_error(), Object::new());
        Self { kind, message: None, retry: Retry::Exhausted, fields, no_request: false, role: None }
    }

    pub(super) fn is_survivable(&self) -> bool {
        SURVIVABLE_ERRORS.iter().any(|start| self.kind.starts_with(start))
    }

    /// An MCP error that names no server is about `first_server`.
    pub fn message_and_fields(&self, first_server: Option<&str>) -> (String, Object) {
        let mut fields = self.fields.clone();
        if let Some(server) = first_server.filter(|_| self.kind.starts_with("mcp_")) {
            fields.entry(SERVER_FIELD).or_insert(server.into());
        }
        let message = match (&self.message, fields.get(SERVER_FIELD).and_then(|name| name.as_str())) {
            (Some(message), _) => message.clone(),
            (None, Some(server)) if self.kind.contains("authentication") => {
                mcp_failure_message(server, "server rejected the static bearer token — verify the credential value")
            }
            (None, Some(server)) => mcp_failure_message(server, "server URL not found"),
            (None, None) => "The model request failed.".into(),
        };
        (message, fields)
    }
}
