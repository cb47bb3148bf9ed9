//! `contract`: runs a client once for each case.

use std::ffi::OsString;
use std::path::Path;
use std::pin::pin;
use std::process::ExitCode;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use futures_util::TryStreamExt;
use serde_json::json;

use super::client::{ClientArgs, exit_code_of};
use super::output::{CommandResult, Failure, print_progress, say, say_in_colour};
use crate::findings::{AskedCall, JunitCase, Palette, TestResult, junit, paint};
use crate::harness::cases::{Case, Group, RunResult, Totals, group_by_cause};
use crate::harness::{Job, Launcher, cases};
use crate::inspector::snapshots::Snapshots;
use crate::inspector::summary::FailureDetails;
use crate::wire::decode::decode;
use crate::wire::text::{counted, one_line, table};

const ALLOWS_ALL: &str = "The client allowed every call that asked. These cases test only that it finishes. To test \
    what it lets through, run `agents-mock approvals` with the same command.";

#[derive(Args)]
pub struct ContractArgs {
    /// Adds a group of cases that need more from your client. You can repeat it
    #[arg(long, value_name = "GROUP", value_delimiter = ',', value_parser = group_parser())]
    with: Vec<Group>,
    /// Lists the cases, and runs none
    #[arg(long)]
    list: bool,
    /// Prints that list as JSON
    #[arg(long, requires = "list")]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
    /// Your client. It must create a session, send a message, answer each call, and exit with 0 when the turn ends.
    /// With --service, this command only starts one task
    #[arg(last = true, required_unless_present = "list", value_name = "CMD", help_heading = None)]
    command: Vec<OsString>,
}

fn group_parser() -> impl TypedValueParser<Value = Group> {
    let values = Group::ALL.map(|group| PossibleValue::new(group.name()).help(group.demand()));
    PossibleValuesParser::new(values).try_map(|name| decode::<Group>(&name.into()))
}

pub async fn run(args: ContractArgs) -> CommandResult {
    let mut cases = cases::select(&args.client.cases, &args.with).map_err(|error| error.to_string())?;
    if args.list {
        list(&cases, args.json);
        return Ok(ExitCode::SUCCESS);
    }
    // One at a time unless asked, since a command may have a port or a file to itself.
    let jobs = args.client.jobs.or((!args.client.service.is_a_service()).then_some(1));
    args.client.launch(&args.command, jobs, async |launcher| test(&args, &mut cases, launcher).await).await
}

async fn test(args: &ContractArgs, cases: &mut [Case], launcher: &Launcher) -> CommandResult {
    launcher.prepare(cases).await?;
    let results = run_cases(cases, launcher).await?;
    let totals: Totals = results.iter().map(|(_, result)| result.report.result).collect();
    let problem = match launcher.interrupted_by() {
        Some(_) => Some("The run was interrupted."),
        None => totals.has_tested_nothing().then_some("Nothing was tested, which is a failure."),
    };
    let conclusion = problem.map_or(totals.to_string(), |problem| format!("{totals}\n{problem}"));
    let conclusion = if has_allowed_every_ask(&results) { format!("{conclusion}\n{ALLOWS_ALL}") } else { conclusion };
    print(&results, &conclusion);
    let whole = problem.map(|problem| JunitCase {
        name: "contract".into(),
        result: TestResult::Failed,
        message: problem.into(),
        output: conclusion.clone(),
    });
    args.client.reporting.write_junit(|| junit("agents-mock contract", results.iter().map(as_junit).chain(whole)))?;
    launcher.page().iter().for_each(|page| add_replay_commands(page, args, &results));
    args.client.reporting.write_html(launcher.page(), conclusion)?;
    Ok(exit_code_of(launcher, totals.failed == 0 && problem.is_none()))
}

fn add_replay_commands(page: &Snapshots, args: &ContractArgs, results: &[(&Case, RunResult)]) {
    for (case, _) in results.iter().filter(|(_, result)| result.report.result == TestResult::Failed) {
        let name_or_file = case.file.as_deref().unwrap_or(Path::new(&case.name));
        let replay = Some(args.client.replay_command(name_or_file, &args.command));
        page.add_details(&case.name, FailureDetails { replay, calls: Vec::new() });
    }
}

fn has_allowed_every_ask(results: &[(&Case, RunResult)]) -> bool {
    let mut answered = results.iter().flat_map(|(_, result)| &result.asks.calls).filter(|call| call.answer.is_some());
    answered.clone().next().is_some() && answered.all(AskedCall::is_allowed)
}

fn list(cases: &[Case], as_json: bool) {
    if as_json {
        return say(json!(cases.iter().map(Case::listed).collect::<Vec<_>>()));
    }
    let row = |case: &Case| {
        let group = case.group.map(|group| format!("[{}] ", group.name())).unwrap_or_default();
        [case.name.clone(), json!(case.basis).as_str().unwrap_or("-").into(), group + &one_line(&case.about)]
    };
    say(table(cases.iter().map(row)));
}

/// In the order of the cases. It stops early at a signal.
async fn run_cases<'a>(cases: &'a [Case], launcher: &Launcher) -> Result<Vec<(&'a Case, RunResult)>, Failure> {
    let job = |case: &Case| Job { case: case.clone(), label: case.name.clone(), idle_timeout: None, goes_alone: false };
    let jobs = cases.iter().map(job);
    let mut running = pin!(launcher.run_all(jobs));
    let mut results = Vec::new();
    while let Some((index, result)) = running.try_next().await? {
        let word = word_for(result.report.result);
        print_progress(format_args!("[{}/{}] {} ... {word}", results.len() + 1, cases.len(), cases[index].name));
        results.push((index, result));
    }
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(index, result)| (&cases[index], result)).collect())
}

fn word_for(result: TestResult) -> &'static str {
    match result {
        TestResult::Passed => "pass",
        TestResult::NotTested => "not tested",
        TestResult::Failed => "FAIL",
    }
}

fn as_junit((case, result): &(&Case, RunResult)) -> JunitCase {
    let (message, output) = (result.summary(), result.details(case, Palette::PLAIN));
    JunitCase { name: case.name.clone(), result: result.report.result, message, output }
}

fn print(results: &[(&Case, RunResult)], conclusion: &str) {
    let palette = Palette::TERMINAL;
    for group in group_by_cause(results.iter().map(|(case, result)| (*case, result))) {
        let (case, result) = group[0];
        say_in_colour(&format!("\n--- {}: {}", paint(palette.error, &case.name), result.details(case, palette)));
        let others: Vec<&str> = group[1..].iter().map(|(case, _)| case.name.as_str()).collect();
        if !others.is_empty() {
            say(format_args!("\nThe same cause fails {}: {}", counted(others.len(), "more case"), others.join(", ")));
        }
    }
    let rows = results
        .iter()
        .map(|(case, result)| [case.name.clone(), word_for(result.report.result).into(), result.summary()]);
    let header = ["CASE", "RESULT", "NOTES"].map(String::from);
    say(format_args!("\n{}", table([header].into_iter().chain(rows))));
    say(format_args!("\n{conclusion}"));
}
