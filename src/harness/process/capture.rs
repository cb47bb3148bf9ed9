//! Keeps the end of what a client prints, to show it beside a failure.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Child;
use tokio::task::JoinHandle;

const KEPT_BYTES: usize = 16 * 1024;
/// A process that left the client's group can hold its pipes open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

type Tail = Arc<Mutex<VecDeque<u8>>>;

pub struct Capture {
    tail: Tail,
    readers: JoinHandle<((), ())>,
}

impl Capture {
    pub fn start(process: &mut Child) -> Self {
        let tail = Tail::default();
        let stdout = read_into(process.stdout.take(), tail.clone());
        let stderr = read_into(process.stderr.take(), tail.clone());
        Self { tail, readers: tokio::spawn(futures_util::future::join(stdout, stderr)) }
    }

    pub async fn finish(self) -> String {
        tokio::time::timeout(DRAIN_TIMEOUT, self.readers).await.ok();
        String::from_utf8_lossy(self.tail.lock().make_contiguous()).into_owned()
    }
}

async fn read_into(pipe: Option<impl AsyncRead + Unpin>, tail: Tail) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = [0; 4096];
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        let mut tail = tail.lock();
        tail.extend(&buffer[..count]);
        let excess = tail.len().saturating_sub(KEPT_BYTES);
        tail.drain(..excess);
    }
}
