//! Which browser pages may call the mock. Any page that its user has open can reach a port on loopback.

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, Any, CorsLayer};
use url::{Host, Url};

use super::handling::Authorization;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::text::clip;

/// What a page from a file or a sandbox sends.
const OPAQUE: &str = "null";
/// The SDK sends it under `dangerouslyAllowBrowser`.
const BROWSER_HEADER: &str = "anthropic-dangerous-direct-browser-access";

/// In the form in which browsers send it.
pub fn parse_origin(text: &str) -> Result<String, &'static str> {
    if text == OPAQUE {
        return Ok(text.into());
    }
    let is_bare = |url: &Url| matches!(url.path(), "" | "/") && url.query().is_none() && !url.authority().contains('@');
    let url = Url::parse(text).ok().filter(|url| url.has_host() && is_bare(url));
    let url = url.ok_or("expected a scheme, a host and any port, such as https://app.example.com")?;
    Ok(format!("{}://{}", url.scheme(), url.authority()))
}

/// A request that comes from no page has no origin.
pub fn is_from_a_page(headers: &HeaderMap) -> bool {
    headers.contains_key(ORIGIN)
}

pub fn check_origin(allowed: &[String], authorization: Option<Authorization>, headers: &HeaderMap) -> ApiResult<()> {
    let Some(origin) = headers.get(ORIGIN) else { return Ok(()) };
    let origin = String::from_utf8_lossy(origin.as_bytes());
    let url = Url::parse(&origin).ok();
    // Elsewhere this would prove nothing: a foreign page can have its own name lead to this machine.
    let is_the_inspector = authorization == Some(Authorization::InspectorToken)
        && url.as_ref().zip(headers.get(HOST)).is_some_and(|(url, host)| host == url.authority());
    if is_the_inspector || url.as_ref().is_some_and(is_on_loopback) || allowed.iter().any(|named| *named == origin) {
        return Ok(());
    }
    let origin = clip(&origin, 200);
    Err(ApiError::mock(403, format_args!("a page of the origin {origin:?} may not call the mock; see --allow-origin")))
}

/// For a page that has passed [`check_origin`]. The SDKs read response headers to decide on a retry.
pub fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .allow_private_network(true)
        .expose_headers(Any)
}

pub fn warnings_about_a_page(headers: &HeaderMap) -> Vec<String> {
    if !is_from_a_page(headers) || headers.contains_key(BROWSER_HEADER) {
        return Vec::new();
    }
    vec![format!("A request came from a browser page without the header {BROWSER_HEADER}.")]
}

fn is_on_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
