//! What a client can do, as the mock sees it.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::request_log::Exchange;
use crate::api::session::client_event::{ClientEvent, ConfirmationResult};
use crate::api::session::content::ResultBlock;
use crate::api::session::event::EVENT_PREFIX;
use crate::api::session::event_type::EventType;
use crate::engine::{Accepted, AnswerKind, Entry, Session, ThreadIndex, Violation};
use crate::findings::diagnosis::Diagnosis;
use crate::model::Scenario;
use crate::wire::error::{ApiError, ErrorSource};
use crate::wire::fault::{RequestFault, StreamFault};
use crate::wire::id::Id;
use crate::wire::json::RawJson;
use crate::wire::page::Paging;
use crate::wire::text::clip;
use crate::wire::time::Timestamp;

pub enum ClientAction<'a> {
    /// A request to the emulated API has arrived. It is noted ahead of the events that it causes.
    Requested(ArrivedRequest<'a>),
    /// A request got its response, or a webhook its answer. The log keeps it only if the server has room.
    Completed {
        exchange: Exchange,
        has_room: bool,
    },
    /// It read a page of the list of resources with this name.
    ReadList(&'static str, PageRead),
    /// The mock has killed it, and starts it again. The time that this takes is no silence.
    Restarted,
    InSession(&'a Session, SessionAction<'a>),
}

pub struct ArrivedRequest<'a> {
    pub id: Id,
    /// As a fault names it. `None` if the route, the key or a header was refused.
    pub route: Option<&'a str>,
    /// The path and the query.
    pub target: &'a str,
    /// The session that the path names.
    pub session: Option<Id>,
    pub body: &'a [u8],
    pub is_stream: bool,
    pub fault: Option<&'a RequestFault>,
}

pub enum SessionAction<'a> {
    /// It created the session, and a fault kept the response from it.
    MissedTheId,
    /// The session accepted these events.
    Sent {
        events: &'a [SentEvent],
        accepted: &'a Accepted,
        sender: Sender,
    },
    /// An event of a send was refused or dropped.
    BrokeProtocol(&'a Violation, Sender),
    /// A send was refused, and the client could not have known better.
    InnocentRefusal(Diagnosis),
    /// `events` is empty if the body could not be decoded.
    SendFailed {
        body: &'a [u8],
        events: &'a [SentEvent],
        failure: FailedRequest,
    },
    /// A list or a stream of events failed.
    ReadFailed(FailedRequest),
    WasDelayed {
        request_id: Id,
        delay_ms: u64,
    },
    /// A prompt started this scenario.
    Started(Arc<Scenario>),
    OpenedStream(StreamStart),
    /// A stream carried an event, or with no entry a part of a preview. A fault may have hit right after it.
    Received {
        event_type: &'a str,
        entry: Option<&'a Entry>,
        fault: Option<StreamFault>,
    },
    /// A fault broke the stream after this entry.
    LostStream {
        stream: StreamStart,
        fault: StreamFault,
        after: &'a Entry,
    },
    /// The connection of a stream has ended. `fault` is the one that had broken it.
    LeftStream {
        stream: StreamStart,
        fault: Option<StreamFault>,
    },
    ReadHistory {
        entries: &'a [&'a Entry],
        read: PageRead,
    },
    ReadSession,
    /// The tool of this call has shown that it ran.
    HadEffect(Id, ToolEffect),
    /// `has_missed_outputs` is whether `output_lag_ms` held any back.
    ListedFiles {
        has_missed_outputs: bool,
    },
    /// A person did this in the inspector.
    ReleasedHold,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sender {
    Client,
    /// The client, in a request that a fault delayed or whose response it will lose. It may send the same again.
    Faulted,
    /// The client's SDK, sending a request again by itself.
    Retrying,
    /// A person, who is not under test.
    Inspector,
}

/// What is kept of an event that the client sent.
#[derive(Debug, Clone, Copy)]
pub struct SentEvent {
    pub event_type: EventType,
    pub answer: Option<SentAnswer>,
}

#[derive(Debug, Clone, Copy)]
pub struct SentAnswer {
    /// `None` if it is no id of an event.
    pub call: Option<Id>,
    pub kind: AnswerKind,
    pub content: AnswerContent,
}

