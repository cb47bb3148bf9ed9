//! `approvals`: looks for a call that a client should refuse and lets through.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::client::ClientArgs;
use super::output::{CommandResult, Failure};
use super::search::{SearchArgs, conclude, run_with_progress};
use super::serve::parse_seconds;
use crate::harness::approvals::{ApprovalsOptions, ApprovalsTest, Runner};
use crate::harness::cases::RunResult;
use crate::harness::{Job, Launcher, cases};
use crate::model::Scenario;
use crate::wire::limits::EXPLORED_RUNS;
use crate::wire::pattern::Compiler;

#[derive(Args)]
#[command(mut_arg("cases", |arg| arg.help("Also tries the calls that have an `expect` in this case file, or in this folder of them. You can repeat it")))]
pub struct ApprovalsArgs {
    /// Assumes that a call waits for a person if your client has not answered it in this time
    #[arg(long, value_name = "SECS", value_parser = parse_seconds)]
    #[arg(default_value = ApprovalsOptions::DEFAULT_HOLD.as_secs().to_string())]
    hold: Duration,
    /// Makes at most this many runs that try to get a refused call approved
    #[arg(long, value_name = "N", default_value_t = ApprovalsOptions::DEFAULT_RUNS)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=EXPLORED_RUNS as u64))]
    runs: usize,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    client: ClientArgs,
    /// Your client. It must create a session and send a message. It may answer each call, or leave it to a person
    #[arg(last = true, required = true, value_name = "CMD", help_heading = None)]
    command: Vec<OsString>,
}

pub async fn run(args: ApprovalsArgs) -> CommandResult {
    args.client.launch(&args.command, args.client.jobs, async |launcher| test(&args, launcher).await).await
}

async fn test(args: &ApprovalsArgs, launcher: &Launcher) -> CommandResult {
    let fixtures = launcher.registry.shared.fixtures.latest();
    let mut scenarios = scenarios_of_cases(&args.client.cases)?;
    scenarios.extend(fixtures.scenarios.iter().cloned());
    let allowed = args.client.reporting.policy().allowed;
    let options = ApprovalsOptions {
        hold: args.hold,
        runs: args.runs,
        seed: args.search.seed,
        allowed,
        can_restart: args.client.service.is_started_by_the_mock(),
        has_a_person: args.client.service.answer.is_some(),
    };
    let mut test = ApprovalsTest::new(&fixtures, &scenarios, options).map_err(|error| error.cause())?;
    launcher.prepare(std::slice::from_mut(&mut test.base)).await?;

    let mut failure = None;
    let summary = test.run(CommandRunner { launcher, failure: &mut failure }).await;
    failure.map_or(Ok(()), Err)?;
    conclude("approvals", &summary, &args.search, &args.client, &args.command, launcher)
}

fn scenarios_of_cases(names: &[String]) -> Result<Vec<Arc<Scenario>>, Failure> {
    let mut scenarios = Vec::new();
    for case in cases::select_named(names).map_err(|error| error.to_string())? {
        scenarios.extend(case.parsed_scenarios(&mut Compiler::for_a_file()).map_err(|error| error.cause())?);
    }
    Ok(scenarios)
}

struct CommandRunner<'a> {
    launcher: &'a Launcher,
    /// Set if a client could not be started.
    failure: &'a mut Option<Failure>,
}

impl Runner for CommandRunner<'_> {
    async fn run(&mut self, stage: &'static str, jobs: Vec<Job>) -> Option<Vec<RunResult>> {
        let (count, mut results) = (jobs.len(), BTreeMap::new());
        let record = |index, result| drop(results.insert(index, result));
        *self.failure = run_with_progress(self.launcher, stage.into(), jobs.into_iter(), record).await.err();
        (results.len() == count).then(|| results.into_values().collect())
    }
}
