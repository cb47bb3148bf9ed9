//! Calls the control API with no connection, so that Rust tests get the same rules as all others.

use std::fmt;
use std::sync::mpsc;

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use bytes::Bytes;
use serde_json::Value;
use tokio::runtime::Handle;
use tower::ServiceExt;

/// The mock refused a request of the test's, a wait timed out, or a check failed.
#[derive(Clone, thiserror::Error)]
#[error("{0}")]
#[non_exhaustive]
pub struct Error(pub(super) String);

/// A failed test prints this form, and a report is meant to be read.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error {
    pub(super) fn of(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }

    fn stopped() -> Self {
        Self::of("the MockServer was dropped, which stopped it")
    }
}

#[derive(Debug, Clone)]
pub struct Control {
    pub router: Router,
    /// The server's own. Timers must be set there, and not on the test's runtime.
    pub runtime: Handle,
}

impl Control {
    pub fn call(&self, request: Request<Body>) -> Result<Bytes, Error> {
        let (reply, replied) = mpsc::channel();
        let router = self.router.clone();
        self.runtime.spawn(async move { reply.send(exchange(router, request).await) });
        replied.recv().map_err(|_| Error::stopped())?
    }

    pub async fn call_async(&self, request: Request<Body>) -> Result<Bytes, Error> {
        self.runtime.spawn(exchange(self.router.clone(), request)).await.map_err(|_| Error::stopped())?
    }
}

async fn exchange(router: Router, request: Request<Body>) -> Result<Bytes, Error> {
    let Ok(response) = router.oneshot(request).await;
    let (head, body) = response.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.map_err(Error::of)?;
    if head.status.is_success() {
        return Ok(body);
    }
    let envelope: Value = serde_json::from_slice(&body).map_err(Error::of)?;
    let message = envelope["error"]["message"].as_str().unwrap_or_default();
    match head.headers.get("x-mock-hint").and_then(|hint| hint.to_str().ok()) {
        Some(hint) => Err(Error(format!("{message} ({hint})"))),
        None => Err(Error::of(message)),
    }
}
