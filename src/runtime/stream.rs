//! A stream of server-sent events: a position in a thread's log. A slow reader only falls behind.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use serde_json::json;

use super::SessionHandle;
use super::faults::StreamFault;
use super::session::State;
use crate::api::session::event::PreviewKind;
use crate::engine::{Entry, PRIMARY, Role};
use crate::wire::error::ApiResult;

const KEEP_ALIVE: Duration = Duration::from_secs(15);
const CHUNK_BYTES: usize = 64 * 1024;
/// Lets what was written reach the client before the connection is dropped.
const PAUSE_BEFORE_CUT: Duration = Duration::from_millis(20);
const WORDS_PER_DELTA: usize = 3;
const MAX_DELTAS: usize = 100;

struct Subscription {
    handle: SessionHandle,
    thread: crate::engine::ThreadIndex,
    position: usize,
    previews: Vec<PreviewKind>,
    /// Observed: the body opens with a comment.
    has_greeted: bool,
    fault: Option<StreamFault>,
    is_counted: bool,
}

impl SessionHandle {
    /// Subscribes at once, so that nothing sent after the response's headers is missed. There is no replay.
    pub fn stream(
        self,
        thread: Option<&str>,
        previews: Vec<PreviewKind>,
    ) -> ApiResult<impl Stream<Item = io::Result<Bytes>> + use<>> {
        let (thread, position) = self.drive(None, |state, cx| {
            let thread = thread.map_or(Ok(PRIMARY), |id| state.session.find_thread(id))?;
            state.tracker.note_stream_opened();
            state.previewing_streams += usize::from(!previews.is_empty());
            cx.wants_previews = state.previewing_streams > 0;
            state.deferred_until = None;
            ApiResult::Ok((thread, state.session.log(thread).entries().len()))
        })?;
        let subscription = Subscription {
            handle: self,
            thread,
            position,
            previews,
            has_greeted: false,
            fault: None,
            is_counted: true,
        };
        Ok(futures_util::stream::unfold(subscription, |mut subscription| async {
            subscription.next_chunk().await.map(|chunk| (chunk, subscription))
        }))
    }
}

impl Subscription {
    async fn next_chunk(&mut self) -> Option<io::Result<Bytes>> {
        if !std::mem::replace(&mut self.has_greeted, true) {
            return Some(Ok(Bytes::from_static(b": connected\n\n")));
        }
        match self.fault {
            Some(StreamFault::Close) => return None,
            Some(StreamFault::Cut) => {
                tokio::time::sleep(PAUSE_BEFORE_CUT).await;
                return Some(Err(io::Error::other("a fault cut the stream")));
            }
            Some(StreamFault::Stall) | None => {}
        }
        let live = self.handle.live.clone();
        loop {
            let changed = live.changed.notified();
            let (chunk, is_thread_terminated) = {
                let state = &mut *live.state.lock();
                (self.read(state), state.session.is_thread_terminated(self.thread))
            };
            if !chunk.is_empty() {
                return Some(Ok(chunk.into()));
            } else if is_thread_terminated {
                return None;
            } else if tokio::time::timeout(KEEP_ALIVE, changed).await.is_err() && self.fault.is_none() {
                return Some(Ok(Bytes::from_static(b": keep-alive\n\n")));
            }
        }
    }

    fn read(&mut self, state: &mut State) -> String {
        let mut chunk = String::new();
        for entry in &state.session.log(self.thread).entries()[self.position..] {
            if chunk.len() >= CHUNK_BYTES || self.fault.is_some() {
                break;
            }
            self.position += 1;
            match entry.role {
                Role::Preview(kind) if self.previews.contains(&kind) => write_preview(&mut chunk, entry, kind),
                Role::Preview(_) => {}
                _ => {
                    write_frame(&mut chunk, entry.json.text());
                    state.tracker.note_shown(entry);
                    self.fault = self.handle.workspace.faults.lock().on_event(&entry.kind);
                }
            }
        }
        if let Some(fault) = self.fault {
            state.tracker.note_stream_fault(fault.participle());
            self.stop_counting(state);
        }
        chunk
    }

    /// From the moment a fault hits, sends are played as if there were no stream, whatever the timing of its end.
    fn stop_counting(&mut self, state: &mut State) {
        if std::mem::take(&mut self.is_counted) {
            state.tracker.note_stream_closed();
            state.previewing_streams -= usize::from(!self.previews.is_empty());
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let live = self.handle.live.clone();
        self.stop_counting(&mut live.state.lock());
    }
}

/// Observed: every frame is named `message`, which is also the one name that all SDKs pass on.
fn write_frame(chunk: &mut String, json: &str) {
    chunk.extend(["event: message\ndata: ", json, "\n\n"]);
}

fn write_preview(chunk: &mut String, entry: &Entry, kind: PreviewKind) {
    write_frame(chunk, &json!({ "type": "event_start", "event": { "type": kind, "id": entry.id } }).to_string());
    let preview = entry.json.value();
    let text = preview["text"].as_str().unwrap_or_default();
    let mut words = text.split_inclusive(' ').peekable();
    let words_per_delta = WORDS_PER_DELTA.max(words.clone().count() / MAX_DELTAS);
    while words.peek().is_some() {
        let content = json!({ "type": "text", "text": words.by_ref().take(words_per_delta).collect::<String>() });
        let delta = json!({ "type": "content_delta", "index": 0, "content": content });
        write_frame(chunk, &json!({ "type": "event_delta", "event_id": entry.id, "delta": delta }).to_string());
    }
}
