//! Runs the user's client under cases, each in a workspace of its own. `contract`, `explore` and `approvals` share it.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::{Ipv4Addr, TcpListener};
use std::pin::pin;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use tokio::process::Command;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::arrange::{arrange, find_resources};
use super::process::child::{Child, Exit};
use super::process::{Capture, Signals, child};
use super::run::{CaseRun, Job, RunConfig};
use crate::findings::ClientExit;
use crate::harness::cases::{Case, Group, RunResult};
use crate::inspector::snapshots::Snapshots;
use crate::workspace::{EndpointParams, WorkspaceRegistry};

/// Most runs of an exploration only wait, as on a stalled stream.
const AUTOMATIC_JOBS_PER_CORE: usize = 16;
const MOST_AUTOMATIC_JOBS: usize = 64;

pub struct Launcher<'a> {
    command: &'a [OsString],
    /// The name or id of the agent that every case is to use.
    pub agent: Option<String>,
    pub registry: Arc<WorkspaceRegistry>,
    url: String,
    config: RunConfig,
    jobs: usize,
    /// A client holds one until its first request, since starting is what takes the processor.
    starting: Semaphore,
    signals: Signals,
}

impl<'a> Launcher<'a> {
    /// `url` is that of the registry's server. With no `jobs`, it takes as many as the machine can start.
    pub fn new(
        command: &'a [OsString],
        registry: Arc<WorkspaceRegistry>,
        url: String,
        mut config: RunConfig,
        jobs: Option<usize>,
        signals: Signals,
    ) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let starting = jobs.unwrap_or(cores);
        // Clients that compete for the processor are not to blame for starting slowly.
        config.time_to_start *= starting.div_ceil(cores) as u32;
        let jobs = jobs.unwrap_or((AUTOMATIC_JOBS_PER_CORE * cores).min(MOST_AUTOMATIC_JOBS));
        Self { command, agent: None, registry, url, config, jobs, starting: Semaphore::new(starting), signals }
    }

    /// Gives each case the agent of `--agent`. Refuses one that names what the fixtures lack, before any has run.
    pub async fn prepare(&self, cases: &mut [Case]) -> Result<(), String> {
        cases.iter_mut().for_each(|case| case.choose_agent(self.agent.as_deref()));
        let handle = self.registry.caller(b"agents-mock-check").map_err(|error| error.cause())?.workspace;
        let cases = cases.to_vec();
        let checking = handle
            .executor
            .run(move |workspace| cases.iter().try_for_each(|case| find_resources(workspace, case).map(drop)));
        checking.await.map_err(|error| error.cause())
    }

    /// Gives each result as it comes, with the index of its job. After a signal, it starts no more.
    pub fn run_all(&self, jobs: impl Iterator<Item = Job>) -> impl Stream<Item = Result<(usize, RunResult), String>> {
        let runs = stream::iter(jobs.enumerate()).map(async |(index, job)| {
            let permit = self.starting.acquire().await.ok().filter(|_| self.interrupted_by().is_none())?;
            Some(self.run(job, permit).await.map(|result| (index, result)))
        });
        runs.buffer_unordered(self.jobs).filter_map(std::future::ready)
    }

    /// `None` unless the runs are to be saved.
    pub fn page(&self) -> Option<&Snapshots> {
        self.config.page.as_deref()
    }

    /// The signal that has stopped it early.
    pub fn interrupted_by(&self) -> Option<i32> {
        self.signals.first()
    }

    async fn run(&self, job: Job, permit: SemaphorePermit<'_>) -> Result<RunResult, String> {
        // A client that remembers ids between runs must not meet them again.
        let seed = BuildHasherDefault::<DefaultHasher>::default().hash_one(&job.label);
        let key = format!("agents-mock-case-{seed:016x}");
        let handle = self.registry.caller(key.as_bytes()).map_err(|error| error.cause())?.workspace;
        let (registry, config, executor) = (self.registry.clone(), self.config.clone(), handle.executor.clone());
        let arranging = executor.run(move |workspace| {
            workspace.resources.reseed(seed);
            arrange(&registry, handle, workspace, job.case, &config)
        });
        let run = arranging.await.map_err(|error| error.cause())?;
        let mut command = self.command_for(&run, &key).await?;
        let mut running = pin!(self.supervise(&mut command, &run, job.idle_timeout));
        let result = tokio::select! {
            result = &mut running => result,
            () = run.started() => {
                drop(permit);
                running.await
            }
        };
        self.registry.reset(key.as_bytes()).await;
        result
    }

    async fn command_for(&self, run: &CaseRun, key: &str) -> Result<Command, String> {
        let mut command = child::command(self.command, &self.url, key);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for (name, value) in run.info.variables() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if run.case.group == Some(Group::Webhooks) {
            let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
            let address = free.map_err(|error| format!("cannot find a port for webhooks: {error}"))?;
            let params = EndpointParams::for_all_types(format!("http://{address}/"));
            let endpoint = run
                .workspace
                .executor
                .run(|workspace| workspace.webhooks.add_endpoint(params, &workspace.shared.ids))
                .await;
            command.env("AGENTS_MOCK_WEBHOOK_PORT", address.port().to_string());
            command.env("ANTHROPIC_WEBHOOK_SIGNING_KEY", endpoint.map_err(|error| error.cause())?.secret);
        }
        Ok(command)
    }

    async fn supervise(
        &self,
        command: &mut Command,
        run: &CaseRun,
        idle_timeout: Option<Duration>,
    ) -> Result<RunResult, String> {
        let mut process = Process::spawn(command, &self.signals)?;
        if run.case.group == Some(Group::Restart) {
            let exit = tokio::select! {
                biased;
                () = run.wait_until(|client| client.facts.has_met_a_fault) => None,
                exit = process.wait(run, idle_timeout) => Some(exit),
            };
            if let Some(exit) = exit {
                return Ok(process.judge(run, exit).await);
            }
            process.child.kill().await;
            command.envs(run.prepare_restart().await.map(|session| ("AGENTS_MOCK_SESSION_ID", session.to_string())));
            process = Process::spawn(command, &self.signals)?;
        }
        let exit = process.wait(run, idle_timeout).await;
        Ok(process.judge(run, exit).await)
    }
}

struct Process {
    child: Child,
    capture: Capture,
    signals: Signals,
}

impl Process {
    fn spawn(command: &mut Command, signals: &Signals) -> Result<Self, String> {
        let mut child = Child::spawn(command)?;
        Ok(Self { capture: Capture::start(&mut child.process), child, signals: signals.clone() })
    }

    async fn wait(&mut self, run: &CaseRun, idle_timeout: Option<Duration>) -> ClientExit {
        tokio::select! {
            biased;
            exit = self.child.wait(&mut self.signals) => match exit {
                Exit { interrupted_by: Some(signal), .. } => ClientExit::Interrupted(signal),
                Exit { code, .. } => ClientExit::Code(code),
            },
            exit = run.out_of_time(idle_timeout) => exit,
        }
    }

    async fn judge(mut self, run: &CaseRun, exit: ClientExit) -> RunResult {
        let result = run.judge(exit, &[]).await;
        let snapshot = run.snapshot(&result).await;
        self.child.kill().await;
        let result = RunResult { output: self.capture.finish().await, ..result };
        run.add_to_the_page(snapshot, &result);
        result
    }
}
