//! `serve` and `health`, and the flags that `run` shares with them.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use clap::builder::{FalseyValueParser, RangedU64ValueParser};
use tokio::net::TcpListener;
use url::Url;

use super::fixtures::{log_fixtures, watch};
use super::log;
use super::output::{CommandResult, Failure, say};
use crate::harness::process::{Purpose, Signals};
use crate::http::{AppState, inspector_path, listener, parse_origin};
use crate::project::load_folders;
use crate::wire::check;
use crate::workspace::{DEFAULT_STATE_MB, Endpoint, Outbound, ServerConfig, WorkspaceRegistry};

const DEFAULT_PORT: u16 = 4747;
const HEALTH_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Address {
    /// Sets the address of the server
    #[arg(long, env = "AGENTS_MOCK_HOST", default_value = "127.0.0.1")]
    host: String,
    /// Sets the port, or picks a free one for 0. The default is 4747, but 0 for `run`
    #[arg(long, env = "AGENTS_MOCK_PORT")]
    port: Option<u16>,
}

impl Address {
    fn resolve(&self, default_port: u16) -> Result<SocketAddr, Failure> {
        resolve_address(&self.host, self.port.unwrap_or(default_port))
    }
}

pub fn resolve_address(host: &str, port: u16) -> Result<SocketAddr, Failure> {
    let preferred = (host, port).to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    preferred.ok_or_else(|| format!("--host {host:?} is not an address"))
}

#[derive(Args)]
pub struct ServeArgs {
    #[command(flatten)]
    address: Address,
    /// Loads agents, other resources and scenarios from this folder. You can repeat it
    #[arg(long, value_name = "DIR", env = "AGENTS_MOCK_FIXTURES", value_delimiter = ',')]
    fixtures: Vec<PathBuf>,
    /// Reloads the --fixtures folders when a file changes
    #[arg(long, env = "AGENTS_MOCK_WATCH", value_parser = FalseyValueParser::new())]
    watch: bool,
    /// Makes up a turn with the agent's own tools when no scenario matches a message
    #[arg(long, env = "AGENTS_MOCK_IMPROVISE", value_parser = FalseyValueParser::new())]
    improvise: bool,
    /// Makes ids and made-up turns the same in every run, whatever the API key
    #[arg(long, value_name = "N", env = "AGENTS_MOCK_SEED")]
    seed: Option<u64>,
    /// Asks this URL for the verdicts of the `auto` policy
    #[arg(long, value_name = "URL", env = "AGENTS_MOCK_EVALUATOR_URL", hide_env_values = true)]
    evaluator_url: Option<String>,
    /// Sends the webhooks of all API keys to this URL
    #[arg(
        long,
        value_name = "URL",
        env = "AGENTS_MOCK_WEBHOOK_URL",
        hide_env_values = true,
        requires = "webhook_secret"
    )]
    webhook_url: Option<String>,
    /// Signs webhooks with this secret, which is `whsec_` followed by base64
    #[arg(
        long,
        value_name = "SECRET",
        env = "AGENTS_MOCK_WEBHOOK_SECRET",
        hide_env_values = true,
        requires = "webhook_url"
    )]
    webhook_secret: Option<String>,
    /// Refuses new work once the server holds this many MB
    #[arg(long, value_name = "N", env = "AGENTS_MOCK_MAX_STATE_MB", default_value_t = DEFAULT_STATE_MB)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    max_state_mb: usize,
    /// Deletes the data of an API key that nobody has used for this long
    #[arg(long, value_name = "SECS", env = "AGENTS_MOCK_FORGET_IDLE", value_parser = parse_seconds)]
    forget_idle: Option<Duration>,
    /// Lets browser pages from this origin call the mock. You can repeat it
    #[arg(long, value_name = "ORIGIN", env = "AGENTS_MOCK_ALLOW_ORIGIN", value_delimiter = ',')]
    #[arg(value_parser = parse_origin)]
    allow_origin: Vec<String>,
    /// Appends the log to this file instead of stderr, ahead of each response
    #[arg(long, value_name = "FILE", overrides_with = "log_file")]
    log_file: Option<PathBuf>,
    /// Turns the log off
    #[arg(long, env = "AGENTS_MOCK_QUIET", value_parser = FalseyValueParser::new())]
    quiet: bool,
    /// Stops the server when standard input ends, as it does when the parent process dies
    #[arg(long, overrides_with = "stop_with_stdin")]
    stop_with_stdin: bool,
    /// Also reports requests with an API key that no test uses. Run one test at a time with it
    #[arg(long)]
    check_other_keys: bool,
}

pub struct Bound {
    pub listener: TcpListener,
    pub address: SocketAddr,
    pub app: Arc<AppState>,
}

