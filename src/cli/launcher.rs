//! Runs the user's client under cases, each in a workspace of its own. `contract` and `explore` share it.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::pin::pin;
use std::process::{ExitCode, Stdio};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use clap::builder::RangedU64ValueParser;
use futures_util::{Stream, StreamExt, stream};
use tokio::process::Command;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::capture::Capture;
use super::child::{self, Child, Exit};
use super::output::{Failure, exit_code, print_note};
use super::run::Reporting;
use super::serve::{Bound, parse_seconds};
use super::signals::{Purpose, Signals};
use crate::contract::cases::{self, Case, ClientExit, Group, RunResult};
use crate::http::PATTERNS;
use crate::project::load_folders;
use crate::runtime::cases::arrange::{arrange, find_resources};
use crate::runtime::cases::run::{CaseRun, DEFAULT_TIMEOUT, Terms};
use crate::runtime::inspection::snapshots::Snapshots;
use crate::runtime::outbound::EndpointParams;
use crate::runtime::{Mock, ServerConfig};
use crate::wire::text::nearest;

/// Most runs of an exploration only wait, as on a stalled stream.
const AUTOMATIC_JOBS_PER_CORE: usize = 16;
const MOST_AUTOMATIC_JOBS: usize = 64;

#[derive(Args)]
pub struct ClientArgs {
    /// A built-in case, a case file, or a folder of them (repeatable)
    #[arg(long = "case", value_name = "NAME|FILE", value_parser = parse_case)]
    pub cases: Vec<String>,
    /// A folder with your own agents, environments and scenarios (repeatable)
    #[arg(long, value_name = "DIR", value_delimiter = ',')]
    pub fixtures: Vec<PathBuf>,
    /// How many clients run at once [default: 1 for `contract`; for `explore`, what the machine can start]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=256))]
    pub jobs: Option<usize>,
    /// The time that the client has for each run, from its first request
    #[arg(long, value_name = "SECS", env = "AGENTS_MOCK_TIMEOUT", value_parser = parse_seconds)]
    #[arg(default_value = DEFAULT_TIMEOUT.as_secs().to_string())]
    pub timeout: Duration,
    #[command(flatten)]
    pub reporting: Reporting,
}

fn parse_case(name: &str) -> Result<String, String> {
    if cases::is_known(name) {
        return Ok(name.into());
    }
    let nearest = nearest(name, cases::names()).unwrap_or_default();
    Err(format!("it is no file, and no built-in case; the nearest of those is {nearest}"))
}

/// One run to make.
pub struct Job {
    pub case: Case,
    /// No other job at the same time has it. The run's key and ids follow from it.
    pub label: String,
    pub patience: Option<Duration>,
}

pub struct Launcher<'a> {
    command: &'a [OsString],
    pub mock: Arc<Mock>,
    url: String,
    terms: Terms,
    jobs: usize,
    /// A client holds one until its first request, since starting is what takes the processor.
    starting: Semaphore,
    signals: Signals,
}

impl<'a> Launcher<'a> {
    /// With no `jobs`, it takes as many as the machine can start.
    pub fn start(args: &ClientArgs, command: &'a [OsString], jobs: Option<usize>) -> Result<Self, Failure> {
        let signals = Signals::listen(Purpose::Forwarding)?;
        let fixtures = load_folders(&args.fixtures)?;
        for warning in fixtures.problems.notes() {
            print_note("warning", warning);
        }
        let config = ServerConfig { fixtures, seed: Some(0), ..ServerConfig::default() };
        let bound = Bound::new((Ipv4Addr::LOCALHOST, 0).into(), config)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let starting = jobs.unwrap_or(cores);
        // Clients that compete for the processor are not to blame for starting slowly.
        let time_to_start = args.timeout * starting.div_ceil(cores) as u32;
        let page = args.reporting.saves_html().then(|| Arc::new(Snapshots::new(&bound.mock.shared.meter)));
        Ok(Self {
            command,
            url: bound.url(),
            mock: bound.serve_in_background(),
            terms: Terms {
                standard: args.reporting.standard(),
                timeout: args.timeout,
                time_to_start,
                routes: &PATTERNS,
                page,
            },
            jobs: jobs.unwrap_or((AUTOMATIC_JOBS_PER_CORE * cores).min(MOST_AUTOMATIC_JOBS)),
            starting: Semaphore::new(starting),
            signals,
        })
    }

    /// Refuses a case that names what the fixtures lack, before any has run.
    pub fn check(&self, cases: &[Case]) -> Result<(), Failure> {
        let workspace = self.mock.caller(b"agents-mock-check").map_err(|error| error.cause())?.workspace;
        for case in cases {
            find_resources(&workspace, case).map_err(|error| error.cause())?;
        }
        Ok(())
    }

