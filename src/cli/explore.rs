//! `explore`: runs a client again with each fault at each point.

use std::ffi::OsString;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser};

use super::client::ClientArgs;
use super::output::{CommandResult, Failure};
use super::search::{SearchArgs, conclude, run_with_progress};
use crate::harness::explore::{Explorer, Options, PlannedRun, Stage, StartingCases, injection_names};
use crate::harness::{Launcher, cases, starting_cases};
use crate::wire::limits::{EXPLORED_DEPTH, EXPLORED_RUNS};

#[derive(Args)]
pub struct ExploreArgs {
    /// Injects up to this many faults in one run, at most 3
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_DEPTH)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(..=EXPLORED_DEPTH as u64))]
    depth: usize,
    /// Makes at most this many runs with faults
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_RUNS)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=EXPLORED_RUNS as u64))]
    runs: usize,
    /// Leaves out this fault or setting. You can repeat it
    #[arg(long, value_name = "FAULT", value_delimiter = ',', value_parser = PossibleValuesParser::new(injection_names()))]
    skip: Vec<String>,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    client: ClientArgs,
    /// Your client. It must create a session, send a message, answer each call, and exit with 0 when the turn ends
    #[arg(last = true, required = true, value_name = "CMD", help_heading = None)]
    command: Vec<OsString>,
}

pub async fn run(args: ExploreArgs) -> CommandResult {
    args.client.launch(&args.command, args.client.jobs, async |launcher| explore(&args, launcher).await).await
}

async fn explore(args: &ExploreArgs, launcher: &Launcher) -> CommandResult {
    let mut start = start(args, launcher)?;
    launcher.prepare(start.cases_mut()).await?;
    let options = Options { depth: args.depth, runs: args.runs, seed: args.search.seed, skip: args.skip.clone() };
    let mut explorer = Explorer::new(start, options).map_err(|error| error.cause())?;
    while launcher.interrupted_by().is_none()
        && let Some(batch) = explorer.next_batch(usize::MAX)
    {
        let (stage, jobs) = (describe(batch.stage, args.client.timeout), batch.runs.iter().map(PlannedRun::job));
        run_with_progress(launcher, stage, jobs, |index, result| explorer.record(&batch.runs[index], result)).await?;
    }
    conclude("explore", &explorer.summary(), &args.search, &args.client, &args.command, launcher)
}

fn start(args: &ExploreArgs, launcher: &Launcher) -> Result<StartingCases, Failure> {
    let named = cases::select_named(&args.client.cases).map_err(|error| error.to_string())?;
    let has_scenarios = !launcher.registry.shared.fixtures.latest().scenarios.is_empty();
    starting_cases(named, has_scenarios).map_err(|error| error.cause())
}

fn describe(stage: Stage, timeout: Duration) -> String {
    match stage {
        Stage::Baseline => "with no fault".into(),
        Stage::Depth(depth) => format!("depth {depth}"),
        Stage::Shrinking => "with fewer faults".into(),
        Stage::Replay => format!("replaying, for at most {} s", timeout.as_secs_f64()),
    }
}
