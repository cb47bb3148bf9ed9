//! What a fault can be aimed at, and the nearest of those when it is aimed at nothing.

use serde::Deserialize;

use crate::api::session::event::EVENT_TYPES;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::text::nearest;

const PREVIEW_TYPES: [&str; 2] = ["event_start", "event_delta"];

/// A method and a path, in which `*` is one segment and a final `**` any number.
pub struct Route {
    method: String,
    path: String,
}

impl Route {
    pub fn parse(route: &str) -> ApiResult<Self> {
        check::length("on.request", route, 1, 256)?;
        match route.split_once(' ') {
            Some((method @ ("GET" | "POST" | "DELETE" | "*"), path))
                if path.starts_with('/') && !path.contains('?') =>
            {
                Ok(Self { method: method.into(), path: path.into() })
            }
            _ => Err(ApiError::field(
                "on.request",
                "expected a method and a path, such as \"POST /v1/sessions/*/events\"",
            )),
        }
    }

    pub fn matches(&self, method: &str, path: &str) -> bool {
        self.matches_with(method, path, |wanted, segment| wanted == segment)
    }

    fn matches_with(&self, method: &str, path: &str, is_same: impl Fn(&str, &str) -> bool) -> bool {
        if self.method != "*" && self.method != method {
            return false;
        }
        let mut segments = path.split('/');
        for wanted in self.path.split('/') {
            match (wanted, segments.next()) {
                ("**", _) => return true,
                (_, Some(segment)) if wanted == "*" || is_same(wanted, segment) => {}
                _ => return false,
            }
        }
        segments.next().is_none()
    }

    /// `known` are the API's routes, with `*` for each id.
    pub fn warning(&self, known: &[String]) -> Option<String> {
        let is_same = |wanted: &str, segment: &str| wanted == segment || (segment == "*" && looks_like_an_id(wanted));
        let mut routes = known.iter().filter_map(|route| route.split_once(' '));
        if routes.any(|(method, path)| self.matches_with(method, path, is_same)) {
            return None;
        }
        let segments: Vec<&str> =
            self.path.split('/').map(|part| if stands_for_an_id(part) { "*" } else { part }).collect();
        let nearest = nearest(&format!("{} {}", self.method, segments.join("/")), known)?;
        Some(format!("\"{} {}\" is no route that the mock serves. The nearest is {nearest:?}.", self.method, self.path))
    }
}

fn looks_like_an_id(segment: &str) -> bool {
    segment.contains('_') && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Such as `{session_id}`, which is not how a fault writes it.
fn stands_for_an_id(segment: &str) -> bool {
    segment.starts_with(['{', ':', '<']) || segment.contains("_01")
}

pub(super) fn client_event_types() -> impl Iterator<Item = &'static str> {
    EVENT_TYPES.into_iter().filter(|kind| kind.starts_with("user.") || kind.starts_with("system."))
}

/// The types of the events in a request's body, each once. None if it is no send.
pub fn sent_types(body: &[u8]) -> Vec<&'static str> {
    #[derive(Deserialize)]
    struct Send {
        events: Vec<Typed>,
    }
    #[derive(Deserialize)]
    struct Typed {
        #[serde(rename = "type")]
        kind: String,
    }
    let Ok(Send { events }) = serde_json::from_slice(body) else { return Vec::new() };
    client_event_types().filter(|kind| events.iter().any(|event| event.kind == *kind)).collect()
}

/// It is no refusal, because a test can emit an event of any type.
pub fn warning_for_event(event_type: &str) -> Option<String> {
    let known = EVENT_TYPES.into_iter().chain(PREVIEW_TYPES);
    if known.clone().any(|known| known == event_type) {
        return None;
    }
    let nearest = nearest(event_type, known)?;
    Some(format!("{event_type:?} is no type of event that the mock writes by itself. The nearest is {nearest:?}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_star_is_one_segment_and_two_are_the_rest() {
        for (pattern, path, matches) in [
            ("/a/*/c", "/a/b/c", true),
            ("/a/*", "/a/b/c", false),
            ("/a/*", "/a", false),
            ("/a/**", "/a/b/c", true),
            ("/a/**", "/a", true),
            ("/a/**", "/ab", false),
        ] {
            assert_eq!(
                Route::parse(&format!("* {pattern}")).unwrap().matches("GET", path),
                matches,
                "{pattern} {path}"
            );
        }
    }
}