/// Two answers say the same if these are equal. A denial may be worded anew.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AnswerContent {
    Confirmation(ConfirmationResult),
    Result { is_error: bool, hash: u64 },
}

impl SentEvent {
    pub fn of(event: &ClientEvent) -> Self {
        let answer =
            |call: &str, kind, content| Some(SentAnswer { call: Id::parse(EVENT_PREFIX, call), kind, content });
        let answer = match event {
            ClientEvent::Confirmation { tool_use_id, result, .. } => {
                answer(tool_use_id, AnswerKind::Confirmation, AnswerContent::Confirmation(*result))
            }
            ClientEvent::CustomResult { custom_tool_use_id, content, is_error, .. } => {
                answer(custom_tool_use_id, AnswerKind::CustomResult, AnswerContent::of_result(content, *is_error))
            }
            ClientEvent::ToolResult { tool_use_id, content, is_error, .. } => {
                answer(tool_use_id, AnswerKind::WorkerResult, AnswerContent::of_result(content, *is_error))
            }
            _ => None,
        };
        Self { event_type: event.event_type(), answer }
    }
}

impl AnswerContent {
    fn of_result(blocks: &[ResultBlock], is_error: Option<bool>) -> Self {
        let mut hasher = DefaultHasher::new();
        RawJson::of(&blocks).text().hash(&mut hasher);
        Self::Result { is_error: is_error.unwrap_or(false), hash: hasher.finish() }
    }
}

/// For a text that may be in any format.
pub(super) fn event_ids_in(text: &[u8]) -> impl Iterator<Item = Id> {
    words_in(text).filter_map(|word| Id::parse(EVENT_PREFIX, word))
}

pub fn words_in(text: &[u8]) -> impl Iterator<Item = &str> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').filter_map(|word| str::from_utf8(word).ok())
}

/// What is kept of a request by which a tool showed that it ran.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ToolEffect {
    /// The same for requests that do the same.
    pub(super) action: u64,
    pub(super) idempotency_key: Option<u64>,
}

impl ToolEffect {
    /// A system that takes an idempotency key does the work once, however often the key comes.
    pub fn repeats(self, earlier: Self) -> bool {
        self.action == earlier.action
            && (self.idempotency_key.is_none() || self.idempotency_key != earlier.idempotency_key)
    }
}

/// Tells one stream of a session from the others.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StreamStart {
    pub thread: ThreadIndex,
    pub at: Timestamp,
}

/// How a client came by a page, and whether it ought to ask for another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PageRead {
    ByCursor,
    FirstOfSeveral,
    /// The only page, or one that a client may fairly stop at.
    AllThatWasWanted,
}

impl PageRead {
    pub fn of(paging: &Paging, ought_to_go_on: bool) -> Self {
        if paging.cursor().is_some() {
            return Self::ByCursor;
        }
        if ought_to_go_on { Self::FirstOfSeveral } else { Self::AllThatWasWanted }
    }
}

/// A request that did not go through. It is kept to explain what followed.
#[derive(Debug, Clone)]
pub struct FailedRequest {
    pub at: Timestamp,
    /// The end of a sentence that starts with the request.
    outcome: String,
    pub source: ErrorSource,
}

impl FailedRequest {
    pub fn with_error(error: &ApiError, at: Timestamp) -> Self {
        let (status, message) = (error.status, clip(error.message.trim_end_matches('.'), 300));
        let outcome = match error.source {
            ErrorSource::Fault => format!("got {status} from a fault ({message}), and none has gone through since."),
            ErrorSource::Service | ErrorSource::Mock => format!("was refused with {status}: {message}."),
        };
        Self { at, outcome, source: error.source }
    }

    pub fn delayed(at: Timestamp) -> Self {
        Self { at, outcome: "is still held back by a fault's delay.".into(), source: ErrorSource::Fault }
    }

    /// For a read. A send whose response is lost has gone through.
    pub fn undelivered(at: Timestamp) -> Self {
        Self {
            at,
            outcome: "got no response because of a fault, and none has gone through since.".into(),
            source: ErrorSource::Fault,
        }
    }
}

impl fmt::Display for FailedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.outcome)
    }
}
