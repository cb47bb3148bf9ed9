//! `explore`: runs a client again with each fault at each point.

use std::ffi::OsString;
use std::path::PathBuf;
use std::pin::pin;

use clap::Args;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use futures_util::TryStreamExt;

use super::client::{ClientArgs, exit_code_of};
use super::output::{CommandResult, Failure, print_note, say_in_colour, write_file};
use super::progress::Progress;
use crate::findings::{ClientExit, JunitCase, Palette, TestResult, junit};
use crate::harness::explore::{
    Batch, Explorer, FailureReport, Options, PlannedRun, StartingCases, Summary, injection_names,
};
use crate::harness::{DEFAULT_TIMEOUT, Job, Launcher, cases, starting_cases};
use crate::wire::limits::{EXPLORED_DEPTH, EXPLORED_RUNS};

#[derive(Args)]
pub struct ExploreArgs {
    /// The most faults in one run. Each further one goes where the one before has led
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_DEPTH)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(..=EXPLORED_DEPTH as u64))]
    depth: usize,
    /// The most runs with faults
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_RUNS)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=EXPLORED_RUNS as u64))]
    runs: usize,
    /// Picks the runs, if there are more than --runs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Leaves out a fault or a race setting (repeatable)
    #[arg(long, value_name = "FAULT", value_delimiter = ',', value_parser = PossibleValuesParser::new(injection_names()))]
    skip: Vec<String>,
    /// Where each failure is saved as a case file
    #[arg(long, value_name = "DIR", default_value = "agents-mock-failures")]
    out: PathBuf,
    #[command(flatten)]
    client: ClientArgs,
    /// As for `contract`. Without --case it plays the fixtures' scenarios, or else a built-in case that fits the agent
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub async fn run(args: ExploreArgs) -> CommandResult {
    let launcher = args.client.launcher(&args.command, args.client.jobs)?;
    let mut start = start(&args, &launcher)?;
    launcher.prepare(start.cases_mut()).await?;
    let options = Options { depth: args.depth, runs: args.runs, seed: args.seed, skip: args.skip.clone() };
    let mut explorer = Explorer::new(start, options).map_err(|error| error.cause())?;
    while launcher.interrupted_by().is_none()
        && let Some(batch) = explorer.next_batch(usize::MAX)
    {
        run_batch(&batch, &launcher, &mut explorer, &args).await?;
    }
    let summary = explorer.summary();
    say_in_colour(&summary.text(|report| replay_command(&args, report), Palette::TERMINAL));
    if launcher.interrupted_by().is_some() {
        print_note("interrupted", "the exploration is not complete");
    }
    save(&summary, &args)?;
    args.client.reporting.write_junit(|| as_junit(&summary, launcher.interrupted_by().is_some(), &args))?;
    let conclusion = summary.text(|report| replay_command(&args, report), Palette::PLAIN);
    args.client.reporting.write_html(launcher.page(), conclusion)?;
    Ok(exit_code_of(&launcher, summary.is_ok()))
}

fn start(args: &ExploreArgs, launcher: &Launcher) -> Result<StartingCases, Failure> {
    let named = match args.client.cases.as_slice() {
        [] => Vec::new(),
        names => cases::select(names, &[]).map_err(|error| error.to_string())?,
    };
    let has_scenarios = !launcher.registry.shared.fixtures.latest().scenarios.is_empty();
    starting_cases(named, has_scenarios).map_err(|error| error.cause())
}

async fn run_batch(
    batch: &Batch,
    launcher: &Launcher<'_>,
    explorer: &mut Explorer,
    args: &ExploreArgs,
) -> Result<(), Failure> {
    let job = |run: &PlannedRun| Job { case: run.case(), label: run.label(), idle_timeout: run.idle_timeout };
    let mut progress = Progress::begin(batch.stage, batch.runs.len(), args.client.timeout);
    let mut running = pin!(launcher.run_all(batch.runs.iter().map(job)));
    while let Some((index, result)) = running.try_next().await? {
        if !matches!(result.exit, ClientExit::Interrupted(_)) {
            explorer.record(&batch.runs[index], result);
        }
        progress.note_run();
    }
    Ok(())
}

fn save(summary: &Summary, args: &ExploreArgs) -> Result<(), Failure> {
    summary.failures().try_for_each(|report| write_file(&args.out.join(report.file_name()), &report.yaml()))
}

fn replay_command(args: &ExploreArgs, report: &FailureReport) -> String {
    let ClientArgs { agent, fixtures, timeout, reporting, .. } = &args.client;
    let mut words: Vec<String> = ["agents-mock", "contract", "--case"].map(String::from).into();
    words.push(args.out.join(report.file_name()).display().to_string());
    words.extend(fixtures.iter().flat_map(|folder| ["--fixtures".into(), folder.display().to_string()]));
    words.extend(agent.iter().flat_map(|agent| ["--agent".into(), agent.clone()]));
    if *timeout != DEFAULT_TIMEOUT {
        words.extend(["--timeout".into(), timeout.as_secs_f64().to_string()]);
    }
    let policy = reporting.policy();
    words.extend(policy.allowed.iter().flat_map(|rule| ["--allow".into(), rule.name().into()]));
    words.extend(policy.is_strict.then(|| "--strict".into()));
    words.push("--".into());
    words.extend(args.command.iter().map(|word| word.to_string_lossy().into_owned()));
    shlex::try_join(words.iter().map(String::as_str)).expect("only a NUL cannot be quoted, and no argument holds one")
}

/// One test case for each cause, one for what was not tested, and one for the whole.
fn as_junit(summary: &Summary, is_interrupted: bool, args: &ExploreArgs) -> String {
    let of_report = |report: &FailureReport| JunitCase {
        name: report.name.clone(),
        result: report.result,
        message: report.symptom.clone(),
        output: report.text(report.is_failure().then(|| replay_command(args, report)).as_deref(), Palette::PLAIN),
    };
    let gaps = summary.gaps().first().map(|first| JunitCase {
        name: "not tested".into(),
        result: TestResult::NotTested,
        message: first.clone(),
        output: summary.gaps().join("\n"),
    });
    let whole = JunitCase {
        name: "exploration".into(),
        result: if is_interrupted || summary.totals.has_tested_nothing() {
            TestResult::Failed
        } else {
            TestResult::Passed
        },
        message: if is_interrupted { "interrupted" } else { "nothing was tested" }.into(),
        output: summary.conclusion(),
    };
    junit("agents-mock explore", summary.reports.iter().map(of_report).chain(gaps).chain([whole]))
}
