//! The server's log. If nobody reads stderr, lines are dropped, and nothing waits.

use std::io;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, SyncSender};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

const WAITING_LINES: usize = 4096;
const FLUSH_TIMEOUT: Duration = Duration::from_millis(200);

static QUEUE: OnceLock<SyncSender<Message>> = OnceLock::new();
static DROPPED_LINES: AtomicUsize = AtomicUsize::new(0);

enum Message {
    Line(Vec<u8>),
    /// Says when all before it have been written.
    Flush(Sender<()>),
}

/// A file is written at once, since it cannot block as a pipe can.
pub fn start(file: Option<std::fs::File>) {
    let subscriber = tracing_subscriber::fmt().with_target(false).log_internal_errors(false);
    if let Some(file) = file {
        return subscriber.with_writer(file).init();
    }
    let (queue, messages) = mpsc::sync_channel(WAITING_LINES);
    std::thread::spawn(|| write_all(messages));
    let queue = QUEUE.get_or_init(|| queue);
    subscriber.with_writer(|| QueueWriter(queue)).init();
}

/// Call it before printing what should come after the lines so far.
pub fn flush() {
    let (done, is_done) = mpsc::channel();
    if QUEUE.get().is_some_and(|queue| queue.try_send(Message::Flush(done)).is_ok()) {
        is_done.recv_timeout(FLUSH_TIMEOUT).ok();
    }
}

fn write_all(messages: Receiver<Message>) {
    for message in messages {
        match message {
            Message::Line(line) => io::stderr().write_all(&line).ok(),
            Message::Flush(done) => done.send(()).ok(),
        };
        if let dropped @ 1.. = DROPPED_LINES.swap(0, Ordering::Relaxed) {
            writeln!(io::stderr(), "{dropped} later lines of this log were dropped, because it was read too slowly")
                .ok();
        }
    }
}

/// It is handed one whole line at a time.
struct QueueWriter(&'static SyncSender<Message>);

impl Write for QueueWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.0.try_send(Message::Line(line.into())).is_err() {
            DROPPED_LINES.fetch_add(1, Ordering::Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
