//! Binds the port and serves until told to stop.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;
use tower::Service;

use super::app::AppState;
use super::connection;
use super::router::router;
use crate::wire::limits::HEADER_BYTES;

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

pub async fn serve(mut listener: TcpListener, app: Arc<AppState>, stop: impl Future) {
    let router = router(&app);
    let stopping = watch::Sender::new(());
    let accept_all = async {
        loop {
            // This one goes on after an error, such as a lack of descriptors.
            let (stream, _) = Listener::accept(&mut listener).await;
            tokio::spawn(serve_connection(stream, router.clone(), stopping.subscribe()));
        }
    };
    tokio::select! {
            _ = stop => {}
            () = accept_all => {}
    () = app.forget_idle_workspaces() => {}
        }

    drop(listener);
    stopping.send_replace(());
    app.registry.end_visits();
    tokio::time::timeout(SHUTDOWN_TIMEOUT, stopping.closed()).await.ok();
}

async fn serve_connection(stream: TcpStream, router: Router, mut stopping: watch::Receiver<()>) {
    let (socket, peer) = connection::open(stream);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer.clone());
        peer.clone().answer(router.clone().call(request))
    });
    let mut builder = http1::Builder::new();
    builder.half_close(true).max_buf_size(HEADER_BYTES).header_read_timeout(None);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(socket), service));
    tokio::select! {
        biased;
        _ = &mut connection => return,
        _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
    }
    connection.await.ok();
}