impl ServeArgs {
    /// Loads the fixtures, and checks the other flags.
    pub fn config(&self) -> Result<ServerConfig, Failure> {
        if self.watch && self.fixtures.is_empty() {
            return Err("--watch: there is nothing to watch without --fixtures".into());
        }
        let fixtures = load_folders(&self.fixtures)?;
        let mut outbound = Outbound::default();
        if let Some(url) = &self.evaluator_url {
            outbound.evaluator_url = Some(parse_url("--evaluator-url", url)?);
        }
        outbound.webhook = webhook_endpoint(self.webhook_url.as_deref(), self.webhook_secret.as_deref())?;
        Ok(ServerConfig {
            fixtures,
            seed: self.seed,
            improvises: self.improvise,
            outbound,
            max_state_mb: Some(self.max_state_mb),
            keeps_deleted_sessions: false,
            on_close: None,
            forget_idle: self.forget_idle,
            allowed_origins: self.allow_origin.clone(),
            checks_other_keys: self.check_other_keys,
        })
    }

    /// Binds the port, and logs what a user needs to know of the server.
    pub fn bind(&self, default_port: u16, config: ServerConfig) -> Result<Bound, Failure> {
        let bound = Bound::new(self.address.resolve(default_port)?, config)?;
        if !self.quiet {
            let open = |path| File::options().create(true).append(true).open(path);
            log::start(self.log_file.as_ref().map(open).transpose().map_err(|error| format!("--log-file: {error}"))?);
        }
        log_fixtures(&bound.app.registry.shared.fixtures.latest());
        if self.watch {
            watch(self.fixtures.clone(), bound.app.registry.clone());
        }
        tracing::info!("inspector: {}{}", bound.url(), inspector_path(&bound.app));
        log::flush();
        Ok(bound)
    }
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, above 0 and at most a day")
}

pub fn webhook_endpoint(url: Option<&str>, secret: Option<&str>) -> Result<Option<Arc<Endpoint>>, Failure> {
    let Some((url, secret)) = url.zip(secret) else { return Ok(None) };
    let endpoint = Endpoint::new(parse_url("--webhook-url", url)?, secret, None);
    Ok(Some(Arc::new(endpoint.ok_or("--webhook-secret: expected whsec_ and base64")?)))
}

pub fn parse_url(flag: &str, text: &str) -> Result<Url, Failure> {
    check::web_url(flag, text).map_err(|error| error.to_string())
}

impl Bound {
    pub fn new(wanted: SocketAddr, config: ServerConfig) -> Result<Self, Failure> {
        let cannot_listen = |error| format!("cannot listen on {wanted}: {error}");
        let listener = listener::bind(wanted).map_err(cannot_listen)?;
        Ok(Self { address: listener.local_addr().map_err(cannot_listen)?, listener, app: AppState::new(config) })
    }

    pub fn url(&self) -> String {
        format!("http://{}", listener::reachable(self.address))
    }

    /// Serves until the process ends.
    pub fn serve_in_background(self) -> Arc<WorkspaceRegistry> {
        tokio::spawn(listener::serve(self.listener, self.app.clone(), std::future::pending::<()>()));
        self.app.registry.clone()
    }
}

pub async fn serve(args: ServeArgs) -> CommandResult {
    let mut signals = Signals::listen(Purpose::Stopping)?;
    let Bound { listener, address, app } = args.bind(DEFAULT_PORT, args.config()?)?;
    allow_many_connections();
    say(format_args!("listening on http://{address}"));
    let stop = async {
        tokio::select! {
            _ = signals.next() => {}
            () = end_of_stdin(), if args.stop_with_stdin => {}
        }
    };
    listener::serve(listener, app, stop).await;
    Ok(ExitCode::SUCCESS)
}

async fn end_of_stdin() {
    tokio::task::spawn_blocking(|| std::io::copy(&mut std::io::stdin(), &mut std::io::sink())).await.ok();
}

/// Each open stream takes a file descriptor, and the usual soft limit is 1,024.
pub fn allow_many_connections() {
    #[cfg(unix)]
    {
        use nix::sys::resource::Resource::RLIMIT_NOFILE;
        use nix::sys::resource::{getrlimit, setrlimit};
        if let Ok((_, hard)) = getrlimit(RLIMIT_NOFILE) {
            setrlimit(RLIMIT_NOFILE, hard, hard).ok();
        }
    }
}

pub fn health(address: &Address) -> CommandResult {
    let address = listener::reachable(address.resolve(DEFAULT_PORT)?);
    let probe = || -> std::io::Result<[u8; 12]> {
        let mut connection = TcpStream::connect_timeout(&address, HEALTH_TIMEOUT)?;
        connection.set_read_timeout(Some(HEALTH_TIMEOUT))?;
        connection.write_all(b"GET /_mock/health HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n")?;
        let mut status = [0; 12];
        connection.read_exact(&mut status)?;
        Ok(status)
    };
    match probe() {
        Ok(status) if status.ends_with(b" 200") => Ok(ExitCode::SUCCESS),
        Ok(_) => Err(format!("the server at {address} is not agents-mock")),
        Err(error) => Err(format!("no answer from {address}: {error}")),
    }
}
