//! A fault: how a test writes it, what it hits, and how often it has fired.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::session::event_type::EventType;
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::fault::{ErrorDetails, RequestFault, StreamFault};
use crate::wire::headers::HeaderText;
use crate::wire::json::RawJson;
use crate::wire::route::Route;
use crate::wire::shapes::{OneOrMany, Shorthand};
use crate::wire::{check, headers, limits};

const MOST_EVENT_TYPES: usize = 100;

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
    /// The test passes even if it never fires.
    #[serde(default)]
    optional: bool,
}

/// A request or an event.
#[derive(Deserialize, JsonSchema)]
struct Trigger {
    /// A method and a path, in which `*` is one segment and `**` any number.
    request: Option<String>,
    /// Only a request that sends an event of this type, such as `user.tool_confirmation`.
    sends: Option<String>,
    /// The type of an event, as it is written to a stream. `event_start` and `event_delta` are types too.
    /// With a list, an event of any of its types matches.
    event: Option<OneOrMany<String>>,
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
    /// For the error's body, in place of the usual one for its status.
    message: Option<String>,
    /// For the error's response.
    #[serde(default)]
    headers: BTreeMap<String, HeaderText>,
    delay_ms: Option<u64>,
}

pub fn parse_fault(value: &Value) -> ApiResult<Fault> {
    let FaultSpec { on, action, skip, times, optional } = decode(value)?;
    let times = times.unwrap_or(1);
    check::range("times", times, 1, u32::MAX)?;
    let kind = match (on.request, on.event) {
        (Some(request), None) => {
            let sends = on.sends.as_deref().map(parse_sends).transpose()?;
            FaultKind::Request { route: Route::parse(&request)?, sends, fault: request_fault(action)? }
        }
        (None, Some(event)) => {
            ensure(on.sends.is_none(), || ApiError::field("on.sends", "belongs to a request"))?;
            let event_types = event.as_slice().to_vec();
            check::count("on.event", event_types.len(), 1, MOST_EVENT_TYPES)?;
            event_types.iter().try_for_each(|event_type| check::length("on.event", event_type, 1, 256))?;
            FaultKind::Event { event_types, fault: stream_fault(action)? }
        }
        _ => return Err(ApiError::field("on", "expected either request or event")),
    };
    let view = FaultView {
        on: RawJson::of(&value["on"]),
        action: RawJson::of(&value["do"]),
        skip,
        times,
        optional,
        skipped: 0,
        fired: 0,
        warning: None,
    };
    Ok(Fault { kind, view })
}

fn parse_sends(name: &str) -> ApiResult<EventType> {
    EventType::of_clients().find(|known| known.name() == name).ok_or_else(|| {
        let known: Vec<&str> = EventType::of_clients().map(EventType::name).collect();
        ApiError::field("on.sends", format_args!("expected one of {}", known.join(", ")))
    })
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
        Shorthand::Full(ActionParams { status, message, headers, delay_ms })
            if status.is_some() || delay_ms.is_some() =>
        {
            check::range("do.status", status.unwrap_or(400), 400, 599)?;
            check::range("do.delay_ms", delay_ms.unwrap_or(0), 0, limits::DELAY_MS).map_err(ApiError::of_the_mock)?;
            ensure(status.is_some() || (message.is_none() && headers.is_empty()), || {
                ApiError::field("do", "message and headers belong to an error, so they need a status")
            })?;
            let details = Arc::new(details(message, headers)?);
            Ok(RequestFault { delay_ms: delay_ms.unwrap_or(0), status, loses_response: false, details })
        }
        _ => Err(ApiError::field("do", "on a request, expected {status}, {delay_ms} or lose_response")),
    }
}

fn details(message: Option<String>, written: BTreeMap<String, HeaderText>) -> ApiResult<ErrorDetails> {
    check::length("do.message", message.as_deref().unwrap_or_default(), 0, limits::SCRIPTED_TEXT_CHARS)
        .map_err(ApiError::of_the_mock)?;
    Ok(ErrorDetails { message, headers: headers::parse("do.headers", written)? })
}

pub struct Fault {
    pub kind: FaultKind,
    pub view: FaultView,
}

pub enum FaultKind {
    /// With `sends`, only a request that sends an event of this type.
    Request {
        route: Route,
        sends: Option<EventType>,
        fault: RequestFault,
    },
    Event {
        event_types: Vec<String>,
        fault: StreamFault,
    },
}

/// A fault as it was posted, and how far it has got.
#[derive(Clone, Serialize, JsonSchema)]
pub struct FaultView {
    pub on: RawJson,
    #[serde(rename = "do")]
    pub action: RawJson,
    pub skip: u32,
    pub times: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(default)]
    pub optional: bool,
    pub skipped: u32,
    pub fired: u32,
    /// It names no route or event type that the mock knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl FaultView {
    /// The fault as a case writes it.
    pub fn spec(&self) -> Value {
        let mut spec = json!({ "on": self.on, "do": self.action, "skip": self.skip, "times": self.times });
        if self.optional {
            spec["optional"] = true.into();
        }
        spec
    }

    /// Says whether the fault is due at this match.
    pub fn count_match(&mut self) -> bool {
        if self.skipped < self.skip {
            self.skipped += 1;
            return false;
        }
        self.fired < self.times
    }
}
