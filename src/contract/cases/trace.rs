//! What a client asked for and was streamed during one run, in order.

use crate::contract::fault::StreamFault;

/// The official SDKs try a request this often by default.
const SDK_ATTEMPTS: usize = 3;

#[derive(Debug, Clone, Default)]
pub struct Trace {
    pub marks: Vec<Mark>,
}

#[derive(Debug, Clone)]
pub enum Mark {
    Request(TracedRequest),
    Event(TracedEvent),
    LeftStalledStream,
}

#[derive(Debug, Clone)]
pub struct TracedRequest {
    /// As a fault names it.
    pub route: String,
    /// The path and the query.
    pub target: Box<str>,
    /// The types of the events that it sends.
    pub sends: Vec<&'static str>,
    pub is_stream: bool,
    pub is_faulted: bool,
    pub reply: Reply,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reply {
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
        matches!(self.reply, Reply::Status(200..300))
    }

    fn was_failed_by_a_fault(&self) -> bool {
        matches!(self.reply, Reply::Injected(_) | Reply::Lost)
    }
}

impl Mark {
    pub fn is_faulted(&self) -> bool {
        match self {
            Self::Request(request) => request.is_faulted,
            Self::Event(event) => event.fault.is_some(),
            Self::LeftStalledStream => false,
        }
    }

    /// Whether the run has moved on. A client that hangs may still poll, reconnect, and be refused.
    pub fn is_progress(&self) -> bool {
        match self {
            Self::Request(request) => request.is_faulted || (!request.is_read() && request.succeeded()),
            Self::Event(_) => true,
            Self::LeftStalledStream => false,
        }
    }

    pub fn request(&self) -> Option<&TracedRequest> {
        if let Self::Request(request) = self { Some(request) } else { None }
    }
}

impl Trace {
    pub fn requests(&self) -> impl DoubleEndedIterator<Item = &TracedRequest> {
        self.marks.iter().filter_map(Mark::request)
    }

    /// Whether faults failed some request for longer than the SDKs try, and it has not gone through since.
    pub fn has_outlasting_error(&self) -> bool {
        let mut failed = self.requests().rev().filter(|request| request.was_failed_by_a_fault());
        let Some(last) = failed.next() else { return false };
        let attempts = self.requests().rev().filter(|other| other.route == last.route && other.sends == last.sends);
        let failures = attempts.take_while(|attempt| attempt.was_failed_by_a_fault()).count();
        let is_retried = matches!(last.reply, Reply::Lost | Reply::Injected(408 | 409 | 429 | 500..));
        failures >= if is_retried { SDK_ATTEMPTS } else { 1 }
    }

    /// Whether the client still holds a stream that has stalled, and has opened no other.
    pub fn ends_on_a_stalled_stream(&self) -> bool {
        for mark in self.marks.iter().rev() {
            match mark {
                Mark::Event(TracedEvent { fault: Some(StreamFault::Stall), .. }) => return true,
                Mark::LeftStalledStream | Mark::Request(TracedRequest { is_stream: true, .. }) => return false,
                Mark::Event(_) | Mark::Request(_) => {}
            }
        }
        false
    }

    /// Whether the session can be one whose id never reached the client.
    pub fn may_have_lost(&self, session_id: &str) -> bool {
        self.requests().any(|request| request.route == "POST /v1/sessions" && request.reply == Reply::Lost)
            && !self.requests().any(|request| request.target.contains(session_id))
    }
}
