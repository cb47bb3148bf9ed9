//! `contract`: runs a client once for each built-in case, each in a workspace of its own.

use std::ffi::OsString;
use std::io::Write;
use std::net::Ipv4Addr;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use clap::Args;
use clap::builder::PossibleValuesParser;
use tokio::process::Command;
use tokio::time::timeout;

use super::capture::Capture;
use super::child::{self, Child, Exit};
use super::output::{CommandResult, Failure, exit_code, say, say_in_colour, table};
use super::run::Reporting;
use super::serve::Bound;
use super::signals::{Purpose, Signals};
use crate::contract::cases::{self, Case};
use crate::contract::{CaseVerdict, ClientExit, FindingRule, JunitCase, Palette, Report, junit, paint};
use crate::project::Fixtures;
use crate::runtime::{Mock, ServerConfig};

#[derive(Args)]
pub struct ContractArgs {
    /// Runs only this case (repeatable)
    #[arg(long = "case", value_name = "NAME", hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(cases::names()))]
    cases: Vec<String>,
    /// Lists the cases
    #[arg(long)]
    list: bool,
    /// The time that the client has for each case
    #[arg(long, value_name = "SECS", env = "AGENTS_MOCK_TIMEOUT", default_value = "15", value_parser = parse_seconds)]
    timeout: Duration,
    #[command(flatten)]
    reporting: Reporting,
    /// Must create a session, send any message, answer what it is asked, and exit 0 when the turn has ended
    #[arg(last = true, required_unless_present = "list", value_name = "CMD")]
    command: Vec<OsString>,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, above 0 and at most a day")
}

struct CaseResult {
    name: &'static str,
    exit: ClientExit,
    verdict: CaseVerdict,
    about: String,
    report: Report,
    /// The end of what the client printed.
    output: String,
}

impl CaseResult {
    fn details(&self, palette: Palette) -> String {
        format!("{}\n\n{}{}", self.about, self.report.text(palette), self.output)
    }
}

pub async fn run(args: ContractArgs) -> CommandResult {
    let cases = cases::load(&args.cases).map_err(|error| error.to_string())?;
    if args.list {
        let row = |case: &Case| [case.name.into(), format!("{:?}", case.basis).to_lowercase(), case.about.clone()];
        say(table(cases.iter().map(row)));
        return Ok(ExitCode::SUCCESS);
    }
    let results = run_cases(&cases, &args).await?;
    print(&results);
    args.reporting.write_junit(|| junit("agents-mock contract", results.iter().map(as_junit)))?;
    if let Some(ClientExit::Interrupted(signal)) = results.last().map(|result| result.exit) {
        return Ok(ExitCode::from(128 + signal as u8));
    }
    Ok(exit_code(results.iter().all(|result| result.verdict.failure().is_none())))
}

/// Stops early at a signal.
async fn run_cases(cases: &[Case], args: &ContractArgs) -> Result<Vec<CaseResult>, Failure> {
    let mut signals = Signals::listen(Purpose::Forwarding)?;
    let fixtures = cases::fixtures().map_err(|error| error.to_string())?;
    let config = ServerConfig { fixtures, seed: Some(0), ..ServerConfig::default() };
    let bound = Bound::new((Ipv4Addr::LOCALHOST, 0).into(), config)?;
    let url = bound.url();
    let mock = bound.serve_in_background();

    let mut results = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        write!(std::io::stderr(), "[{}/{}] {} ... ", index + 1, cases.len(), case.name).ok();
        let result = run_case(case, args, &mock, &url, &mut signals).await?;
        writeln!(std::io::stderr(), "{}", if result.verdict.failure().is_some() { "FAILED" } else { "ok" }).ok();
        let was_interrupted = matches!(result.exit, ClientExit::Interrupted(_));
        results.push(result);
        if was_interrupted {
            break;
        }
    }
    Ok(results)
}

async fn run_case(
    case: &Case,
    args: &ContractArgs,
    mock: &Mock,
    url: &str,
    signals: &mut Signals,
) -> Result<CaseResult, Failure> {
    let key = format!("agents-mock-contract-{}", case.name);
    let workspace = mock.caller(key.as_bytes()).map_err(|error| error.cause())?.workspace;
    workspace.arrange_case(case).map_err(|error| error.cause())?;

    let mut command = child::command(&args.command, url, &key);
    describe_case(&mut command, case, &mock.shared.fixtures);
    let mut child = Child::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let capture = Capture::start(&mut child.process);
    let exit = match timeout(args.timeout, child.wait(signals)).await {
        Ok(Exit { interrupted_by: Some(signal), .. }) => ClientExit::Interrupted(signal),
        Ok(Exit { code, .. }) => ClientExit::Code(code),
        Err(_) => ClientExit::TimedOut(args.timeout),
    };
    child.kill().await;
    let output = capture.finish().await;

    let mut standard = args.reporting.standard();
    // The case is ours: a client that polls is not to blame for a stream's fault that never fired.
    standard.allowed.extend([FindingRule::UnusedScenario, FindingRule::UnfiredFault]);
    let report = Report::new(workspace.findings_if_stopped(), standard);
    let verdict = CaseVerdict::of(exit, workspace.sessions.has_shown_an_ending(), &report);
    Ok(CaseResult { name: case.name, exit, verdict, about: case.about.clone(), report, output })
}

fn describe_case(command: &mut Command, case: &Case, fixtures: &Fixtures) {
    command.env("AGENTS_MOCK_CASE", case.name);
    if let Some(agent) = fixtures.agents.last() {
        command.env("AGENTS_MOCK_AGENT_ID", agent.record.id.as_str());
    }
    if let Some(environment) = fixtures.environments.last() {
        command.env("AGENTS_MOCK_ENVIRONMENT_ID", environment.record.id.as_str());
    }
}

fn as_junit(result: &CaseResult) -> JunitCase {
    let failure = result.verdict.failure().map(String::from);
    JunitCase { name: result.name.into(), failure, output: result.details(Palette::PLAIN) }
}

fn print(results: &[CaseResult]) {
    let failed: Vec<&CaseResult> = results.iter().filter(|result| result.verdict.failure().is_some()).collect();
    for result in &failed {
        let palette = Palette::TERMINAL;
        say_in_colour(&format!("\n--- {}: {}", paint(palette.error, result.name), result.details(palette)));
    }
    let rows = results.iter().map(|result| match &result.verdict {
        CaseVerdict::Failed { cause } => [result.name.into(), "FAIL".into(), cause.clone()],
        CaseVerdict::Passed { warnings } => [result.name.into(), "pass".into(), warnings.clone()],
    });
    let header = ["CASE", "RESULT", "NOTES"].map(String::from);
    say(format_args!("\n{}", table([header].into_iter().chain(rows))));
    say(format_args!("\n{} of {} cases passed", results.len() - failed.len(), results.len()));
}
