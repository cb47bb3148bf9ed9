//! `explore`: runs a client again with each fault at each point.

use std::ffi::OsString;
use std::path::PathBuf;
use std::pin::pin;

use clap::Args;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use futures_util::TryStreamExt;

use super::launcher::{ClientArgs, Job, Launcher};
use super::output::{CommandResult, Failure, print_note, say_in_colour};
use super::progress::Progress;
use crate::contract::cases::{self, Case, ClientExit};
use crate::contract::explore::{Batch, Explorer, Options, Run, Story, Summary, disturbance_names};
use crate::contract::{JunitCase, Palette, junit};
use crate::runtime::cases::arrange::default_case;
use crate::runtime::cases::run::DEFAULT_TIMEOUT;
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
    #[arg(long, value_name = "FAULT", value_delimiter = ',', value_parser = PossibleValuesParser::new(disturbance_names()))]
    skip: Vec<String>,
    /// Where each failure is saved as a case file
    #[arg(long, value_name = "DIR", default_value = "agents-mock-failures")]
    out: PathBuf,
    #[command(flatten)]
    client: ClientArgs,
    /// As for `contract`. Without --case it plays the fixtures' scenarios or, with none, successive_asks
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub async fn run(args: ExploreArgs) -> CommandResult {
    let launcher = Launcher::start(&args.client, &args.command, args.client.jobs)?;
    let bases = bases(&args, &launcher)?;
    launcher.check(&bases)?;
    let options = Options { depth: args.depth, runs: args.runs, seed: args.seed, skip: args.skip.clone() };
    let mut explorer = Explorer::new(bases, options).map_err(|error| error.cause())?;
    while !launcher.is_interrupted()
        && let Some(batch) = explorer.next_batch(usize::MAX)
    {
        run_batch(&batch, &launcher, &mut explorer, &args).await?;
    }
    let summary = explorer.summary();
    say_in_colour(&summary.text(|story| replay_command(&args, story), Palette::TERMINAL));
    if launcher.is_interrupted() {
        print_note("interrupted", "the exploration is not complete");
    }
    save(&summary, &args)?;
    args.client.reporting.write_junit(|| as_junit(&summary, launcher.is_interrupted(), &args))?;
    if let Some(page) = launcher.page() {
        page.excuse(&summary.excused_runs);
    }
    let conclusion = summary.text(|story| replay_command(&args, story), Palette::PLAIN);
    args.client.reporting.write_html(launcher.page(), conclusion)?;
    Ok(launcher.exit_code(summary.is_ok()))
}

fn bases(args: &ExploreArgs, launcher: &Launcher) -> Result<Vec<Case>, Failure> {
    if args.client.cases.is_empty() {
        let has_scenarios = !launcher.mock.shared.fixtures.latest().scenarios.is_empty();
        return Ok(vec![default_case(has_scenarios).map_err(|error| error.cause())?]);
    }
    cases::select(&args.client.cases, &[]).map_err(|error| error.to_string())
}

async fn run_batch(
    batch: &Batch,
    launcher: &Launcher<'_>,
    explorer: &mut Explorer,
    args: &ExploreArgs,
) -> Result<(), Failure> {
    let job = |run: &Run| Job { case: run.case(), label: run.label(), patience: run.patience };
    let mut progress = Progress::begin(batch.stage, batch.runs.len(), args.client.timeout);
    let mut running = pin!(launcher.run_all(batch.runs.iter().map(job)));
    while let Some((index, result)) = running.try_next().await? {
        if !matches!(result.evidence.exit, ClientExit::Interrupted(_)) {
            explorer.record(&batch.runs[index], result);
        }
        progress.note_run();
    }
    Ok(())
}

fn save(summary: &Summary, args: &ExploreArgs) -> Result<(), Failure> {
    for story in summary.failures() {
        let path = args.out.join(story.file_name());
        let written = std::fs::create_dir_all(&args.out).and_then(|()| std::fs::write(&path, story.yaml()));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(())
}

fn replay_command(args: &ExploreArgs, story: &Story) -> String {
    let ClientArgs { fixtures, timeout, reporting, .. } = &args.client;
    let mut words: Vec<String> = ["agents-mock", "contract", "--case"].map(String::from).into();
    words.push(args.out.join(story.file_name()).display().to_string());
    words.extend(fixtures.iter().flat_map(|folder| ["--fixtures".into(), folder.display().to_string()]));
    if *timeout != DEFAULT_TIMEOUT {
        words.extend(["--timeout".into(), timeout.as_secs_f64().to_string()]);
    }
    let standard = reporting.standard();
    words.extend(standard.allowed.iter().flat_map(|rule| ["--allow".into(), rule.name()]));
    words.extend(standard.is_strict.then(|| "--strict".into()));
    words.push("--".into());
    words.extend(args.command.iter().map(|word| word.to_string_lossy().into_owned()));
    // Only a NUL cannot be quoted, and no argument can hold one.
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

/// One test case for each cause, and one for the whole.
fn as_junit(summary: &Summary, is_interrupted: bool, args: &ExploreArgs) -> String {
    let of_story = |story: &Story| JunitCase {
        name: story.name.clone(),
        failure: story.is_failure.then(|| story.symptom.clone()),
        output: story.text(story.is_failure.then(|| replay_command(args, story)).as_deref(), Palette::PLAIN),
    };
    let failure = is_interrupted.then(|| "interrupted".into());
    let whole = JunitCase { name: "exploration".into(), failure, output: summary.totals() };
    junit("agents-mock explore", summary.stories.iter().map(of_story).chain([whole]))
}
