//! The workspace's end of a stream: a position in a thread's log. A slow reader only falls behind.

use std::collections::VecDeque;

use bytes::Bytes;
use tokio::sync::mpsc;

use crate::api::session::content::TextBlock;
use crate::api::session::deltas::deltas;
use crate::api::session::event::PreviewKind;
use crate::api::session::event_type::EventType;
use crate::api::session::logged::{Delta, Preview, PreviewedEvent};
use crate::engine::{Entry, Role, Session};
use crate::findings::{ClientAction, ClientRecord, SessionAction, StreamStart};
use crate::wire::chunks::Chunks;
use crate::wire::fault::StreamFault;
use crate::wire::id::Id;
use crate::wire::json::{Json, RawJson};
use crate::wire::time::Timestamp;
use crate::workspace::faults::Faults;

/// The most chunks that are written ahead of the reader.
const CHUNKS_AHEAD: usize = 2;

/// What a subscription sends to its connection.
pub enum StreamItem {
    Chunk {
        bytes: Bytes,
        /// The reader must then have the stream fed again.
        fills_the_buffer: bool,
        /// After this chunk the stream is silent, with not even a keep-alive.
        is_stalled: bool,
    },
    /// The connection drops.
    Cut,
    End,
}

/// Says whether the client has closed the stream's connection.
pub type HasClientLeft = Box<dyn Fn() -> bool + Send>;

pub struct Subscription {
    pub start: StreamStart,
    /// From the moment a fault hits, sends are played as if there were no stream, whatever the timing of its end.
    pub fault: Option<StreamFault>,
    /// Its client has left, and the record of the client knows that.
    pub is_abandoned: bool,
    has_client_left: HasClientLeft,
    position: usize,
    previews: Vec<PreviewKind>,
    deltas: Option<PendingDeltas>,
    /// When the last timer for a delta is due.
    wakes_at: Option<Timestamp>,
    unsent: Chunks,
    /// `None` once the last item is sent.
    items: Option<mpsc::Sender<StreamItem>>,
}

/// The parts of a workspace that a stream uses.
pub struct StreamSource<'a> {
    pub session: &'a Session,
    pub client: &'a mut ClientRecord,
    pub faults: &'a mut Faults,
    pub now: Timestamp,
}

impl StreamSource<'_> {
    fn observe(&mut self, action: SessionAction) {
        self.client.observe(self.now, ClientAction::InSession(self.session, action));
    }
}

impl Subscription {
    /// It starts at the end of the log. There is no replay.
    pub fn new(
        session: &Session,
        start: StreamStart,
        previews: Vec<PreviewKind>,
        has_client_left: HasClientLeft,
    ) -> (Self, mpsc::Receiver<StreamItem>) {
        let (sender, receiver) = mpsc::channel(CHUNKS_AHEAD);
        let position = session.log(start.thread).entries().len();
        let subscription = Self {
            start,
            fault: None,
            is_abandoned: false,
            has_client_left,
            position,
            previews,
            deltas: None,
            wakes_at: None,
            unsent: Chunks::default(),
            items: Some(sender),
        };
        (subscription, receiver)
    }

    /// The connection reports its end too, but the client's next request can overtake that.
    pub fn end_if_abandoned(&mut self, source: &mut StreamSource) {
        if self.items.is_some() && (self.has_client_left)() {
            (self.is_abandoned, self.items) = (true, None);
            source.observe(SessionAction::LeftStream { stream: self.start, fault: self.fault });
        }
    }

    pub fn wants_previews(&self) -> bool {
        !self.previews.is_empty() && self.fault.is_none() && !self.is_abandoned
    }

