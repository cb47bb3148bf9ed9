//! A workspace's faults, and which of them hit a request or an event.

use std::cell::LazyCell;

use serde_json::Value;

use super::spec::{Fault, FaultKind, FaultView, parse_fault};
use crate::api::session::client_event::sent_types;
use crate::api::session::event_type::EventType;
use crate::findings::{Finding, FindingRule};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::fault::{RequestFault, StreamFault};
use crate::wire::limits;
use crate::wire::redact::json_excerpt;
use crate::wire::route::Route;
use crate::wire::text::{nearest, one_line};

#[derive(Default)]
pub struct Faults {
    list: Vec<Fault>,
}

impl Faults {
    /// `known_routes` are those of the API, with `*` for each id.
    pub fn add(&mut self, specs: &[Value], known_routes: &[String]) -> ApiResult<()> {
        ensure(self.list.len() + specs.len() <= limits::FAULTS, || {
            ApiError::mock(400, format_args!("a workspace holds at most {} faults", limits::FAULTS))
        })?;
        for mut fault in specs.iter().map(parse_fault).collect::<ApiResult<Vec<_>>>()? {
            fault.view.warning = match &fault.kind {
                FaultKind::Request { route, .. } => warning_for_route(route, known_routes),
                FaultKind::Event { event_types, .. } => event_types.iter().find_map(|one| warning_for_event(one)),
            };
            if let Some(warning) = &fault.view.warning {
                tracing::warn!("a fault may never fire: {}", one_line(warning));
            }
            self.list.push(fault);
        }
        Ok(())
    }

    pub fn clear(&mut self) {
        self.list = Vec::new();
    }

    pub fn views(&self) -> impl Iterator<Item = &FaultView> {
        self.list.iter().map(|fault| &fault.view)
    }

    /// Delays add up. Of the other faults that are due, the first fires and the rest wait for the next request.
    pub fn on_request(&mut self, method: &str, path: &str, body: &[u8]) -> Option<RequestFault> {
        let sent = LazyCell::new(|| sent_types(body));
        let mut combined: Option<RequestFault> = None;
        for Fault { kind, view } in &mut self.list {
            let FaultKind::Request { route, sends, fault } = kind else { continue };
            if !route.matches(method, path) || sends.is_some_and(|kind| !sent.contains(&kind)) {
                continue;
            }
            let is_due = view.count_match();
            let is_decided = combined.as_ref().is_some_and(RequestFault::decides_the_response);
            if !is_due || (is_decided && fault.decides_the_response()) {
                continue;
            }
            view.fired += 1;
            let so_far = combined.unwrap_or_default();
            let delay_ms = so_far.delay_ms + fault.delay_ms;
            let decisive = if is_decided { so_far } else { fault.clone() };
            combined = Some(RequestFault { delay_ms, ..decisive });
        }
        combined
    }

    /// Of the faults that are due, the first fires and the rest wait for the next such event.
    pub fn on_event(&mut self, written_type: &str) -> Option<StreamFault> {
        let mut first = None;
        for Fault { kind, view } in &mut self.list {
            let FaultKind::Event { event_types, fault } = kind else { continue };
            if event_types.iter().all(|event_type| event_type != written_type) {
                continue;
            }
            let is_due = view.count_match();
            if is_due && first.is_none() {
                view.fired += 1;
                first = Some(*fault);
            }
        }
        first
    }

    pub fn findings_if_stopped(&self, has_had_a_stream: bool) -> Vec<Finding> {
        let unfired = self.list.iter().filter(|fault| fault.view.fired == 0 && !fault.view.optional);
        unfired.map(|fault| unfired_finding(fault, has_had_a_stream)).collect()
    }
}

fn unfired_finding(Fault { kind, view }: &Fault, has_had_a_stream: bool) -> Finding {
    let why = match (&view.warning, view.skipped) {
        (Some(warning), 0) => warning.clone(),
        (None, 0) if matches!(kind, FaultKind::Event { .. }) && !has_had_a_stream => {
            "The client opened no stream.".into()
        }
        (None, 0) => "Nothing matched it, or an earlier fault took each match.".into(),
        (_, skipped) => format!("Its skip is {}, and it has skipped {skipped}.", view.skip),
    };
    let message =
        format!("The fault {} on {} never fired. {why}", json_excerpt(view.action.value(), 200), view.on.text());
    Finding::new(FindingRule::UnfiredFault, message)
}

const PREVIEW_TYPES: [&str; 2] = ["event_start", "event_delta"];

/// `known` are the API's routes, with `*` for each id.
fn warning_for_route(route: &Route, known: &[String]) -> Option<String> {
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

/// It is no refusal, because a test can emit an event of any type.
fn warning_for_event(event_type: &str) -> Option<String> {
    let known = EventType::names().chain(PREVIEW_TYPES);
    if known.clone().any(|known| known == event_type) {
        return None;
    }
    let nearest = nearest(event_type, known)?;
    Some(format!("{event_type:?} is no type of event that the mock writes by itself. The nearest is {nearest:?}."))
}
