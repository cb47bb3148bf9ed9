//! The connection's end of a stream of server-sent events.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::mpsc;

use super::driver::SessionDriver;
use super::subscription::{HasClientLeft, StreamItem, Subscription};
use crate::api::session::event::PreviewKind;
use crate::engine::lifecycle;
use crate::findings::{SessionAction, StreamStart};
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::workspace::executor::SerialExecutor;
use crate::workspace::state::Workspace;

/// In real time, as are the read timeouts that it keeps from running out.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// Lets what was written reach the client before the connection is dropped.
const PAUSE_BEFORE_CUT: Duration = Duration::from_millis(20);

/// Subscribes at once, so that nothing sent after the response's headers is missed.
pub fn open(
    mut driver: SessionDriver,
    executor: SerialExecutor<Workspace>,
    thread_id: Option<&str>,
    previews: Vec<PreviewKind>,
    has_client_left: HasClientLeft,
) -> ApiResult<impl Stream<Item = io::Result<Bytes>> + use<>> {
    // This does not catch up first: what waited out the start grace belongs on this stream.
    let start = StreamStart { thread: driver.session().thread_or_primary(thread_id)?, at: driver.now };
    let (subscription, items) = Subscription::new(driver.session(), start, previews, has_client_left);
    driver.live().streams.push(subscription);
    driver.observe(SessionAction::OpenedStream(start));
    driver.end_start_grace();
    lifecycle::end_start_grace(&mut driver.live().session, start.thread);
    driver.advance();

    let reader = Reader { executor, session: driver.id, start, items, is_stalled: false };
    let chunks = stream::unfold(reader, |mut reader| async { Some((reader.next_chunk().await?, reader)) });
    // Observed: the body opens with a comment.
    Ok(stream::iter([Ok(Bytes::from_static(b": connected\n\n"))]).chain(chunks))
}

struct Reader {
    executor: SerialExecutor<Workspace>,
    session: Id,
    start: StreamStart,
    items: mpsc::Receiver<StreamItem>,
    is_stalled: bool,
}

impl Reader {
    async fn next_chunk(&mut self) -> Option<io::Result<Bytes>> {
        let item = tokio::select! {
            biased;
            item = self.items.recv() => item?,
            () = tokio::time::sleep(KEEP_ALIVE), if !self.is_stalled => return Some(Ok(Bytes::from_static(b": keep-alive\n\n"))),
        };
        match item {
            StreamItem::Chunk { bytes, fills_the_buffer, is_stalled } => {
                self.is_stalled = is_stalled;
                if fills_the_buffer {
                    let id = self.session;
                    self.executor.post(move |workspace| SessionDriver::new(workspace, id).feed_streams());
                }
                Some(Ok(bytes))
            }
            StreamItem::Cut => {
                tokio::time::sleep(PAUSE_BEFORE_CUT).await;
                Some(Err(io::Error::other("a fault cut the stream")))
            }
            StreamItem::End => None,
        }
    }
}

/// Until this job has run, the subscription keeps its session in the table, even a deleted one.
impl Drop for Reader {
    fn drop(&mut self) {
        let (id, stream) = (self.session, self.start);
        self.executor.post(move |workspace| {
            let left = workspace.sessions[id].streams.extract_if(.., |open| open.start == stream).next();
            if let Some(left) = left.filter(|left| !left.is_abandoned) {
                workspace.observe_in_session(id, SessionAction::LeftStream { stream, fault: left.fault });
            }
            workspace.free_session_if_unused(id);
        });
    }
}