    /// Sends what the reader has room for. Gives a time at which to call it again, if that needs a new timer.
    pub fn feed(&mut self, source: &mut StreamSource) -> Option<Timestamp> {
        let items = self.items.take()?;
        while let Ok(permit) = items.try_reserve() {
            if self.unsent.is_empty() {
                self.write_frames(source);
            }
            if let Some(bytes) = self.unsent.pop() {
                let is_stalled = self.fault == Some(StreamFault::Stall);
                permit.send(StreamItem::Chunk { bytes, fills_the_buffer: items.capacity() == 0, is_stalled });
                continue;
            }
            let has_ended = source.session.is_thread_terminated(self.start.thread);
            let last = match self.fault {
                // A stalled stream stays open for as long as its thread does.
                None | Some(StreamFault::Stall) if has_ended => StreamItem::End,
                None | Some(StreamFault::Stall) => break,
                Some(StreamFault::Close) => StreamItem::End,
                Some(StreamFault::Cut) => StreamItem::Cut,
            };
            permit.send(last);
            return None;
        }
        self.items = Some(items);
        let due = self.deltas.as_ref()?.next_due().filter(|_| self.fault.is_none())?;
        (self.wakes_at.replace(due) != Some(due)).then_some(due)
    }

    fn write_frames(&mut self, source: &mut StreamSource) {
        let log = source.session.log(self.start.thread).entries();
        while self.fault.is_none() && !self.unsent.is_full() {
            let upcoming = log.get(self.position);
            if let Some(delta) = self.deltas.as_mut().and_then(|deltas| deltas.take_ahead_of(upcoming, source.now)) {
                self.write_frame(source, "event_delta", &Json::sorted(&delta), None);
            } else if let Some(entry) = upcoming {
                self.position += 1;
                self.write_entry(source, entry);
            } else {
                break;
            }
            if let Some(fault) = self.fault {
                source.observe(SessionAction::LostStream { stream: self.start, fault, after: &log[self.position - 1] });
            }
        }
    }

    fn write_entry(&mut self, source: &mut StreamSource, entry: &Entry) {
        match entry.role {
            Role::Preview(kind) if self.previews.contains(&kind) => {
                let start = Preview::EventStart { event: PreviewedEvent { id: entry.id, kind } };
                self.write_frame(source, "event_start", &Json::sorted(&start), None);
                self.deltas = Some(PendingDeltas::of(entry));
            }
            Role::Preview(_) | Role::ListOnly => {}
            _ => self.write_frame(source, entry.event_type.name(), &entry.json, Some(entry)),
        }
    }

    /// Observed: every frame is named `message`, which is also the one name that all SDKs pass on.
    fn write_frame(&mut self, source: &mut StreamSource, event_type: &str, json: &RawJson, entry: Option<&Entry>) {
        self.unsent.push_text("event: message\ndata: ");
        self.unsent.push_json(json);
        self.unsent.push_text("\n\n");
        self.fault = source.faults.on_event(event_type);
        source.observe(SessionAction::Received { event_type, entry, fault: self.fault });
    }
}

/// The deltas that a stream has yet to write for a preview.
struct PendingDeltas {
    event_id: Id,
    texts: VecDeque<String>,
    delay_ms: u64,
    next_due: Timestamp,
}

impl PendingDeltas {
    fn of(preview: &Entry) -> Self {
        let fields = preview.json.value();
        let delay_ms = fields["delta_delay_ms"].as_u64().unwrap_or(0);
        let texts = deltas(fields["text"].as_str().unwrap_or_default()).collect();
        Self { event_id: preview.id, texts, delay_ms, next_due: preview.at.plus_ms(delay_ms) }
    }

    /// `None` if all are written.
    fn next_due(&self) -> Option<Timestamp> {
        self.texts.front().map(|_| self.next_due)
    }

    /// The next delta, if it comes ahead of `upcoming`, which is the next entry of the log.
    fn take_ahead_of(&mut self, upcoming: Option<&Entry>, now: Timestamp) -> Option<Preview> {
        let is_ahead = match upcoming {
            Some(entry) => entry.id == self.event_id || self.next_due <= entry.at,
            None => self.delay_ms == 0 || self.next_due <= now,
        };
        if !is_ahead {
            // The request was cut short, and its message will never come.
            if upcoming.is_some_and(|entry| entry.is(EventType::SpanModelRequestEnd)) {
                self.texts.clear();
            }
            return None;
        }
        let content = TextBlock::Text { text: self.texts.pop_front()? };
        self.next_due = self.next_due.plus_ms(self.delay_ms);
        Some(Preview::EventDelta { delta: Delta::ContentDelta { content, index: 0 }, event_id: self.event_id })
    }
}
