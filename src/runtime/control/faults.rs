//! Faults that a test asks for. They are counted, never random.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::runtime::meter::{Charge, Meter};
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::shapes::Shorthand;
use crate::wire::{check, limits};

const FAULT_BYTES: usize = 4096;

#[derive(Deserialize, JsonSchema)]
pub struct FaultSpec {
    on: Trigger,
    #[serde(rename = "do")]
    action: Shorthand<NamedAction, ActionParams>,
    /// How many matches pass first.
    #[serde(default)]
    skip: u32,
    /// How many matches it hits. By default, one.
    times: Option<u32>,
}

/// One of the two.
#[derive(Deserialize, JsonSchema)]
struct Trigger {
    /// A method and a path, in which `*` is one segment and a final `**` any number.
    request: Option<String>,
    /// The type of an event, as it is written to a stream.
    event: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum NamedAction {
    LoseResponse,
    CutStream,
    CloseStream,
    StallStream,
}

#[derive(Deserialize, JsonSchema)]
struct ActionParams {
    status: Option<u16>,
    delay_ms: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct RequestFault {
    pub delay_ms: u64,
    pub loses_response: bool,
    pub status: Option<u16>,
}

impl RequestFault {
    fn decides_the_response(self) -> bool {
        self.status.is_some() || self.loses_response
    }

    pub fn error(self) -> Option<ApiError> {
        let status = self.status?;
        let message = match status {
            401 => "Authentication failed",
            402 => "Your credit balance is too low",
            403 => "Permission denied",
            404 => "Not found",
            413 => "Request exceeds the maximum size",
            429 => "Rate limit exceeded",
            504 => "Request timed out",
            529 => "Overloaded",
            500.. => "Internal server error",
            _ => "Invalid request",
        };
        let error = ApiError::new(status, message).hint("a fault injected this error").accounted_for();
        // Keeps the SDKs' backoff out of the test's time.
        let error = error.header("retry-after-ms", "1");
        Some(if status == 429 { error.header("retry-after", "1") } else { error })
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StreamFault {
    Cut,
    Close,
    Stall,
}

impl StreamFault {
    pub fn participle(self) -> &'static str {
        match self {
            Self::Cut => "cut",
            Self::Close => "closed",
            Self::Stall => "stalled",
        }
    }
}

/// What a fault hits, and what it does there.
enum FaultKind {
    Request { method: String, path: String, fault: RequestFault },
    Event { event_type: String, fault: StreamFault },
}

/// A fault as it was posted, and how far it has got.
#[derive(Clone, Serialize, JsonSchema)]
pub struct FaultView {
    on: Value,
    #[serde(rename = "do")]
    action: Value,
    skip: u32,
    times: u32,
    skipped: u32,
    fired: u32,
}

struct Fault {
    kind: FaultKind,
    view: FaultView,
}

impl FaultView {
    /// Says whether the fault is due at this match.
    fn count_match(&mut self) -> bool {
        if self.skipped < self.skip {
            self.skipped += 1;
            return false;
        }
        self.fired < self.times
    }
}

pub struct Faults {
    list: Vec<Fault>,
    charge: Charge,
}

impl Faults {
    pub fn new(meter: &Arc<Meter>) -> Self {
        Self { list: Vec::new(), charge: meter.charge(0) }
    }

    pub fn add(&mut self, specs: &[Value]) -> ApiResult<()> {
        ensure(self.list.len() + specs.len() <= limits::FAULTS, || {
            ApiError::mock(400, format_args!("a workspace holds at most {} faults", limits::FAULTS))
        })?;
        self.list.extend(specs.iter().map(parse).collect::<ApiResult<Vec<_>>>()?);
        self.charge.set(self.list.len() * FAULT_BYTES);
        Ok(())
    }

    pub fn clear(&mut self) {
        self.list = Vec::new();
        self.charge.set(0);
    }

