//! The checks before any handler. The pipeline takes them in the service's order: route, key, beta header, version.

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, Method, header};
use chrono::NaiveDate;
use sha2::{Digest, Sha256};

use super::app::AppState;
use super::handling::{Authorization, Beta, Handling, MANAGED_AGENTS_BETA, Surface};
use super::operation::Operation;
use super::request::PathParams;
use super::unrouted;
use crate::project::Fixtures;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::workspace::{Caller, RoutedRequest, WorkspaceRegistry};

pub const LATEST_VERSION: &str = "2026-10-21";
const FIRST_VERSION: &str = "2023-06-01";
const DATE_CHARS: usize = 10;

const KEY_HEADER: HeaderName = HeaderName::from_static("x-api-key");
const BETA_HEADER: HeaderName = HeaderName::from_static("anthropic-beta");
const VERSION_HEADER: HeaderName = HeaderName::from_static("anthropic-version");

/// `operations` are those of the request's path.
pub fn find_operation<'a>(app: &AppState, operations: &'a [Operation], head: &Parts) -> ApiResult<&'a Operation> {
    let path = head.uri.path();
    // A wrong token looks like any unknown path.
    let is_hidden = operations.first().is_some_and(|operation| lacks_inspector_token(app, operation, path));
    let visible = if is_hidden { &[] } else { operations };
    let found = visible.iter().find(|operation| operation.method == head.method || operation.takes_any_request);
    found.ok_or_else(|| unrouted::refusal(&head.method, path, visible))
}

fn lacks_inspector_token(app: &AppState, operation: &Operation, path: &str) -> bool {
    if operation.handling.authorization != Authorization::InspectorToken {
        return false;
    }
    let token = PathParams { template: operation.path, path }.get("token").unwrap_or_default();
    // Comparing hashes keeps the time from telling how wrong it was.
    Sha256::digest(token) != Sha256::digest(&app.inspector_token)
}

/// `None` on a route that is about no workspace, and for a new key on a route that makes none.
pub fn find_caller(
    registry: &WorkspaceRegistry,
    handling: Handling,
    headers: &HeaderMap,
    params: PathParams,
) -> ApiResult<Option<Caller>> {
    if !handling.authorization.needs_key() {
        let find =
            |id| registry.find(id).map(Caller::owner_of).ok_or_else(|| ApiError::new(404, "Workspace not found"));
        return params.get("workspace_id").map(find).transpose();
    }
    let Some(key) = key(headers) else {
        let hint = "send any non-empty key, in x-api-key or as a bearer token";
        return Err(ApiError::new(401, "Authentication failed").no_retry().hint(hint));
    };
    if handling.makes_workspace { registry.caller(key).map(Some) } else { registry.known_caller(key) }
}

/// While a key's runs have workspaces of their own, this leads its caller to one of them.
pub fn choose_run(
    registry: &WorkspaceRegistry,
    caller: &mut Caller,
    handling: Handling,
    head: &Parts,
    params: PathParams,
) {
    let is_routed = handling.authorization.needs_key() && !handling.steers_runs;
    let Some(router) = registry.router_of(&caller.workspace).filter(|_| is_routed) else { return };
    if head.method != Method::GET {
        router.note_write();
    }
    let request = match handling.surface {
        _ if params.get("session_id").is_some() => RoutedRequest::AboutASession,
        Surface::Api => RoutedRequest::OtherOfTheApi,
        Surface::Control => RoutedRequest::Control,
    };
    if let Some(run) = router.route(head.uri.path_and_query().map_or("", |target| target.as_str()), request) {
        caller.workspace.usage.note_use();
        caller.workspace = run;
    }
}

/// Current SDKs send a bearer token, and older ones `x-api-key`.
pub fn key(headers: &HeaderMap) -> Option<&[u8]> {
    if let Some(key) = headers.get(KEY_HEADER).filter(|key| !key.is_empty()) {
        return Some(key.as_bytes());
    }
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked("bearer ".len())?;
    let token = token.trim_ascii();
    (scheme.eq_ignore_ascii_case(b"bearer ") && !token.is_empty()).then_some(token)
}

