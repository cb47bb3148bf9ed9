//! `serve` and `health`, and the flags that `run` shares with them.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use clap::builder::{FalseyValueParser, RangedU64ValueParser};
use tokio::net::TcpListener;

use super::output::{CommandResult, Failure, say};
use super::signals::{Purpose, Signals};
use crate::http::listener;
use crate::project::Fixtures;
use crate::runtime::{Config, DEFAULT_STATE_MB, Endpoint, Mock};
use crate::wire::check;
use crate::wire::text::one_line;

const DEFAULT_PORT: u16 = 4747;
const HEALTH_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Address {
    /// The address to listen on
    #[arg(long, env = "AGENTS_MOCK_HOST", default_value = "127.0.0.1")]
    host: String,
    /// The port; 0 picks a free one [default: 4747, and 0 for `run`]
    #[arg(long, env = "AGENTS_MOCK_PORT")]
    port: Option<u16>,
}

impl Address {
    fn resolve(&self, default_port: u16) -> Result<SocketAddr, Failure> {
        let addresses = (self.host.as_str(), self.port.unwrap_or(default_port)).to_socket_addrs();
        let preferred = addresses.ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
        preferred.ok_or_else(|| format!("--host {:?} is not an address", self.host))
    }
}

#[derive(Args)]
pub struct ServeArgs {
    #[command(flatten)]
    address: Address,
    /// A folder with agents/, environments/, scenarios/ and evaluator.yaml (repeatable)
    #[arg(long, value_name = "DIR", env = "AGENTS_MOCK_FIXTURES", value_delimiter = ',')]
    fixtures: Vec<PathBuf>,
    /// Makes ids repeatable
    #[arg(long, value_name = "N", env = "AGENTS_MOCK_SEED")]
    seed: Option<u64>,
    /// Your own judge for the `auto` policy
    #[arg(long, value_name = "URL", env = "AGENTS_MOCK_EVALUATOR_URL", hide_env_values = true)]
    evaluator_url: Option<String>,
    /// Gets the webhooks of all workspaces
    #[arg(
        long,
        value_name = "URL",
        env = "AGENTS_MOCK_WEBHOOK_URL",
        hide_env_values = true,
        requires = "webhook_secret"
    )]
    webhook_url: Option<String>,
    /// Signs those webhooks: whsec_ and base64
    #[arg(
        long,
        value_name = "SECRET",
        env = "AGENTS_MOCK_WEBHOOK_SECRET",
        hide_env_values = true,
        requires = "webhook_url"
    )]
    webhook_secret: Option<String>,
    /// The most state to store, after which writes are refused
    #[arg(long, value_name = "N", env = "AGENTS_MOCK_MAX_STATE_MB", default_value_t = DEFAULT_STATE_MB)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    max_state_mb: usize,
    /// Logs nothing
    #[arg(long, env = "AGENTS_MOCK_QUIET", value_parser = FalseyValueParser::new())]
    quiet: bool,
}

pub struct Bound {
    pub listener: TcpListener,
    pub address: SocketAddr,
    pub mock: Arc<Mock>,
}

impl ServeArgs {
    /// Loads the fixtures, binds the port, and logs what a user needs to know of both.
    pub fn bind(&self, default_port: u16, keeps_findings: bool) -> Result<Bound, Failure> {
        let url = |flag, text: &Option<String>| {
            text.as_ref().map(|text| check::web_url(flag, text)).transpose().map_err(|error| error.to_string())
        };
        let endpoint = |(url, secret): (_, &String)| {
            Endpoint::new(url, secret).map(Arc::new).ok_or("--webhook-secret: expected whsec_ and base64")
        };
        let config = Config {
            fixtures: crate::project::load_folders(&self.fixtures)?,
            seed: self.seed,
            evaluator: None,
            evaluator_url: url("--evaluator-url", &self.evaluator_url)?,
            webhook: url("--webhook-url", &self.webhook_url)?
                .zip(self.webhook_secret.as_ref())
                .map(endpoint)
                .transpose()?,
            max_state_mb: Some(self.max_state_mb),
            keeps_findings,
        };
        let bound = Bound::new(self.address.resolve(default_port)?, config)?;
        if !self.quiet {
            tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false).init();
        }
        let Fixtures { agents, environments, scenarios, .. } = &bound.mock.shared.config.fixtures;
        let agents = agents.iter().map(|agent| ("agent", agent.record.id, &agent.record.body.config.name, &agent.path));
        let environments = environments
            .iter()
            .map(|fixture| ("environment", fixture.record.id, &fixture.record.body.name, &fixture.path));
        for (kind, id, name, path) in agents.chain(environments) {
            tracing::info!("{kind} {id} {name:?} from {}", one_line(&path.to_string_lossy()));
        }
        if !scenarios.is_empty() {
            tracing::info!("scenarios: {}", scenarios.len());
        }
        tracing::info!("inspector: {}{}", bound.url(), crate::http::inspector_path(&bound.mock));
        Ok(bound)
    }
}

impl Bound {
    pub fn new(wanted: SocketAddr, config: Config) -> Result<Self, Failure> {
        let cannot_listen = |error| format!("cannot listen on {wanted}: {error}");
        let listener = listener::bind(wanted).map_err(cannot_listen)?;
        Ok(Self { address: listener.local_addr().map_err(cannot_listen)?, listener, mock: Mock::new(config) })
    }

    pub fn url(&self) -> String {
        format!("http://{}", listener::reachable(self.address))
    }

    /// Serves until the process ends.
    pub fn serve_in_background(self) -> Arc<Mock> {
        tokio::spawn(listener::serve(self.listener, self.mock.clone(), std::future::pending()));
        self.mock
    }
}

pub async fn serve(args: ServeArgs) -> CommandResult {
    let mut signals = Signals::listen(Purpose::Stopping)?;
    let Bound { listener, address, mock } = args.bind(DEFAULT_PORT, false)?;
    allow_many_connections();
    say(format_args!("listening on http://{address}"));
    listener::serve(listener, mock, async { _ = signals.next().await }).await;
    Ok(ExitCode::SUCCESS)
}

/// Each open stream takes a file descriptor, and the usual soft limit is 1,024.
fn allow_many_connections() {
    #[cfg(unix)]
    {
        use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
        getrlimit(RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(RLIMIT_NOFILE, hard, hard)).ok();
    }
}

pub fn health(address: &Address) -> CommandResult {
    let address = listener::reachable(address.resolve(DEFAULT_PORT)?);
    let probe = || {
        let mut connection = TcpStream::connect_timeout(&address, HEALTH_PATIENCE)?;
        connection.set_read_timeout(Some(HEALTH_PATIENCE))?;
        connection.write_all(b"GET /_mock/health HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n")?;
        let mut status = [0; 12];
        connection.read_exact(&mut status).map(|()| status)
    };
    match probe() {
        Ok(status) if status.ends_with(b" 200") => Ok(ExitCode::SUCCESS),
        Ok(_) => Err(format!("the server at {address} is not agents-mock")),
        Err(error) => Err(format!("no answer from {address}: {error}")),
    }
}
