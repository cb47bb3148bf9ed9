//! Faults that a test asks for. They are counted, never random.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::meter::{Charge, Meter};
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct RequestFault {
    pub delay_ms: u64,
    pub status: Option<u16>,
    pub loses_response: bool,
}

impl RequestFault {
    fn decides_the_response(self) -> bool {
        self.status.is_some() || self.loses_response
    }

    pub fn error(self) -> Option<ApiError> {
        let message = match self.status? {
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
        Some(ApiError::new(self.status?, message).hint("a fault injected this error"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StreamFault {
    Cut,
    Close,
    Stall,
}

impl StreamFault {
    pub(super) fn participle(self) -> &'static str {
        match self {
            Self::Cut => "cut",
            Self::Close => "closed",
            Self::Stall => "stalled",
        }
    }
}

enum Kind {
    Request { method: String, path: String, fault: RequestFault },
    Event { kind: String, fault: StreamFault },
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

impl FaultView {
    /// Counts a match, and says whether the fault is due.
    fn is_due(&mut self) -> bool {
        let passes = self.skipped < self.skip;
        self.skipped += u32::from(passes);
        !passes && self.fired < self.times
    }
}

pub struct Faults {
    list: Vec<(Kind, FaultView)>,
    charge: Charge,
}

impl Faults {
    pub(super) fn new(meter: &Arc<Meter>) -> Self {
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
        self.list.iter().map(|(_, view)| view.clone()).collect()
    }

    /// Delays add up. Of the other faults that are due, the first fires and the rest wait for the next request.
    pub fn on_request(&mut self, request_method: &str, request_path: &str) -> Option<RequestFault> {
        let mut combined: Option<RequestFault> = None;
        for (kind, view) in &mut self.list {
            let Kind::Request { method, path, fault } = kind else { continue };
            let matches = (method == "*" || method == request_method) && path_matches(path, request_path);
            let so_far = combined.unwrap_or_default();
            if matches && view.is_due() && !(fault.decides_the_response() && so_far.decides_the_response()) {
                view.fired += 1;
                let decisive = if fault.decides_the_response() { *fault } else { so_far };
                combined = Some(RequestFault { delay_ms: so_far.delay_ms + fault.delay_ms, ..decisive });
            }
        }
        combined
    }

    pub(super) fn on_event(&mut self, event: &str) -> Option<StreamFault> {
        let mut first = None;
        for (kind, view) in &mut self.list {
            if let Kind::Event { kind, fault } = kind
                && kind == event
                && view.is_due()
                && first.is_none()
            {
                view.fired += 1;
                first = Some(*fault);
            }
        }
        first
    }
}

fn parse(value: &Value) -> ApiResult<(Kind, FaultView)> {
    let FaultSpec { on, action, skip, times } = decode(value)?;
    let times = times.unwrap_or(1);
    check::range("times", times, 1, u32::MAX)?;
    let kind = match (on.request, on.event) {
        (Some(request), None) => {
            check::length("on.request", &request, 1, 256)?;
            let is_route = |(method, path): &(&str, &str)| {
                ["GET", "POST", "DELETE", "*"].contains(method) && path.starts_with('/') && !path.contains('?')
            };
            let (method, path) = request.split_once(' ').filter(is_route).ok_or_else(|| {
                ApiError::field("on.request", "expected a method and a path, such as \"POST /v1/sessions/*/events\"")
            })?;
            Kind::Request { method: method.into(), path: path.into(), fault: request_fault(action)? }
        }
        (None, Some(kind)) => {
            check::length("on.event", &kind, 1, 256)?;
            let fault = match action {
                Shorthand::Short(NamedAction::CutStream) => StreamFault::Cut,
                Shorthand::Short(NamedAction::CloseStream) => StreamFault::Close,
                Shorthand::Short(NamedAction::StallStream) => StreamFault::Stall,
                _ => {
                    return Err(ApiError::field(
                        "do",
                        "on an event, expected cut_stream, close_stream or stall_stream",
                    ));
                }
            };
            Kind::Event { kind, fault }
        }
        _ => return Err(ApiError::field("on", "expected either request or event")),
    };
    Ok((kind, FaultView { on: value["on"].clone(), action: value["do"].clone(), skip, times, skipped: 0, fired: 0 }))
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
