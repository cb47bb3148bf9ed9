//! The mock as a library, for tests written in Rust.

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::oneshot;

use crate::http::listener;
use crate::permission::auto::Evaluator;
use crate::runtime::{Config, Mock};

/// A mock on a free port of 127.0.0.1. It runs on a thread of its own, and stops when dropped.
///
/// Arrange it through the control API, under `/_mock/`.
#[derive(Debug)]
#[non_exhaustive]
#[must_use = "the server stops when this is dropped"]
pub struct MockServer {
    url: String,
    inspector_url: String,
    _stop_on_drop: oneshot::Sender<()>,
}

impl MockServer {
    /// Starts a server with no fixtures.
    pub fn start() -> io::Result<Self> {
        Self::builder().start()
    }

    pub fn builder() -> Builder {
        Builder { folders: Vec::new(), seed: None, evaluator: None }
    }

    /// The base URL, such as `http://127.0.0.1:41234`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The page that shows this server's sessions.
    pub fn inspector_url(&self) -> &str {
        &self.inspector_url
    }
}

/// The options of a [`MockServer`].
#[non_exhaustive]
#[must_use]
pub struct Builder {
    folders: Vec<PathBuf>,
    seed: Option<u64>,
    evaluator: Option<Arc<dyn Evaluator>>,
}

impl Builder {
    /// Adds a fixtures folder, as `--fixtures` does.
    pub fn fixtures(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.push(folder.into());
        self
    }

    /// Makes ids repeatable.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Judges the `auto` calls that no pin or rule decides.
    pub fn evaluator(self, evaluator: impl Evaluator) -> Self {
        Self { evaluator: Some(Arc::new(evaluator)), ..self }
    }

    /// Fails if a fixture is bad, naming its file and line, or if no port is free.
    pub fn start(self) -> io::Result<MockServer> {
        let fixtures = crate::project::load_folders(&self.folders)
            .map_err(|errors| io::Error::new(io::ErrorKind::InvalidData, errors))?;
        let mock = Mock::new(Config { fixtures, seed: self.seed, evaluator: self.evaluator, ..Config::default() });
        let inspector_path = crate::http::inspector_path(&mock);
        let (stop_on_drop, dropped) = oneshot::channel::<()>();
        let (report_address, address) = std::sync::mpsc::channel();
        std::thread::Builder::new().name("agents-mock".into()).spawn(move || {
            let served = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
                let listener = runtime.block_on(async { listener::bind((Ipv4Addr::LOCALHOST, 0).into()) })?;
                report_address.send(listener.local_addr()).ok();
                runtime.block_on(listener::serve(listener, mock, async { drop(dropped.await) }));
                // An evaluator that never returns must not keep the connections open.
                runtime.shutdown_background();
                Ok(())
            });
            served.map_err(|error| report_address.send(Err(error))).ok();
        })?;
        let url = format!("http://{}", address.recv().map_err(io::Error::other)??);
        Ok(MockServer { inspector_url: url.clone() + &inspector_path, url, _stop_on_drop: stop_on_drop })
    }
}
