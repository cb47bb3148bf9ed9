//! Starts and stops a server in the test's own process.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use tokio::net::TcpListener;
use tokio::runtime::{Handle, Runtime};
use tokio::sync::oneshot;
use uuid::Uuid;

use super::control::Control;
use super::workspace::Workspace;
use crate::http::{AppState, inspector_path, listener, router};
use crate::permission::auto::Evaluator;
use crate::project::load_folders;
use crate::workspace::{Outbound, ServerConfig};

/// A mock on a free port of 127.0.0.1. It runs on a thread of its own, and stops when dropped.
///
/// Arrange and check it through a [`Workspace`].
#[derive(Debug)]
#[non_exhaustive]
#[must_use = "the server stops when this is dropped"]
pub struct MockServer {
    url: String,
    inspector_url: String,
    control: Control,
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

    /// A workspace with a new key. It is empty, or has a copy of the fixtures.
    pub fn workspace(&self) -> Workspace {
        self.workspace_for(format!("mock-{}", Uuid::new_v4().simple()))
    }

    /// The workspace of a client that has its key already.
    pub fn workspace_for(&self, api_key: impl Into<String>) -> Workspace {
        let workspace = Workspace::new(self.control.clone(), self.url.clone(), api_key.into());
        // The test harness names each thread after its test. A key that no header can hold fails at its first use.
        if let Some(name) = std::thread::current().name().filter(|name| *name != "main" && !name.starts_with("tokio-"))
        {
            workspace.control("PUT", "test", serde_json::json!({ "name": name })).ok();
        }
        workspace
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
        let fixtures =
            load_folders(&self.folders).map_err(|errors| io::Error::new(io::ErrorKind::InvalidData, errors))?;
        let outbound = Outbound { evaluator: self.evaluator, ..Outbound::default() };
        let app = AppState::new(ServerConfig { fixtures, seed: self.seed, outbound, ..ServerConfig::default() });
        let inspector_path = inspector_path(&app);
        let router = router(&app);
        let (stop_on_drop, dropped) = oneshot::channel();
        let (report_address, address) = mpsc::channel();
        let thread = std::thread::Builder::new().name("agents-mock".into());
        thread.spawn(move || serve_until_dropped(app, &report_address, dropped))?;
        let (address, runtime) = address.recv().map_err(io::Error::other)??;
        let (url, control) = (format!("http://{address}"), Control { router, runtime });
        Ok(MockServer { inspector_url: url.clone() + &inspector_path, url, control, _stop_on_drop: stop_on_drop })
    }
}

fn serve_until_dropped(
    app: Arc<AppState>,
    report_address: &mpsc::Sender<io::Result<(SocketAddr, Handle)>>,
    dropped: oneshot::Receiver<()>,
) {
    let (runtime, listener) = match bind_in_new_runtime() {
        Ok(bound) => bound,
        Err(error) => {
            report_address.send(Err(error)).ok();
            return;
        }
    };
    report_address.send(listener.local_addr().map(|address| (address, runtime.handle().clone()))).ok();
    runtime.block_on(listener::serve(listener, app, dropped));
    // An evaluator that never returns must not keep the connections open.
    runtime.shutdown_background();
}

fn bind_in_new_runtime() -> io::Result<(Runtime, TcpListener)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { listener::bind((Ipv4Addr::LOCALHOST, 0).into()) })?;
    Ok((runtime, listener))
}
