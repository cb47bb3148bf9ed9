//! The domain lists of the web tools: what they may hold, and what they cover.

use crate::api::network::{Network, is_at_or_below};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};

const PRIVATE_SUFFIXES: [&str; 5] = ["localhost", "local", "internal", "localdomain", "invalid"];
/// Below a country's code, these are nearly always a registry's own names, as in `co.uk`.
const REGISTRY_LABELS: [&str; 7] = ["ac", "co", "com", "edu", "gov", "net", "org"];
const NOT_IN_A_PATH: &str = "?#$,|^!";

#[derive(Clone, Copy, PartialEq)]
pub enum Paths {
    Allowed,
    Refused,
}

pub fn check_list(field: &str, domains: &[String], paths: Paths) -> ApiResult<()> {
    ensure(!domains.is_empty(), || {
        ApiError::field(field, "Empty list of domains is ambiguous. Provide at least one domain or null.")
    })?;
    check::count(field, domains.len(), 1, 64)?;
    for (index, domain) in domains.iter().enumerate() {
        check::length(format_args!("{field}.{index}"), domain, 1, 255)?;
        if let Some(problem) = problem(domain, paths) {
            let problem = format!("{problem}; provide a plain hostname like \"example.com\"");
            return Err(ApiError::field(format_args!("{field}.{index}"), problem));
        }
    }
    let normalised = domains.iter().map(|domain| {
        let (host, path) = split(domain);
        (host.to_ascii_lowercase(), path)
    });
    match check::first_repeat(normalised) {
        Some((index, _)) => Err(ApiError::field(format_args!("{field}.{index}"), "duplicate domain")),
        None => Ok(()),
    }
}

fn problem(domain: &str, paths: Paths) -> Option<&'static str> {
    let (host, path) = split(domain);
    let host = host.to_ascii_lowercase();
    let labels: Vec<&str> = host.split('.').collect();
    let last = labels.last().copied().unwrap_or_default();
    let is_number = last.starts_with("0x") || (!last.is_empty() && last.bytes().all(|byte| byte.is_ascii_digit()));
    let is_registry = matches!(labels[..], [first, country] if country.len() == 2 && REGISTRY_LABELS.contains(&first));
    let rules = [
        (!domain.is_ascii(), "non-ASCII characters are not supported (use the xn-- form)"),
        (domain.contains(char::is_whitespace), "whitespace is not supported"),
        (domain.contains("://"), "a scheme is not supported"),
        (host.contains('@'), "credentials are not supported"),
        (is_number || host.starts_with('[') || host.matches(':').count() > 1, "IP addresses are not supported"),
        (host.contains(':'), "a port is not supported"),
        (host.contains('*'), "wildcards are not supported"),
        (path.is_some() && paths == Paths::Refused, "a path is not supported"),
        (path.is_some_and(|path| path.contains(|c| NOT_IN_A_PATH.contains(c))), "the path has a reserved character"),
        (!check::is_bare_host(&host), "this is not a hostname"),
        (labels.iter().any(|label| label.trim_matches('-') != *label), "a label may not begin or end with a hyphen"),
        (PRIVATE_SUFFIXES.contains(&last), "local and private names are not supported"),
        (labels.len() < 2 || is_registry, "a top-level domain or a single label is not supported"),
    ];
    rules.into_iter().find(|(is_broken, _)| *is_broken).map(|(_, problem)| problem)
}

/// The host and the path. One trailing slash is ignored.
pub fn split(domain: &str) -> (&str, Option<&str>) {
    let domain = domain.strip_suffix('/').unwrap_or(domain);
    match domain.split_once('/') {
        Some((host, path)) => (host, Some(path)),
        None => (domain, None),
    }
}

/// An entry covers its host and every subdomain. Its path, if it has one, must start the URL's.
pub fn covers(domains: &[String], url: &url::Url) -> bool {
    domains.iter().map(|domain| split(domain)).any(|(host, path)| {
        is_at_or_below(url.host_str().unwrap_or_default(), host)
            && path.is_none_or(|path| url.path().trim_start_matches('/').starts_with(path.trim_end_matches('*')))
    })
}

/// The first entry whose host the network does not let through.
pub fn first_outside<'a>(domains: &'a [String], network: &Network) -> Option<&'a String> {
    domains.iter().find(|domain| !network.allows_host(split(domain).0))
}
