//! `contract`: runs a client once for each case.

use std::ffi::OsString;
use std::pin::pin;
use std::process::ExitCode;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use futures_util::TryStreamExt;
use serde_json::json;

use super::client::{ClientArgs, exit_code_of};
use super::output::{CommandResult, Failure, print_progress, say, say_in_colour, table};
use crate::findings::{JunitCase, Palette, junit, paint};
use crate::harness::cases::{Case, Group, RunResult};
use crate::harness::{Job, Launcher, cases};
use crate::wire::decode::decode;
use crate::wire::text::one_line;

#[derive(Args)]
pub struct ContractArgs {
    /// Adds a group of cases that asks more of the client (repeatable)
    #[arg(long, value_name = "GROUP", value_delimiter = ',', value_parser = group_parser())]
    with: Vec<Group>,
    /// Lists the cases that would run
    #[arg(long)]
    list: bool,
    /// Lists them as JSON
    #[arg(long, requires = "list")]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
    /// Must create a session, send any message, answer what it is asked, and exit 0 when the turn has ended
    #[arg(last = true, required_unless_present = "list", value_name = "CMD")]
    command: Vec<OsString>,
}

fn group_parser() -> impl TypedValueParser<Value = Group> {
    let values = Group::ALL.map(|group| PossibleValue::new(group.name()).help(group.demand()));
    PossibleValuesParser::new(values).try_map(|name| decode::<Group>(&name.into()))
}

pub async fn run(args: ContractArgs) -> CommandResult {
    let cases = cases::select(&args.client.cases, &args.with).map_err(|error| error.to_string())?;
    if args.list {
        list(&cases, args.json);
        return Ok(ExitCode::SUCCESS);
    }
    // One at a time unless asked, since a client may have a port or a file to itself.
    let launcher = args.client.launcher(&args.command, args.client.jobs.or(Some(1)))?;
    launcher.check(&cases).await?;
    let results = run_cases(&cases, &launcher).await?;
    print(&results);
    args.client.reporting.write_junit(|| junit("agents-mock contract", results.iter().map(as_junit)))?;
    args.client.reporting.write_html(launcher.page(), totals(&results))?;
    Ok(exit_code_of(&launcher, !results.iter().any(|(_, result)| !result.report.ok)))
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
async fn run_cases<'a>(cases: &'a [Case], launcher: &Launcher<'_>) -> Result<Vec<(&'a Case, RunResult)>, Failure> {
    let jobs = cases.iter().map(|case| Job { case: case.clone(), label: case.name.clone(), idle_timeout: None });
    let mut running = pin!(launcher.run_all(jobs));
    let mut results = Vec::new();
    while let Some((index, result)) = running.try_next().await? {
        let word = if !result.report.ok { "FAILED" } else { "ok" };
        print_progress(format_args!("[{}/{}] {} ... {word}", results.len() + 1, cases.len(), cases[index].name));
        results.push((index, result));
    }
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(index, result)| (&cases[index], result)).collect())
}

fn as_junit((case, result): &(&Case, RunResult)) -> JunitCase {
    let failure = (!result.report.ok).then(|| result.summary());
    JunitCase { name: case.name.clone(), failure, output: result.details(case, Palette::PLAIN) }
}

fn print(results: &[(&Case, RunResult)]) {
    let failed: Vec<_> = results.iter().filter(|(_, result)| !result.report.ok).collect();
    for (case, result) in &failed {
        let palette = Palette::TERMINAL;
        say_in_colour(&format!("\n--- {}: {}", paint(palette.error, &case.name), result.details(case, palette)));
    }
    let rows = results.iter().map(|(case, result)| {
        [case.name.clone(), if !result.report.ok { "FAIL" } else { "pass" }.into(), result.summary()]
    });
    let header = ["CASE", "RESULT", "NOTES"].map(String::from);
    say(format_args!("\n{}", table([header].into_iter().chain(rows))));
    say(format_args!("\n{}", totals(results)));
}

fn totals(results: &[(&Case, RunResult)]) -> String {
    let passed = results.iter().filter(|(_, result)| result.report.ok).count();
    format!("{passed} of {} cases passed", results.len())
}
