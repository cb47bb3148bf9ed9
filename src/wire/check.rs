//! Rules that many request fields share, in the service's words.

use std::collections::HashSet;
use std::fmt::Display;
use std::hash::Hash;

use super::error::{ApiError, ApiResult, ensure};

/// Lengths count characters, not bytes.
pub fn length(path: impl Display, text: &str, min: usize, max: usize) -> ApiResult<()> {
    let count = text.chars().count();
    ensure(count >= min, || ApiError::field(&path, format_args!("minimum string length is {min}")))?;
    ensure(count <= max, || ApiError::field(&path, format_args!("maximum string length is {max}")))
}

pub fn count(path: impl Display, items: usize, min: usize, max: usize) -> ApiResult<()> {
    ensure(items >= min, || ApiError::field(&path, format_args!("must contain at least {min} item")))?;
    ensure(items <= max, || ApiError::field(&path, format_args!("must contain at most {max} items")))
}

pub fn range<N: PartialOrd + Display>(path: impl Display, value: N, min: N, max: N) -> ApiResult<()> {
    ensure(min <= value && value <= max, || {
        let problem = format!("value must be greater than or equal to {min} and less than or equal to {max}");
        ApiError::field(path, problem)
    })
}

pub fn version(path: impl Display, version: Option<i64>) -> ApiResult<()> {
    ensure(version.is_none_or(|version| version >= 1), || {
        ApiError::field(path, "value must be greater than or equal to 1")
    })
}

pub fn present(path: impl Display, is_empty: bool) -> ApiResult<()> {
    ensure(!is_empty, || ApiError::field(path, "value is required"))
}

/// The URL is not quoted: it may carry a token.
pub fn web_url(path: impl Display, text: &str) -> ApiResult<url::Url> {
    length(&path, text, 1, 2048)?;
    let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| ApiError::field(path, "must be an absolute http or https URL"))
}

/// A host name with no scheme, port or path.
pub fn is_bare_host(text: &str) -> bool {
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    text.len() <= 253 && text.split('.').all(is_label)
}

/// The first item that equals an earlier one, with its index.
pub fn first_repeat<T: Eq + Hash + Clone>(items: impl IntoIterator<Item = T>) -> Option<(usize, T)> {
    let mut seen = HashSet::new();
    for (index, item) in items.into_iter().enumerate() {
        if !seen.insert(item.clone()) {
            return Some((index, item));
        }
    }
    None
}
