//! Runs the user's client under cases, each in a workspace of its own. `contract`, `explore` and `approvals` share it.

use std::ffi::OsString;
use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};

use super::answer_command::AnswerCommand;
use super::arrange::find_resources;
use super::cases::{Case, RunResult};
use super::command::{ClientProgram, CommandClient};
use super::process::Signals;
use super::run::{Job, RunConfig};
use super::service::{ServiceClient, ServiceSetup};
use crate::inspector::snapshots::Snapshots;
use crate::workspace::WorkspaceRegistry;

/// How the user's client is started.
pub struct ClientSetup {
    /// The client itself or, with a service, the trigger that sets one task off.
    pub command: Vec<OsString>,
    pub service: Option<ServiceSetup>,
    /// The shell command that stands in for a person.
    pub answer: Option<String>,
    /// That of the mock.
    pub url: String,
    pub jobs: Option<usize>,
}

pub struct Launcher {
    /// The name or id of the agent that every case is to use.
    pub agent: Option<String>,
    pub registry: Arc<WorkspaceRegistry>,
    client: LaunchedClient,
    page: Option<Arc<Snapshots>>,
    signals: Signals,
}

enum LaunchedClient {
    Command(Box<CommandClient>),
    Service(Box<ServiceClient>),
}

impl Launcher {
    pub async fn new(
        ClientSetup { command, service, answer, url, jobs }: ClientSetup,
        registry: Arc<WorkspaceRegistry>,
        config: RunConfig,
        signals: Signals,
    ) -> Result<Self, String> {
        let page = config.page.clone();
        let program =
            ClientProgram { command, url, answer: AnswerCommand { script: answer }, signals: signals.clone() };
        let client = match service {
            Some(setup) => {
                let service = ServiceClient::new(setup, program, registry.clone(), config, jobs).await?;
                LaunchedClient::Service(Box::new(service))
            }
            None => LaunchedClient::Command(CommandClient::new(program, registry.clone(), config, jobs).into()),
        };
        Ok(Self { agent: None, registry, client, page, signals })
    }

    /// Gives each case the agent of `--agent`. Refuses one that cannot run, before any has. Then starts a service.
    pub async fn prepare(&self, cases: &mut [Case]) -> Result<(), String> {
        cases.iter_mut().for_each(|case| case.choose_agent(self.agent.as_deref()));
        let handle = self.registry.caller(b"agents-mock-check").map_err(|error| error.cause())?.workspace;
        let checked = cases.to_vec();
        let checking = handle
            .executor
            .run(move |workspace| checked.iter().try_for_each(|case| find_resources(workspace, case).map(drop)));
        checking.await.map_err(|error| error.cause())?;
        match &self.client {
            LaunchedClient::Command(_) => Ok(()),
            LaunchedClient::Service(service) => service.start_for(cases).await,
        }
    }

    /// Gives each result as it comes, with the index of its job. After a signal, it starts no more.
    pub fn run_all(&self, jobs: impl Iterator<Item = Job>) -> impl Stream<Item = Result<(usize, RunResult), String>> {
        let runs = stream::iter(jobs.enumerate()).map(async |(index, job)| {
            let result = match &self.client {
                LaunchedClient::Command(command) => command.run(job).await,
                LaunchedClient::Service(service) => service.run(job).await,
            };
            Some(result?.map(|result| (index, result)))
        });
        let at_once = match &self.client {
            LaunchedClient::Command(command) => command.jobs,
            LaunchedClient::Service(service) => service.jobs(),
        };
        runs.buffer_unordered(at_once).filter_map(std::future::ready)
    }

    /// Stops a service. The error is that it has died, and no run has failed for that.
    pub async fn stop(&self) -> Result<(), String> {
        match &self.client {
            LaunchedClient::Command(_) => Ok(()),
            LaunchedClient::Service(service) => service.stop().await,
        }
    }

    /// `None` unless the runs are to be saved.
    pub fn page(&self) -> Option<&Snapshots> {
        self.page.as_deref()
    }

    /// The signal that has stopped it early.
    pub fn interrupted_by(&self) -> Option<i32> {
        self.signals.first()
    }
}
