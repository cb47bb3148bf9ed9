//! What a client asked for and was streamed during one run, in order. `explore` plans its next runs from it.
//!
//! It is bounded, so no finding or result may depend on it.

use crate::api::session::event_type::EventType;
use crate::wire::fault::{RequestFault, StreamFault};
use crate::wire::id::Id;
use crate::wire::limits::TRACE_ENTRIES;

#[derive(Debug, Clone, Default)]
pub struct Trace {
    pub entries: Vec<TraceEntry>,
}

#[derive(Debug, Clone)]
pub enum TraceEntry {
    Request(TracedRequest),
    Event(TracedEvent),
}

#[derive(Debug, Clone)]
pub struct TracedRequest {
    pub id: Id,
    /// As a fault names it.
    pub route: String,
    /// The path and the query.
    pub target: Box<str>,
    /// The types of the events that it sends.
    pub sends: Vec<EventType>,
    pub is_stream: bool,
    pub is_faulted: bool,
    pub outcome: RequestOutcome,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RequestOutcome {
    NotYet,
    Status(u16),
    /// The status of a fault.
    Injected(u16),
    Lost,
}

#[derive(Debug, Clone)]
pub struct TracedEvent {
    pub kind: String,
    pub fault: Option<StreamFault>,
}

impl TracedRequest {
    pub fn is_read(&self) -> bool {
        self.route.starts_with("GET ")
    }

    pub fn succeeded(&self) -> bool {
        matches!(self.outcome, RequestOutcome::Status(200..300))
    }
}

impl TraceEntry {
    pub fn is_faulted(&self) -> bool {
        match self {
            Self::Request(request) => request.is_faulted,
            Self::Event(event) => event.fault.is_some(),
        }
    }

    /// Whether the run has moved on. A client that hangs may still poll, reconnect, and be refused.
    pub fn is_progress(&self) -> bool {
        match self {
            Self::Request(request) => request.is_faulted || (!request.is_read() && request.succeeded()),
            Self::Event(_) => true,
        }
    }

    pub fn request(&self) -> Option<&TracedRequest> {
        if let Self::Request(request) = self { Some(request) } else { None }
    }
}

impl Trace {
    pub(super) fn add(&mut self, step: TraceEntry) {
        if self.entries.len() < TRACE_ENTRIES {
            self.entries.push(step);
        }
    }

    pub(super) fn set_status(&mut self, request: Id, status: u16) {
        for entry in self.entries.iter_mut().rev() {
            if let TraceEntry::Request(TracedRequest { id, outcome, .. }) = entry
                && *id == request
            {
                if *outcome == RequestOutcome::NotYet {
                    *outcome = RequestOutcome::Status(status);
                }
                return;
            }
        }
    }
}

impl RequestOutcome {
    /// As far as it is known before the request is handled.
    pub(super) fn under(fault: Option<&RequestFault>) -> Self {
        match fault {
            Some(RequestFault { status: Some(status), .. }) => Self::Injected(*status),
            Some(RequestFault { loses_response: true, .. }) => Self::Lost,
            Some(_) | None => Self::NotYet,
        }
    }
}
