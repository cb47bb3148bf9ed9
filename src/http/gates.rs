//! The checks before any handler, in the service's order: route, credentials, beta header, version header.

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, Method, header};
use chrono::NaiveDate;
use sha2::{Digest, Sha256};

use super::operation::{Access, Operation};
use crate::runtime::{Caller, Mock};
use crate::wire::error::{ApiError, ApiResult, ensure};

const BETA: &str = "managed-agents-2026-04-01";

const KEY_HEADER: HeaderName = HeaderName::from_static("x-api-key");
const BETA_HEADER: HeaderName = HeaderName::from_static("anthropic-beta");
const VERSION_HEADER: HeaderName = HeaderName::from_static("anthropic-version");

/// Routes of the real API that the mock lacks, by the segment after `/v1/`.
const NOT_EMULATED: [&str; 11] = [
    "skills",
    "memory_stores",
    "deployments",
    "deployment_runs",
    "dreams",
    "messages",
    "models",
    "complete",
    "organizations",
    "tunnels",
    "user_profiles",
];

/// `operations` are those of the request's path.
pub fn route<'a>(mock: &Mock, mut operations: &'a [Operation], head: &Parts) -> ApiResult<&'a Operation> {
    let path = head.uri.path();
    // A wrong token looks like any unknown path. Comparing hashes keeps the time from telling how wrong it was.
    let has_token =
        || Sha256::digest(path.split('/').nth(3).unwrap_or_default()) == Sha256::digest(&mock.inspector_token);
    if operations.first().is_some_and(|operation| operation.access == Access::InspectorToken) && !has_token() {
        operations = &[];
    }
    if let Some(operation) = operations.iter().find(|operation| operation.method == head.method) {
        return Ok(operation);
    }
    let not_found = || ApiError::new(404, "Not found").no_retry();
    Err(match operations.first() {
        Some(operation) if operation.path == "/v1/agents/{agent_id}" && head.method == Method::DELETE => {
            not_found().hint("an agent cannot be deleted, only archived")
        }
        Some(_) => ApiError::new(405, "Method Not Allowed"),
        _ if path.starts_with("/v1/") && NOT_EMULATED.contains(&section(path)) => {
            ApiError::mock(404, format_args!("/v1/{} is a route of the real API that is not emulated", section(path)))
        }
        _ if path.starts_with("/v1/v1/") => not_found().hint("the base URL must not end in /v1"),
        _ => not_found(),
    })
}

fn section(path: &str) -> &str {
    path.split('/').nth(2).unwrap_or_default()
}

/// Current SDKs send a bearer token, and older ones `x-api-key`.
pub fn key(headers: &HeaderMap) -> Option<&[u8]> {
    let bearer = || {
        let (scheme, token) = headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
        scheme.eq_ignore_ascii_case(b"bearer ").then(|| token.trim_ascii())
    };
    headers
        .get(KEY_HEADER)
        .map(|key| key.as_bytes())
        .filter(|key| !key.is_empty())
        .or_else(bearer)
        .filter(|key| !key.is_empty())
}

pub fn no_key() -> ApiError {
    ApiError::new(401, "Authentication failed")
        .no_retry()
        .hint("send any non-empty key, in x-api-key or as a bearer token")
}

pub fn access(operation: &Operation, caller: &Caller, head: &Parts) -> ApiResult<()> {
    let path = head.uri.path();
    match (operation.access, caller.environment) {
        (Access::EnvironmentKey, None) => Err(ApiError::new(401, "Invalid bearer token")
            .hint("this route takes an environment key, from POST /_mock/environments/{id}/key")),
        (Access::ApiKey, Some(_)) => {
            Err(ApiError::new(401, "Authentication failed").hint("this route takes an API key, not an environment key"))
        }
        (_, Some(own)) if section(path) == "environments" && path.split('/').nth(3) != Some(own.as_str()) => {
            Err(ApiError::new(403, "Token not authorized for this environment"))
        }
        _ => Ok(()),
    }
}

pub fn betas(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let lists = headers.get_all(BETA_HEADER).into_iter().filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).map(str::trim).filter(|beta| !beta.is_empty())
}

pub fn headers(head: &Parts) -> ApiResult<()> {
    let path = head.uri.path();
    match section(path) {
        "files" => {}
        // Observed: environments need no beta header, and are the only routes to refuse an unknown one.
        "environments" => betas(&head.headers).try_for_each(|beta| {
            ensure(ends_in_a_past_date(beta), || {
                ApiError::invalid(format_args!(
                    "Unexpected value(s) `{beta}` for the `anthropic-beta` header. Please consult our documentation at \
                     docs.claude.com or try again without the header."
                ))
            })
        })?,
        _ => ensure(betas(&head.headers).any(|beta| beta == BETA), || {
            let error = match head.method == Method::POST && path == "/v1/agents" {
                true => ApiError::invalid("Failed to parse request body: unknown field \"model\""),
                false => ApiError::new(404, "not found"),
            };
            error.hint(format_args!("the anthropic-beta header must hold {BETA}"))
        })?,
    }
    match head.headers.get(VERSION_HEADER).map(|version| version.to_str().unwrap_or_default()) {
        None => Err(ApiError::invalid("anthropic-version: header is required")),
        Some("2026-10-21" | "2023-06-01") => Ok(()),
        Some(version) => ensure(version.len() == 10 && ends_in_a_past_date(version), || {
            ApiError::invalid(format_args!("anthropic-version: {version:?} is not a valid version"))
        }),
    }
}

/// Every beta and version is dated. A list of the known ones would soon refuse correct clients.
fn ends_in_a_past_date(name: &str) -> bool {
    let date = name.get(name.len().saturating_sub(10)..).and_then(|date| date.parse::<NaiveDate>().ok());
    date.is_some_and(|date| date <= chrono::Utc::now().date_naive())
}
