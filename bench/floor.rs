//! The least that a server on axum can do for a POST: it reads the body and answers `{}`. `bench/run.py` runs it.

use axum::Router;
use axum::body::Bytes;
use axum::routing::post;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    // `cargo bench` gives it no port.
    let Some(port) = std::env::args().nth(1).and_then(|port| port.parse::<u16>().ok()) else { return };
    let listener = TcpListener::bind(("127.0.0.1", port)).await.unwrap();
    let listener = listener.tap_io(|connection| connection.set_nodelay(true).unwrap());
    let router = Router::new().route("/v1/sessions/{session_id}/events", post(async |_: Bytes| "{}"));
    axum::serve(listener, router.into_make_service()).await.unwrap();
}
