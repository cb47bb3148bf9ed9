//! Requests that no operation takes. With no operation to ask, this is the one place that goes by the path's text.

use axum::http::Method;

use super::handling::{Authorization, Handling};
use super::operation::Operation;
use crate::wire::error::ApiError;
use crate::wire::redact::Redaction;

/// Routes of the real API that the mock lacks, by the segment after `/v1/`.
const NOT_EMULATED: [&str; 7] =
    ["messages", "complete", "compliance", "oauth", "organizations", "tunnels", "user_profiles"];

/// The request log and the report show these requests too.
pub fn handling(path: &str) -> Handling {
    if path.starts_with("/_mock/") {
        return Handling { authorization: Authorization::None, ..Handling::CONTROL };
    }
    if path.contains("/credentials") {
        return Handling { redaction: Redaction::AllValues, ..Handling::API };
    }
    Handling::API
}

/// As much of a route as it takes to tell which session a finding is about.
pub fn template(path: &str) -> &'static str {
    if path.starts_with("/v1/sessions/") { "/v1/sessions/{session_id}" } else { "" }
}

/// `operations` are those of the path, for other methods.
pub fn refusal(method: &Method, path: &str, operations: &[Operation]) -> ApiError {
    let not_found = ApiError::new(404, "Not found").no_retry();
    if let Some(operation) = operations.first() {
        if method == Method::DELETE && operation.path == "/v1/agents/{agent_id}" {
            return not_found.hint("an agent cannot be deleted, only archived");
        }
        let methods: Vec<&str> = operations.iter().map(|operation| operation.method.as_str()).collect();
        return ApiError::new(405, "Method Not Allowed").header("allow", methods.join(", "));
    }
    let section = path.strip_prefix("/v1/").and_then(|rest| rest.split('/').next());
    if let Some(section) = section.filter(|section| NOT_EMULATED.contains(section)) {
        return ApiError::mock(404, format_args!("this route of the real API's /v1/{section} is not emulated"))
            .hint("a stub can answer it: POST /_mock/stubs");
    }
    if path.starts_with("/v1/v1/") {
        return not_found.hint("the base URL must not end in /v1");
    }
    not_found
}