pub fn check_key_kind(
    authorization: Authorization,
    caller: &Caller,
    params: PathParams,
    fixtures: &Fixtures,
) -> ApiResult<()> {
    let is_own = |named: &str, own: Id| fixtures.current_text(named) == own.as_str();
    match (authorization, caller.environment) {
        (Authorization::EnvironmentKey, None) => Err(ApiError::new(401, "Invalid bearer token")
            .hint("this route takes an environment key, from POST /_mock/environments/{id}/key")),
        (Authorization::ApiKey, Some(_)) => {
            Err(ApiError::new(401, "Authentication failed").hint("this route takes an API key, not an environment key"))
        }
        (Authorization::ApiKeyForbiddingWorkers, Some(_)) => {
            Err(ApiError::new(403, "Token not authorized for this route").hint("this route takes an API key"))
        }
        (Authorization::ApiKeyOrSessionToken, Some(_)) if caller.session.is_none() => {
            Err(ApiError::new(401, "Authentication failed")
                .hint("this route takes the sessions_token in a polled work item's secret, not an environment key"))
        }
        _ if caller.session.is_some_and(|own| is_about_other_work(own, params)) => {
            Err(ApiError::new(403, "Token not authorized for this work item"))
        }
        (_, Some(own)) if params.get("environment_id").is_some_and(|named| !is_own(named, own)) => {
            Err(ApiError::new(403, "Token not authorized for this environment"))
        }
        _ => Ok(()),
    }
}

fn is_about_other_work(session: Id, params: PathParams) -> bool {
    params.get("environment_id").is_some() && params.get("work_id") != Some(session.as_str())
}

pub fn has_beta(headers: &HeaderMap, name: &str) -> bool {
    betas(headers).any(|beta| beta == name)
}

fn betas(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let lists = headers.get_all(BETA_HEADER).into_iter().filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).map(str::trim).filter(|beta| !beta.is_empty())
}

pub fn check_beta(rule: Beta, headers: &HeaderMap) -> ApiResult<()> {
    match rule {
        Beta::Ignored => Ok(()),
        Beta::Required { name, .. } if has_beta(headers, name) => Ok(()),
        Beta::Required { name, refusal } => {
            Err(refusal().hint(format_args!("the anthropic-beta header must hold {name}")))
        }
        Beta::InsteadOfManagedAgents(name) if !has_beta(headers, MANAGED_AGENTS_BETA) => {
            check_beta(Beta::required(name), headers)
        }
        Beta::InsteadOfManagedAgents(name) => ensure(!has_beta(headers, name), || {
            ApiError::invalid(format_args!("anthropic-beta: {name} cannot be combined with {MANAGED_AGENTS_BETA}"))
        }),
        Beta::CheckedIfSent => match betas(headers).find(|beta| !ends_in_a_past_date(beta)) {
            None => Ok(()),
            Some(unknown) => Err(ApiError::invalid(format_args!(
                "Unexpected value(s) `{unknown}` for the `anthropic-beta` header. Please consult our documentation at \
                 docs.claude.com or try again without the header."
            ))),
        },
    }
}

pub fn check_version(headers: &HeaderMap) -> ApiResult<()> {
    match headers.get(VERSION_HEADER).map(|version| version.to_str().unwrap_or_default()) {
        None => Err(ApiError::invalid("anthropic-version: header is required")),
        Some(LATEST_VERSION | FIRST_VERSION) => Ok(()),
        Some(version) if version.len() == DATE_CHARS && ends_in_a_past_date(version) => Ok(()),
        Some(version) => Err(ApiError::invalid(format_args!("anthropic-version: {version:?} is not a valid version"))),
    }
}

/// Every beta and version is dated. A list of the known ones would soon refuse correct clients.
/// The date is the real one: advancing a clock publishes no beta.
fn ends_in_a_past_date(name: &str) -> bool {
    let date = name.get(name.len().saturating_sub(DATE_CHARS)..).and_then(|date| date.parse::<NaiveDate>().ok());
    date.is_some_and(|date| date <= chrono::Utc::now().date_naive())
}
