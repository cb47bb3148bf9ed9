//! Binds the port and serves until told to stop.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::oneshot;

use super::router::router;
use crate::runtime::Mock;

/// Parallel tests connect in bursts.
const BACKLOG: u32 = 4096;
/// For the last bytes of streams. A client that does not read them is not waited for.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(300);

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Where a program on this machine reaches a server that is bound to `address`.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

pub async fn serve(listener: TcpListener, mock: Arc<Mock>, stop: impl Future) {
    // Without this, a stream's second small write waits for the client's acknowledgement.
    let listener = listener.tap_io(|connection| {
        connection.set_nodelay(true).ok();
    });
    let (begin_shutdown, shutdown) = oneshot::channel::<()>();
    let server = axum::serve(listener, router(&mock).into_make_service()).with_graceful_shutdown(async {
        shutdown.await.ok();
    });
    let server = tokio::spawn(server.into_future());
    stop.await;
    drop(begin_shutdown);
    mock.terminate_sessions();
    tokio::time::timeout(SHUTDOWN_TIMEOUT, server).await.ok();
}