    /// Gives each result as it comes, with the index of its job. After a signal, it starts no more.
    pub fn run_all(&self, jobs: impl Iterator<Item = Job>) -> impl Stream<Item = Result<(usize, RunResult), Failure>> {
        let runs = stream::iter(jobs.enumerate()).map(async |(index, job)| {
            let permit = self.starting.acquire().await.ok().filter(|_| !self.is_interrupted())?;
            Some(self.run(job, permit).await.map(|result| (index, result)))
        });
        runs.buffer_unordered(self.jobs).filter_map(std::future::ready)
    }

    /// `None` unless the runs are to be saved.
    pub fn page(&self) -> Option<&Snapshots> {
        self.terms.page.as_deref()
    }

    pub fn is_interrupted(&self) -> bool {
        self.signals.first().is_some()
    }

    pub fn exit_code(&self, succeeded: bool) -> ExitCode {
        self.signals.first().map_or(exit_code(succeeded), |signal| ExitCode::from(128 + signal as u8))
    }

    async fn run(&self, job: Job, permit: SemaphorePermit<'_>) -> Result<RunResult, Failure> {
        // A client that remembers ids between runs must not meet them again.
        let seed = BuildHasherDefault::<DefaultHasher>::default().hash_one(&job.label);
        let key = format!("agents-mock-case-{seed:016x}");
        let workspace = self.mock.caller(key.as_bytes()).map_err(|error| error.cause())?.workspace;
        workspace.resources.lock().reseed(seed);
        let run = arrange(&self.mock, &workspace, job.case, &self.terms).map_err(|error| error.cause())?;
        let mut command = self.command_for(&run, &key)?;
        let mut running = pin!(self.supervise(&mut command, &run, job.patience));
        let result = tokio::select! {
            result = &mut running => result,
            () = run.started() => {
                drop(permit);
                running.await
            }
        };
        self.mock.reset(key.as_bytes());
        result
    }

    fn command_for(&self, run: &CaseRun, key: &str) -> Result<Command, Failure> {
        let mut command = child::command(self.command, &self.url, key);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for (name, value) in run.briefing.variables() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if run.case.group == Some(Group::Webhooks) {
            let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
            let address = free.map_err(|error| format!("cannot find a port for webhooks: {error}"))?;
            let endpoint =
                run.workspace.webhooks.add_endpoint(EndpointParams::for_all_types(format!("http://{address}/")));
            command.env("AGENTS_MOCK_WEBHOOK_PORT", address.port().to_string());
            command.env("ANTHROPIC_WEBHOOK_SIGNING_KEY", endpoint.map_err(|error| error.cause())?.secret);
        }
        Ok(command)
    }

    async fn supervise(
        &self,
        command: &mut Command,
        run: &CaseRun,
        patience: Option<Duration>,
    ) -> Result<RunResult, Failure> {
        let mut process = Process::spawn(command, &self.signals)?;
        if run.case.group == Some(Group::Restart) {
            let exit = tokio::select! {
                biased;
                () = run.recorder.wait_until(|| run.recorder.has_had_a_fault()) => None,
                exit = process.wait(run, patience) => Some(exit),
            };
            if let Some(exit) = exit {
                return Ok(process.judge(run, exit).await);
            }
            process.child.kill().await;
            command.envs(run.prepare_restart().map(|session| ("AGENTS_MOCK_SESSION_ID", session.to_string())));
            process = Process::spawn(command, &self.signals)?;
        }
        let exit = process.wait(run, patience).await;
        Ok(process.judge(run, exit).await)
    }
}

struct Process {
    child: Child,
    capture: Capture,
    signals: Signals,
}

impl Process {
    fn spawn(command: &mut Command, signals: &Signals) -> Result<Self, Failure> {
        let mut child = Child::spawn(command)?;
        Ok(Self { capture: Capture::start(&mut child.process), child, signals: signals.clone() })
    }

    async fn wait(&mut self, run: &CaseRun, patience: Option<Duration>) -> ClientExit {
        tokio::select! {
            biased;
            exit = self.child.wait(&mut self.signals) => match exit {
                Exit { interrupted_by: Some(signal), .. } => ClientExit::Interrupted(signal),
                Exit { code, .. } => ClientExit::Code(code),
            },
            exit = run.out_of_time(patience) => exit,
        }
    }

    async fn judge(mut self, run: &CaseRun, exit: ClientExit) -> RunResult {
        let result = run.judge(exit, &[]).await;
        let snapshot = run.snapshot(&result);
        self.child.kill().await;
        let result = RunResult { output: self.capture.finish().await, ..result };
        run.add_to_the_page(snapshot, &result);
        result
    }
}
