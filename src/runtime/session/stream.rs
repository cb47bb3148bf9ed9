//! A stream of server-sent events: a position in a thread's log. A slow reader only falls behind.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};

use super::live::{LiveSession, LiveState};
use super::preview::PendingDeltas;
use super::sidelines::{Happening, Sidelines, StreamEnd};
use crate::api::session::event::PreviewKind;
use crate::api::session::logged::{Preview, PreviewedEvent};
use crate::contract::fault::StreamFault;
use crate::contract::{ClientTracker, StreamStart};
use crate::engine::{Entry, Role, lifecycle};
use crate::wire::chunks::Chunks;
use crate::wire::error::ApiResult;
use crate::wire::json::{Json, RawJson};

/// In real time, as are the read timeouts that it keeps from running out.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// Lets what was written reach the client before the connection is dropped.
const PAUSE_BEFORE_CUT: Duration = Duration::from_millis(20);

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
        state.sidelines.note(cx.now, Happening::StreamOpened);
        if !previews.is_empty() {
            state.previewing_streams += 1;
            cx.wants_previews = true;
        }
        cx.has_stream = true;
        state.start_grace_until = None;
        lifecycle::end_start_grace(&mut state.session, thread);
        ApiResult::Ok((start, state.session.log(thread).entries().len()))
    })?;
    let subscription =
        Subscription { live, start, position, previews, deltas: None, unsent: Chunks::default(), fault: None };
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
    deltas: Option<PendingDeltas>,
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
            let was_quiet = tokio::select! {
                woken = tokio::time::timeout(KEEP_ALIVE, changed) => woken.is_err(),
                () = self.next_delta_is_due() => false,
            };
            if was_quiet && self.fault.is_none() {
                return Some(Ok(Bytes::from_static(b": keep-alive\n\n")));
            }
        }
    }

    async fn next_delta_is_due(&self) {
        let due = self.deltas.as_ref().and_then(PendingDeltas::next_due).filter(|_| self.fault.is_none());
        let Some(due) = due else { return std::future::pending().await };
        drop(self.live.services.clock.sleep_until(due).await);
    }

    fn read(&mut self, state: &mut LiveState) {
        while self.fault.is_none() && !self.unsent.is_full() {
            let upcoming = state.session.log(self.start.thread).entries().get(self.position);
            let clock = &self.live.services.clock;
            if let Some(delta) = self.deltas.as_mut().and_then(|deltas| deltas.take_ahead_of(upcoming, clock.now())) {
                self.write_frame("event_delta", &Json::sorted(&delta));
            } else if let Some(entry) = upcoming {
                self.position += 1;
                self.write_entry(entry, &mut state.tracker, &mut state.sidelines);
            } else {
                break;
            }
            if let Some(fault) = self.fault {
                self.note_fault(fault, state);
            }
        }
    }

    fn note_fault(&self, fault: StreamFault, state: &mut LiveState) {
        let last_written = &state.session.log(self.start.thread).entries()[self.position - 1];
        state.tracker.reading.note_stream_fault(self.start, fault.participle(), last_written);
        let how = match fault {
            StreamFault::Cut => StreamEnd::Cut,
            StreamFault::Close => StreamEnd::Closed,
            StreamFault::Stall => StreamEnd::Stalled,
        };
        // The log can be far ahead. What counts is where the stream stood.
        state.sidelines.note(last_written.at, Happening::StreamEnded { opened_at: self.start.at.0, how });
        self.unsubscribe(state);
    }

    fn write_entry(&mut self, entry: &Entry, tracker: &mut ClientTracker, sidelines: &mut Sidelines) {
        match entry.role {
            Role::Preview(kind) if self.previews.contains(&kind) => {
                let start = Preview::EventStart { event: PreviewedEvent { id: entry.id, kind } };
                self.write_frame("event_start", &Json::sorted(&start));
                self.deltas = Some(PendingDeltas::of(entry));
            }
            Role::Preview(_) | Role::ListOnly => {}
            _ => {
                self.write_frame(&entry.kind, &entry.json);
                tracker.reading.note_shown(entry);
                sidelines.note_shown(entry);
                if entry.role == Role::Ending {
                    self.live.services.any_session_changed.notify_waiters();
                }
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

    fn unsubscribe(&self, state: &mut LiveState) {
        state.tracker.reading.note_stream_closed(self.start);
        if !self.previews.is_empty() {
            state.previewing_streams -= 1;
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut state = self.live.state.lock();
        if self.fault.is_none() {
            self.unsubscribe(&mut state);
        }
        if matches!(self.fault, None | Some(StreamFault::Stall)) {
            let has_ended = state.session.is_thread_terminated(self.start.thread);
            let how = if has_ended { StreamEnd::ThreadEnded } else { StreamEnd::ClientLeft };
            let ended = Happening::StreamEnded { opened_at: self.start.at.0, how };
            state.sidelines.note(self.live.services.clock.now(), ended);
        }
        drop(state);
        if let Some(recorder) = self.live.services.recorder.get() {
            recorder.note_stream_ended(self.fault);
        }
    }
}
