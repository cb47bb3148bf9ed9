//! The flags of the commands that start a client under cases.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::output::{CommandResult, Failure, exit_code, print_note};
use super::run::Reporting;
use super::serve::{Bound, parse_seconds};
use super::service::ServiceArgs;
use crate::harness::process::{Purpose, Signals};
use crate::harness::{ClientSetup, DEFAULT_TIMEOUT, Launcher, RunConfig, cases};
use crate::http::PATTERNS;
use crate::inspector::snapshots::Snapshots;
use crate::project::{Fixtures, load_agent_file, load_folders};
use crate::wire::limits::JOBS;
use crate::wire::text::nearest;
use crate::workspace::{Outbound, ServerConfig};

#[derive(Args)]
pub struct ClientArgs {
    /// Uses this built-in case, case file or folder of case files instead of the default ones. You can repeat it
    #[arg(long = "case", value_name = "NAME|FILE", value_parser = parse_case)]
    pub cases: Vec<String>,
    /// Gives your client this agent, from --fixtures or from a file. The built-in `unattended` never asks
    #[arg(long, value_name = "NAME|FILE")]
    pub agent: Option<String>,
    /// Loads agents, other resources and scenarios from this folder. You can repeat it
    #[arg(long, value_name = "DIR", value_delimiter = ',')]
    pub fixtures: Vec<PathBuf>,
    /// Makes this many runs at once. The default is 128 for a service. For a command it is 1 in `contract`, and otherwise up to 16 per core
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=JOBS as u64))]
    pub jobs: Option<usize>,
    /// Gives your client this long for each run, from its first request
    #[arg(long, value_name = "SECS", env = "AGENTS_MOCK_TIMEOUT", value_parser = parse_seconds)]
    #[arg(default_value = DEFAULT_TIMEOUT.as_secs().to_string())]
    pub timeout: Duration,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub service: ServiceArgs,
}

fn parse_case(name: &str) -> Result<String, String> {
    if cases::is_known(name) {
        return Ok(name.into());
    }
    let nearest = nearest(name, cases::names()).unwrap_or_default();
    Err(format!("it is no file, and no built-in case; the nearest of those is {nearest}"))
}

impl ClientArgs {
    /// Starts a server for the runs that `test` makes. A service ends with them, whatever comes of them.
    pub async fn launch(
        &self,
        command: &[OsString],
        jobs: Option<usize>,
        test: impl AsyncFnOnce(&Launcher) -> CommandResult,
    ) -> CommandResult {
        let launcher = self.launcher(command, jobs).await?;
        let result = test(&launcher).await;
        let stopped = launcher.stop().await;
        result.and_then(|code| stopped.map(|()| code))
    }

    async fn launcher(&self, command: &[OsString], jobs: Option<usize>) -> Result<Launcher, Failure> {
        let signals = Signals::listen(Purpose::Forwarding)?;
        let (fixtures, agent) = self.load_fixtures()?;
        for warning in &fixtures.diagnostics {
            print_note("warning", warning);
        }
        let is_a_service = self.service.is_a_service();
        let server = ServerConfig {
            fixtures,
            // A service may have stored the ids of its last test.
            seed: (!is_a_service).then_some(0),
            outbound: Outbound { webhook: self.service.webhook()?, ..Outbound::default() },
            checks_other_keys: true,
            ..ServerConfig::default()
        };
        let bound = Bound::new(self.service.address()?, server)?;
        let (url, registry) = (bound.url(), bound.app.registry.clone());
        let config = RunConfig {
            policy: self.reporting.policy(),
            timeout: self.timeout,
            time_to_start: self.timeout,
            routes: &PATTERNS,
            page: self.reporting.saves_html().then(|| Arc::new(Snapshots::new(&registry.shared.meter))),
            is_a_service,
        };
        let (service, answer) = (self.service.setup(), self.service.answer.clone());
        let client = ClientSetup { command: command.to_vec(), service, answer, url, jobs };
        let mut launcher = Launcher::new(client, registry, config, signals).await?;
        bound.serve_in_background();
        launcher.agent = agent;
        Ok(launcher)
    }

    /// The command line that runs one case, a built-in one or a file, as this command has run it.
    pub fn replay_command(&self, case: &Path, command: &[OsString]) -> String {
        let ClientArgs { agent, fixtures, timeout, reporting, service, .. } = self;
        let mut words: Vec<String> = ["agents-mock", "contract", "--case"].map(String::from).into();
        words.push(case.display().to_string());
        words.extend(fixtures.iter().flat_map(|folder| ["--fixtures".into(), folder.display().to_string()]));
        words.extend(agent.iter().flat_map(|agent| ["--agent".into(), agent.clone()]));
        if *timeout != DEFAULT_TIMEOUT {
            words.extend(["--timeout".into(), timeout.as_secs_f64().to_string()]);
        }
        let policy = reporting.policy();
        words.extend(policy.allowed.iter().flat_map(|rule| ["--allow".into(), rule.name().into()]));
        words.extend(policy.is_strict.then(|| "--strict".into()));
        words.extend(service.words());
        words.push("--".into());
        words.extend(command.iter().map(|word| word.to_string_lossy().into_owned()));
        shlex::try_join(words.iter().map(String::as_str))
            .expect("only a NUL cannot be quoted, and no argument holds one")
    }

    /// With the name or the id of `--agent`.
    fn load_fixtures(&self) -> Result<(Fixtures, Option<String>), Failure> {
        if let Some(file) = self.agent.as_deref().map(Path::new).filter(|path| path.is_file()) {
            let fixtures = load_agent_file(file, &self.fixtures)?;
            let id = fixtures.named_agent()?.record.id;
            return Ok((fixtures, Some(id.to_string())));
        }
        let fixtures = load_folders(&self.fixtures)?;
        let Some(wanted) = &self.agent else { return Ok((fixtures, None)) };
        let agents = fixtures.agents.iter().chain(&cases::BUILT_IN.agents).map(|agent| &agent.record);
        let names = agents.clone().map(|agent| &agent.body.config.name);
        if names.clone().all(|name| name != wanted)
            && agents.clone().all(|agent| agent.id.as_str() != fixtures.current_text(wanted))
        {
            let nearest = nearest(wanted, names).map_or("", String::as_str);
            return Err(format!(
                "--agent {wanted:?} is no file, and no agent of the fixtures; the nearest name is {nearest:?}"
            ));
        }
        Ok((fixtures, Some(wanted.clone())))
    }
}

/// After a signal, it is what a shell would give.
pub fn exit_code_of(launcher: &Launcher, succeeded: bool) -> ExitCode {
    launcher.interrupted_by().map_or(exit_code(succeeded), |signal| ExitCode::from(128 + signal as u8))
}
