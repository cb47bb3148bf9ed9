//! Binds the port and serves until told to stop.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::oneshot;

use crate::runtime::Mock;

/// Parallel tests connect in bursts.
const BACKLOG: u32 = 4096;
/// For the last bytes of streams. A client that does not read them is not waited for.
const FAREWELL: Duration = Duration::from_millis(300);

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

pub async fn serve(listener: TcpListener, mock: Arc<Mock>, stop: impl Future<Output = ()>) {
    // Without this, a stream's second small write waits for the client's acknowledgement.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let (begin_shutdown, shutdown) = oneshot::channel::<()>();
    let server = axum::serve(listener, crate::http::router(&mock).into_make_service())
        .with_graceful_shutdown(async { drop(shutdown.await) });
    let server = tokio::spawn(server.into_future());
    stop.await;
    drop(begin_shutdown);
    mock.close();
    tokio::time::timeout(FAREWELL, server).await.ok();
}
