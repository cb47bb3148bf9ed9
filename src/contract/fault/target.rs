//! What a fault can be aimed at, and the nearest of those when it is aimed at nothing.

use serde::Deserialize;

use crate::api::session::event::EVENT_TYPES;
use crate::wire::route::Route;
use crate::wire::text::nearest;

const PREVIEW_TYPES: [&str; 2] = ["event_start", "event_delta"];

/// `known` are the API's routes, with `*` for each id.
pub fn warning_for_route(route: &Route, known: &[String]) -> Option<String> {
    let is_same = |wanted: &str, segment: &str| wanted == segment || (segment == "*" && looks_like_an_id(wanted));
    let mut routes = known.iter().filter_map(|route| route.split_once(' '));
    if routes.any(|(method, path)| route.matches_with(method, path, is_same)) {
        return None;
    }
    let Route { method, path } = route;
    let segments: Vec<&str> = path.split('/').map(|part| if stands_for_an_id(part) { "*" } else { part }).collect();
    let nearest = nearest(&format!("{method} {}", segments.join("/")), known)?;
    Some(format!("\"{method} {path}\" is no route that the mock serves. The nearest is {nearest:?}."))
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
