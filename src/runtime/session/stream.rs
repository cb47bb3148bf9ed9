//! A stream of server-sent events: a position in a thread's log. A slow reader only falls behind.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};

use super::live::{LiveSession, LiveState};
use crate::api::session::content::TextBlock;
use crate::api::session::event::PreviewKind;
use crate::api::session::logged::{Delta, Preview, PreviewedEvent};
use crate::contract::StreamStart;
use crate::contract::fault::StreamFault;
use crate::engine::{Entry, Role, lifecycle};
use crate::wire::chunks::Chunks;
use crate::wire::error::ApiResult;
use crate::wire::json::{Json, RawJson};

/// In real time, as are the read timeouts that it keeps from running out.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// Lets what was written reach the client before the connection is dropped.
const PAUSE_BEFORE_CUT: Duration = Duration::from_millis(20);
const WORDS_PER_DELTA: usize = 3;
const MAX_DELTAS: usize = 100;

/// Subscribes at once, so that nothing sent after the response's headers is missed. There is no replay.
pub fn open(
    live: Arc<LiveSession>,
    thread_id: Option<&str>,
    previews: Vec<PreviewKind>,
) -> ApiResult<impl Stream<Item = io::Result<Bytes>> + use<>> {
    // This does not catch up first: what waited out the start grace belongs on this stream.
    let (start, position) = live.act_and_advance(|state, cx| {
        let thread = state.session.thread_or_primary(thread_id)?;
        let start = StreamStart { thread, at: cx.now };
        state.tracker.note_stream_opened(start);
        if !previews.is_empty() {
            state.previewing_streams += 1;
            cx.wants_previews = true;
        }
        cx.has_stream = true;
        state.start_grace_until = None;
        lifecycle::end_start_grace(&mut state.session, thread);
        ApiResult::Ok((start, state.session.log(thread).entries().len()))
    })?;
    let subscription = Subscription { live, start, position, previews, unsent: Chunks::default(), fault: None };
    let chunks = stream::unfold(subscription, |mut subscription| async {
        let chunk = subscription.next_chunk().await?;
        Some((chunk, subscription))
    });
    // Observed: the body opens with a comment.
    Ok(stream::iter([Ok(Bytes::from_static(b": connected\n\n"))]).chain(chunks))
}

struct Subscription {
    live: Arc<LiveSession>,
    start: StreamStart,
    position: usize,
    previews: Vec<PreviewKind>,
    unsent: Chunks,
    /// From the moment a fault hits, sends are played as if there were no stream, whatever the timing of its end.
    fault: Option<StreamFault>,
}

impl Subscription {
    async fn next_chunk(&mut self) -> Option<io::Result<Bytes>> {
        if let Some(chunk) = self.unsent.pop() {
            return Some(Ok(chunk));
        }
        match self.fault {
            Some(StreamFault::Close) => return None,
            Some(StreamFault::Cut) => {
                tokio::time::sleep(PAUSE_BEFORE_CUT).await;
                return Some(Err(io::Error::other("a fault cut the stream")));
            }
            Some(StreamFault::Stall) | None => {}
        }
        let live = self.live.clone();
        loop {
            let changed = live.changed.notified();
            let is_terminated = {
                let state = &mut *live.state.lock();
                self.read(state);
                state.session.is_thread_terminated(self.start.thread)
            };
            if let Some(chunk) = self.unsent.pop() {
                return Some(Ok(chunk));
            }
            if is_terminated {
                return None;
            }
            let was_quiet = tokio::time::timeout(KEEP_ALIVE, changed).await.is_err();
            if was_quiet && self.fault.is_none() {
                return Some(Ok(Bytes::from_static(b": keep-alive\n\n")));
            }
        }
    }

    fn read(&mut self, state: &mut LiveState) {
        while self.fault.is_none() && !self.unsent.is_full() {
            let Some(entry) = state.session.log(self.start.thread).entries().get(self.position) else { break };
            self.position += 1;
            match entry.role {
                Role::Preview(kind) if self.previews.contains(&kind) => self.write_preview(entry, kind),
                Role::Preview(_) | Role::ListOnly => {}
                _ => {
                    self.write_frame(&entry.kind, &entry.json);
                    state.tracker.reading.note_shown(entry);
                    if entry.role == Role::Ending {
                        self.live.services.any_session_changed.notify_waiters();
                    }
                }
            }
            if let Some(fault) = self.fault {
                state.tracker.reading.note_stream_fault(self.start, fault.participle(), entry);
                self.unsubscribe(state);
            }
        }
    }

    /// Observed: every frame is named `message`, which is also the one name that all SDKs pass on.
    fn write_frame(&mut self, event_type: &str, json: &RawJson) {
        self.unsent.push_text("event: message\ndata: ");
        self.unsent.push_json(json);
        self.unsent.push_text("\n\n");
        self.fault = self.live.services.faults.lock().on_event(event_type);
        if let Some(recorder) = self.live.services.recorder.get() {
            recorder.note_event(event_type, self.fault);
        }
    }

    fn write_preview(&mut self, entry: &Entry, kind: PreviewKind) {
        let start = Preview::EventStart { event: PreviewedEvent { id: entry.id, kind } };
        self.write_frame("event_start", &Json::sorted(&start));
        let preview = entry.json.value();
        let mut words = preview["text"].as_str().unwrap_or_default().split_inclusive(' ').peekable();
        let words_per_delta = WORDS_PER_DELTA.max(words.clone().count() / MAX_DELTAS);
        while self.fault.is_none() && words.peek().is_some() {
            let content = TextBlock::Text { text: words.by_ref().take(words_per_delta).collect() };
            let delta = Preview::EventDelta { delta: Delta::ContentDelta { content, index: 0 }, event_id: entry.id };
            self.write_frame("event_delta", &Json::sorted(&delta));
        }
    }

    fn unsubscribe(&self, state: &mut LiveState) {
        state.tracker.reading.note_stream_closed(self.start);
        if !self.previews.is_empty() {
            state.previewing_streams -= 1;
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if self.fault.is_none() {
            self.unsubscribe(&mut self.live.state.lock());
        }
        if let Some(recorder) = self.live.services.recorder.get() {
            recorder.note_stream_ended(self.fault);
        }
    }
}