    pub fn views(&self) -> Vec<FaultView> {
        self.list.iter().map(|fault| fault.view.clone()).collect()
    }

    /// Delays add up. Of the other faults that are due, the first fires and the rest wait for the next request.
    pub fn on_request(&mut self, request_method: &str, request_path: &str) -> Option<RequestFault> {
        let mut combined: Option<RequestFault> = None;
        for Fault { kind, view } in &mut self.list {
            let FaultKind::Request { method, path, fault } = kind else { continue };
            if (method != "*" && method != request_method) || !path_matches(path, request_path) {
                continue;
            }
            let is_due = view.count_match();
            let so_far = combined.unwrap_or_default();
            if !is_due || (fault.decides_the_response() && so_far.decides_the_response()) {
                continue;
            }
            view.fired += 1;
            let decisive = if fault.decides_the_response() { *fault } else { so_far };
            combined = Some(RequestFault { delay_ms: so_far.delay_ms + fault.delay_ms, ..decisive });
        }
        combined
    }

    /// Of the faults that are due, the first fires and the rest wait for the next such event.
    pub fn on_event(&mut self, written_type: &str) -> Option<StreamFault> {
        let mut first = None;
        for Fault { kind, view } in &mut self.list {
            let FaultKind::Event { event_type, fault } = kind else { continue };
            if event_type != written_type {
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
}

fn parse(value: &Value) -> ApiResult<Fault> {
    let FaultSpec { on, action, skip, times } = decode(value)?;
    let times = times.unwrap_or(1);
    check::range("times", times, 1, u32::MAX)?;
    let kind = match (on.request, on.event) {
        (Some(request), None) => {
            let (method, path) = parse_route(&request)?;
            FaultKind::Request { method: method.into(), path: path.into(), fault: request_fault(action)? }
        }
        (None, Some(event_type)) => {
            check::length("on.event", &event_type, 1, 256)?;
            FaultKind::Event { event_type, fault: stream_fault(action)? }
        }
        _ => return Err(ApiError::field("on", "expected either request or event")),
    };
    let view = FaultView { on: value["on"].clone(), action: value["do"].clone(), skip, times, skipped: 0, fired: 0 };
    Ok(Fault { kind, view })
}

fn parse_route(route: &str) -> ApiResult<(&str, &str)> {
    check::length("on.request", route, 1, 256)?;
    match route.split_once(' ') {
        Some((method @ ("GET" | "POST" | "DELETE" | "*"), path)) if path.starts_with('/') && !path.contains('?') => {
            Ok((method, path))
        }
        _ => Err(ApiError::field("on.request", "expected a method and a path, such as \"POST /v1/sessions/*/events\"")),
    }
}

fn stream_fault(action: Shorthand<NamedAction, ActionParams>) -> ApiResult<StreamFault> {
    match action {
        Shorthand::Short(NamedAction::CutStream) => Ok(StreamFault::Cut),
        Shorthand::Short(NamedAction::CloseStream) => Ok(StreamFault::Close),
        Shorthand::Short(NamedAction::StallStream) => Ok(StreamFault::Stall),
        _ => Err(ApiError::field("do", "on an event, expected cut_stream, close_stream or stall_stream")),
    }
}

fn request_fault(action: Shorthand<NamedAction, ActionParams>) -> ApiResult<RequestFault> {
    match action {
        Shorthand::Short(NamedAction::LoseResponse) => {
            Ok(RequestFault { loses_response: true, ..RequestFault::default() })
        }
        Shorthand::Full(ActionParams { status, delay_ms }) if status.is_some() || delay_ms.is_some() => {
            check::range("do.status", status.unwrap_or(400), 400, 599)?;
            check::range("do.delay_ms", delay_ms.unwrap_or(0), 0, limits::DELAY_MS)?;
            Ok(RequestFault { delay_ms: delay_ms.unwrap_or(0), status, loses_response: false })
        }
        _ => Err(ApiError::field("do", "on a request, expected {status}, {delay_ms} or lose_response")),
    }
}

fn path_matches(pattern: &str, path: &str) -> bool {
    let mut segments = path.split('/');
    for wanted in pattern.split('/') {
        match (wanted, segments.next()) {
            ("**", _) => return true,
            (_, Some(segment)) if wanted == "*" || wanted == segment => {}
            _ => return false,
        }
    }
    segments.next().is_none()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn faults(specs: &[Value]) -> Faults {
        let mut faults = Faults::new(&Meter::new(1));
        faults.add(specs).unwrap();
        faults
    }

    fn on_post(action: Value) -> Value {
        json!({"on": {"request": "POST /v1/agents"}, "do": action})
    }

    #[test]
    fn a_fault_skips_and_then_hits_as_often_as_it_says() {
        let mut faults = faults(&[json!({"on": {"request": "* /a"}, "do": {"status": 529}, "skip": 1, "times": 2})]);
        assert_eq!(faults.on_request("GET", "/b"), None);
        let statuses = [(); 4].map(|()| faults.on_request("GET", "/a").and_then(|fault| fault.status));
        assert_eq!(statuses, [None, Some(529), Some(529), None]);
        assert_eq!((faults.views()[0].skipped, faults.views()[0].fired), (1, 2));
    }

    #[test]
    fn delays_add_up_and_other_faults_take_turns() {
        let actions = [json!({"delay_ms": 5}), json!({"status": 500, "delay_ms": 2}), json!("lose_response")];
        let mut faults = faults(&actions.map(on_post));
        assert_eq!(faults.on_request("GET", "/v1/agents"), None);
        let hits = [(); 3].map(|()| faults.on_request("POST", "/v1/agents"));
        let failed = RequestFault { delay_ms: 7, status: Some(500), loses_response: false };
        assert_eq!(hits, [Some(failed), Some(RequestFault { loses_response: true, ..RequestFault::default() }), None]);
    }

    #[test]
    fn stream_faults_match_their_event_and_take_turns() {
        let mut faults =
            faults(&["cut_stream", "stall_stream"].map(|action| json!({"on": {"event": "a.b"}, "do": action})));
        let hits = ["a.bc", "a.b", "a.b", "a.b"].map(|event| faults.on_event(event));
        assert_eq!(hits, [None, Some(StreamFault::Cut), Some(StreamFault::Stall), None]);
    }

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
            assert_eq!(path_matches(pattern, path), matches, "{pattern} {path}");
        }
    }

    #[test]
    fn an_injected_error_is_no_finding_and_asks_for_a_quick_retry() {
        let error = RequestFault { status: Some(429), ..RequestFault::default() }.error().unwrap();
        assert_eq!((error.status, error.is_accounted_for), (429, true));
        assert_eq!(error.headers, [("retry-after-ms", "1".to_owned()), ("retry-after", "1".to_owned())]);
    }

    #[test]
    fn one_bad_fault_is_named_and_none_is_added() {
        for (spec, cause) in [
            (on_post(json!("cut_stream")), "do: on a request"),
            (on_post(json!({})), "do: on a request"),
            (on_post(json!({"status": 200})), "do.status: "),
            (on_post(json!({"delay_ms": 600_001})), "do.delay_ms: "),
            (json!({"on": {"event": "a"}, "do": {"status": 500}}), "do: on an event"),
            (json!({"on": {"request": "/v1/agents"}, "do": "lose_response"}), "on.request: "),
            (json!({"on": {"request": "GET /a", "event": "a"}, "do": "lose_response"}), "on: "),
        ] {
            let mut faults = faults(&[]);
            let error = faults.add(&[on_post(json!("lose_response")), spec]).unwrap_err();
            assert!(error.message.starts_with(cause), "{error}");
            assert!(faults.views().is_empty());
        }
    }
}
