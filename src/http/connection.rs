//! One client's connection: when its headers are overdue, and whether it has left.

use std::future::poll_fn;
use std::io;
use std::io::IoSlice;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep_until};

use crate::wire::limits::HEADER_SECONDS;

/// The other end of a request. The default is a caller in this process, which never leaves.
#[derive(Clone, Default)]
pub struct Peer(Option<Arc<Mutex<Connection>>>);

/// What the HTTP server reads and writes.
pub struct Socket {
    connection: Arc<Mutex<Connection>>,
    header_timer: Option<Pin<Box<Sleep>>>,
}

struct Connection {
    stream: TcpStream,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// It has no deadline, or a client that keeps its connection between tests would lose it.
    BetweenRequests,
    HeadersDue(Instant),
    Answering,
}

impl Phase {
    fn headers_begin() -> Self {
        Self::HeadersDue(Instant::now() + Duration::from_secs(HEADER_SECONDS))
    }
}

pub fn open(stream: TcpStream) -> (Socket, Peer) {
    // Without this, a stream's second small write waits for the client's acknowledgement.
    stream.set_nodelay(true).ok();
    let connection = Arc::new(Mutex::new(Connection { stream, phase: Phase::headers_begin() }));
    (Socket { connection: connection.clone(), header_timer: None }, Peer(Some(connection)))
}

impl Peer {
    /// Call it as soon as a request's headers are in.
    pub fn answer<F: Future>(self, answering: F) -> impl Future<Output = F::Output> {
        self.enter(Phase::Answering);
        answering.inspect(move |_| self.enter(Phase::BetweenRequests))
    }

    fn enter(&self, phase: Phase) {
        if let Some(connection) = &self.0 {
            connection.lock().phase = phase;
        }
    }

    /// Ends once the client has closed the connection, or only its own half: the two look the same.
    /// Use it only between the end of the request's body and the end of the response.
    pub async fn left(self) {
        if let Some(connection) = self.0 {
            let peeked = poll_fn(|cx| connection.lock().stream.poll_peek(cx, &mut ReadBuf::new(&mut [0]))).await;
            if !matches!(peeked, Ok(1)) {
                return;
            }
        }
        std::future::pending().await
    }

    /// It asks the system, since the runtime can hear of a close later than of the client's next request.
    pub fn has_left(&self) -> bool {
        self.0.as_ref().is_some_and(|connection| connection.lock().is_closed())
    }

    /// Gives [`Self::has_left`] as a function that does not keep the connection open.
    pub fn watcher(&self) -> impl Fn() -> bool + Send + use<> {
        let weak = self.0.as_ref().map(Arc::downgrade);
        move || weak.as_ref().is_some_and(|weak| weak.upgrade().is_none_or(|connection| connection.lock().is_closed()))
    }
}

impl Connection {
    fn is_closed(&self) -> bool {
        match SockRef::from(&self.stream).peek(&mut [MaybeUninit::uninit()]) {
            Ok(bytes) => bytes == 0,
            Err(error) => error.kind() != io::ErrorKind::WouldBlock,
        }
    }
}

impl Socket {
    fn with_stream<T>(&self, use_stream: impl FnOnce(Pin<&mut TcpStream>) -> T) -> T {
        use_stream(Pin::new(&mut self.connection.lock().stream))
    }
}

impl AsyncRead for Socket {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let Self { connection, header_timer } = self.get_mut();
        let Connection { stream, phase } = &mut *connection.lock();
        if let Poll::Ready(result) = Pin::new(stream).poll_read(cx, buffer) {
            if *phase == Phase::BetweenRequests {
                *phase = Phase::headers_begin();
            }
            *header_timer = None;
            return Poll::Ready(result);
        }
        let Phase::HeadersDue(deadline) = *phase else { return Poll::Pending };
        ready!(header_timer.get_or_insert_with(|| Box::pin(sleep_until(deadline))).as_mut().poll(cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.with_stream(|stream| stream.poll_write(cx, bytes))
    }

    fn poll_write_vectored(self: Pin<&mut Self>, cx: &mut Context, slices: &[IoSlice]) -> Poll<io::Result<usize>> {
        self.with_stream(|stream| stream.poll_write_vectored(cx, slices))
    }

    /// Or the server would copy each response into a buffer of its own.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.with_stream(|stream| stream.poll_flush(cx))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.with_stream(|stream| stream.poll_shutdown(cx))
    }
}
