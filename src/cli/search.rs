//! What `explore` and `approvals` share: running many clients, and telling, saving and replaying what was found.

use std::ffi::OsString;
use std::path::PathBuf;
use std::pin::pin;

use clap::Args;
use futures_util::TryStreamExt;

use super::client::{ClientArgs, exit_code_of};
use super::output::{CommandResult, Failure, print_note, say_in_colour, write_file};
use super::progress::Progress;
use crate::findings::{ClientExit, JunitCase, Palette, TestResult, junit};
use crate::harness::cases::RunResult;
use crate::harness::{FailureReport, Job, Launcher, SearchSummary};

#[derive(Args)]
pub struct SearchArgs {
    /// Seeds the random choice of runs
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Saves each failure in this folder, as a case file that replays it
    #[arg(long, value_name = "DIR", default_value = "agents-mock-failures")]
    out: PathBuf,
}

/// `record` gets each result as it comes, with the index of its job. A run that a signal ended has none.
pub async fn run_with_progress(
    launcher: &Launcher,
    stage: String,
    jobs: impl ExactSizeIterator<Item = Job>,
    mut record: impl FnMut(usize, RunResult),
) -> Result<(), Failure> {
    let mut progress = Progress::begin(stage, jobs.len());
    let mut running = pin!(launcher.run_all(jobs));
    while let Some((index, result)) = running.try_next().await? {
        if !matches!(result.exit, ClientExit::Interrupted(_)) {
            record(index, result);
        }
        progress.note_run();
    }
    Ok(())
}

/// Prints the summary, and writes the files. `name` is that of the subcommand.
pub fn conclude(
    name: &str,
    summary: &SearchSummary,
    search: &SearchArgs,
    client: &ClientArgs,
    command: &[OsString],
    launcher: &Launcher,
) -> CommandResult {
    let file_of = |report: &FailureReport| search.out.join(report.file_name());
    let replay = |report: &FailureReport| client.replay_command(&file_of(report), command);
    let is_interrupted = launcher.interrupted_by().is_some();
    say_in_colour(&summary.text(replay, Palette::TERMINAL));
    if is_interrupted {
        print_note("interrupted", "the search is not complete");
    }
    summary.failures().try_for_each(|report| write_file(&file_of(report), &report.yaml()))?;
    client.reporting.write_junit(|| as_junit(name, summary, is_interrupted, replay))?;
    launcher.page().iter().for_each(|page| summary.add_failures_to_page(page, replay));
    client.reporting.write_html(launcher.page(), summary.text(replay, Palette::PLAIN))?;
    Ok(exit_code_of(launcher, summary.is_ok()))
}

/// One test case for each cause, one for what was not tested, and one for the whole.
fn as_junit(
    name: &str,
    summary: &SearchSummary,
    is_interrupted: bool,
    replay: impl Fn(&FailureReport) -> String,
) -> String {
    let of_report = |report: &FailureReport| JunitCase {
        name: report.name.clone(),
        result: report.result,
        message: report.symptom.clone(),
        output: report.text(report.is_failure().then(|| replay(report)).as_deref(), Palette::PLAIN),
    };
    let gaps = summary.gaps.first().map(|first| JunitCase {
        name: "not tested".into(),
        result: TestResult::NotTested,
        message: first.clone(),
        output: summary.gaps.join("\n"),
    });
    let problem = if is_interrupted { Some("interrupted") } else { summary.problem() };
    let whole = JunitCase {
        name: if name == "explore" { "exploration" } else { name }.into(),
        result: if problem.is_some() { TestResult::Failed } else { TestResult::Passed },
        message: problem.unwrap_or_default().into(),
        output: summary.policy_table.clone().unwrap_or_default() + &summary.conclusion(),
    };
    junit(&format!("agents-mock {name}"), summary.reports.iter().map(of_report).chain(gaps).chain([whole]))
}
