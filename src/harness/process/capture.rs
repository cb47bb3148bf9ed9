//! Keeps the end of what a client prints, to show it beside a failure.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::task::JoinHandle;

use super::child::Child;

const KEPT_BYTES: usize = 16 * 1024;
/// A process that left the client's group can hold its pipes open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

/// The end of a process's output, which may still grow.
#[derive(Clone, Default)]
pub struct OutputTail(Arc<Mutex<KeptOutput>>);

#[derive(Default)]
struct KeptOutput {
    bytes: VecDeque<u8>,
    /// How many came before them.
    dropped: usize,
}

impl OutputTail {
    /// How many bytes have been written so far.
    pub fn position(&self) -> usize {
        let kept = self.0.lock();
        kept.dropped + kept.bytes.len()
    }

    pub fn since(&self, position: usize) -> String {
        let kept = &mut *self.0.lock();
        let start = position.saturating_sub(kept.dropped);
        String::from_utf8_lossy(kept.bytes.make_contiguous().get(start..).unwrap_or_default()).into_owned()
    }

    fn add(&self, bytes: &[u8]) {
        let kept = &mut *self.0.lock();
        kept.bytes.extend(bytes);
        let excess = kept.bytes.len().saturating_sub(KEPT_BYTES);
        kept.bytes.drain(..excess);
        kept.dropped += excess;
    }
}

pub struct Capture {
    pub tail: OutputTail,
    readers: JoinHandle<((), ())>,
}

impl Capture {
    pub fn start(child: &mut Child) -> Self {
        let tail = OutputTail::default();
        let (stdout, stderr) = child.tree.take_output();
        let (stdout, stderr) = (read_into(stdout, tail.clone()), read_into(stderr, tail.clone()));
        Self { tail, readers: tokio::spawn(futures_util::future::join(stdout, stderr)) }
    }

    pub async fn finish(self) -> String {
        tokio::time::timeout(DRAIN_TIMEOUT, self.readers).await.ok();
        self.tail.since(0)
    }
}

async fn read_into(pipe: Option<impl AsyncRead + Unpin>, tail: OutputTail) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = [0; 4096];
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        tail.add(&buffer[..count]);
    }
}
