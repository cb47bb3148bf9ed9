//! A client that is a command: it is started for each run, with a key of that run's own.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::answer_command::AnswerCommand;
use super::arrange::arrange;
use super::cases::{Group, RunResult};
use super::process::{CapturedProcess, Signals, child, unused_address};
use super::run::{CaseInfo, CaseRun, Job, RunConfig};
use crate::findings::ClientExit;
use crate::workspace::{EndpointParams, WorkspaceRegistry};

/// Most runs of an exploration only wait, as on a stalled stream.
const AUTOMATIC_JOBS_PER_CORE: usize = 16;
const MOST_AUTOMATIC_JOBS: usize = 64;

/// The command after `--`, and what goes with it.
pub struct ClientProgram {
    pub command: Vec<OsString>,
    /// That of the mock.
    pub url: String,
    pub answer: AnswerCommand,
    pub signals: Signals,
}

impl ClientProgram {
    pub fn command_for(&self, case: &CaseInfo, key: &str) -> Command {
        let mut command = child::command(&self.command, &self.url, key);
        for (name, value) in case.variables() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

pub struct CommandClient {
    program: ClientProgram,
    registry: Arc<WorkspaceRegistry>,
    config: RunConfig,
    pub jobs: usize,
    /// A client holds one until its first request, since starting is what takes the processor.
    starting: Semaphore,
}

impl CommandClient {
    /// With no `jobs`, it takes as many as the machine can start.
    pub fn new(
        program: ClientProgram,
        registry: Arc<WorkspaceRegistry>,
        mut config: RunConfig,
        jobs: Option<usize>,
    ) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let starting = jobs.unwrap_or(cores);
        // Clients that compete for the processor are not to blame for starting slowly.
        config.time_to_start *= starting.div_ceil(cores) as u32;
        let jobs = jobs.unwrap_or((AUTOMATIC_JOBS_PER_CORE * cores).min(MOST_AUTOMATIC_JOBS));
        Self { program, registry, config, jobs, starting: Semaphore::new(starting) }
    }

    /// `None` after a signal.
    pub async fn run(&self, job: Job) -> Option<Result<RunResult, String>> {
        let permit = self.starting.acquire().await.ok().filter(|_| self.program.signals.first().is_none())?;
        Some(self.run_with(job, permit).await)
    }

    async fn run_with(&self, job: Job, permit: SemaphorePermit<'_>) -> Result<RunResult, String> {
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
        let mut running = pin!(self.supervise(&run, &key, job.idle_timeout));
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
        let mut command = self.program.command_for(&run.info, key);
        if run.case.group == Some(Group::Webhooks) {
            let address = unused_address().ok_or("cannot find a free port for webhooks")?;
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

    async fn supervise(&self, run: &CaseRun, key: &str, idle_timeout: Option<Duration>) -> Result<RunResult, String> {
        let mut process = CapturedProcess::spawn(self.command_for(run, key).await?, &self.program.signals)?;
        if run.case.group == Some(Group::Restart) {
            let exit = tokio::select! {
                biased;
                () = run.wait_until(|client| client.facts.has_met_a_fault) => None,
                exit = self.wait(&mut process, run, idle_timeout) => Some(exit),
            };
            if let Some(exit) = exit {
                return Ok(judge(process, run, exit).await);
            }
            process.child.kill().await;
            let mut command = self.command_for(run, key).await?;
            command.envs(run.prepare_restart().await.map(|session| ("AGENTS_MOCK_SESSION_ID", session.to_string())));
            process = CapturedProcess::spawn(command, &self.program.signals)?;
        }
        let exit = self.wait(&mut process, run, idle_timeout).await;
        Ok(judge(process, run, exit).await)
    }

    async fn wait(&self, process: &mut CapturedProcess, run: &CaseRun, idle_timeout: Option<Duration>) -> ClientExit {
        tokio::select! {
            biased;
            exit = process.wait() => exit,
            exit = run.out_of_time(idle_timeout) => exit,
            never = self.program.answer.answer_held_calls(run) => never,
        }
    }
}

async fn judge(process: CapturedProcess, run: &CaseRun, exit: ClientExit) -> RunResult {
    let result = run.judge(exit, &[]).await;
    let snapshot = run.snapshot(&result).await;
    let result = RunResult { output: process.end().await, ..result };
    run.add_to_the_page(snapshot, &result);
    result
}
