//! `contract`: runs a client once for each built-in case, each in a workspace of its own.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::Write;
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use clap::builder::PossibleValuesParser;
use parking_lot::Mutex;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;

use super::child::{self, Child};
use super::output::{CommandResult, Failure, exit_code, say, table};
use super::run::Reporting;
use super::serve::Bound;
use super::signals::{Purpose, Signals};
use crate::contract::cases::{AGENTS, CASES, Case};
use crate::contract::{Report, junit};
use crate::project::{FixtureKind, Fixtures, SourceFile};
use crate::runtime::{Config, Mock, Workspace};
use crate::scenario;
use crate::wire::decode::decode;
use crate::wire::error::ApiResult;
use crate::wire::text::{clip, one_line};

const OUTPUT_BYTES: usize = 16 * 1024;
const OUTPUT_LINES: usize = 15;
/// A process that left the client's group can hold its pipes open.
const OUTPUT_PATIENCE: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct ContractArgs {
    /// Runs only this case (repeatable)
    #[arg(long = "case", value_name = "NAME", hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(CASES.iter().map(|(name, _)| *name)))]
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
    /// Why the case failed, if it did.
    failure: Option<String>,
    warnings: String,
    details: String,
    interrupted_by: Option<i32>,
}

pub async fn run(args: ContractArgs) -> CommandResult {
    let cases = load_cases(&args.cases)?;
    if args.list {
        let rows: Vec<_> = cases
            .iter()
            .map(|case| [case.name.into(), format!("{:?}", case.basis).to_lowercase(), case.about.clone()])
            .collect();
        say(table(rows));
        return Ok(ExitCode::SUCCESS);
    }
    let mut signals = Signals::listen(Purpose::Forwarding)?;
    let bound = Bound::new(
        (Ipv4Addr::LOCALHOST, 0).into(),
        Config { fixtures: load_fixtures()?, seed: Some(0), ..Config::default() },
    )?;
    let url = bound.url();
    let mock = bound.serve_in_background();

    let mut results: Vec<CaseResult> = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        write!(std::io::stderr(), "[{}/{}] {} ... ", index + 1, cases.len(), case.name).ok();
        let result = run_case(case, &args, &mock, &url, &mut signals).await?;
        writeln!(std::io::stderr(), "{}", if result.failure.is_some() { "FAILED" } else { "ok" }).ok();
        results.push(result);
        if results[index].interrupted_by.is_some() {
            break;
        }
    }
    print(&results);
    args.reporting.write_junit(|| {
        junit(
            "agents-mock contract",
            results.iter().map(|result| crate::contract::JunitCase {
                name: result.name.into(),
                failure: result.failure.clone(),
                output: result.details.clone(),
            }),
        )
    })?;
    Ok(match results.last().and_then(|result| result.interrupted_by) {
        Some(signal) => ExitCode::from(128 + signal as u8),
        None => exit_code(results.iter().all(|result| result.failure.is_none())),
    })
}

fn load_cases(names: &[String]) -> Result<Vec<Case>, Failure> {
    let chosen = CASES.iter().filter(|(name, _)| names.is_empty() || names.iter().any(|wanted| wanted == name));
    let load = |&(name, text): &(&'static str, &str)| {
        let source = SourceFile::parse(Path::new(name), text).map_err(|error| error.to_string())?;
        decode(&source.value).map(|case| Case { name, ..case }).map_err(|error| source.locate(&error).to_string())
    };
    chosen.map(load).collect()
}

fn load_fixtures() -> Result<Fixtures, Failure> {
    let mut fixtures = Fixtures::default();
    let agents = AGENTS.iter().map(|(name, text)| (FixtureKind::Agent, *name, *text));
    for (kind, name, text) in agents.chain([(FixtureKind::Environment, "contract", "name: Contract")]) {
        SourceFile::parse(Path::new(name), text)
            .and_then(|source| crate::project::load_source(&mut fixtures, kind, &source))
            .map_err(|error| error.to_string())?;
    }
    Ok(fixtures)
}

fn arrange(case: &Case, mock: &Mock, key: &str) -> ApiResult<Arc<Workspace>> {
    let workspace = mock.caller(key.as_bytes())?.workspace;
    workspace.add_scenarios(&scenario::parse(&json!({ "name": case.name, "steps": case.steps }))?);
    workspace.faults.lock().add(&case.faults)?;
    workspace.change_settings(|_| Ok(case.settings.clone()))?;
    Ok(workspace)
}

async fn run_case(
    case: &Case,
    args: &ContractArgs,
    mock: &Mock,
    url: &str,
    signals: &mut Signals,
) -> Result<CaseResult, Failure> {
    let key = format!("agents-mock-contract-{}", case.name);
    let workspace = arrange(case, mock, &key).map_err(|error| error.cause())?;
    let Fixtures { agents, environments, .. } = &mock.shared.config.fixtures;
    let mut command = child::command(&args.command, url, &key);
    command.envs(agents.last().map(|agent| ("AGENTS_MOCK_AGENT_ID", agent.record.id.as_str())));
    command.envs(environments.last().map(|environment| ("AGENTS_MOCK_ENVIRONMENT_ID", environment.record.id.as_str())));
    command.env("AGENTS_MOCK_CASE", case.name).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());

    let mut child = Child::spawn(&mut command)?;
    let output = Arc::new(Mutex::new(VecDeque::new()));
    let readers = futures_util::future::join(
        capture(child.process.stdout.take(), output.clone()),
        capture(child.process.stderr.take(), output.clone()),
    );
    let readers = tokio::spawn(readers);
    let exit = timeout(args.timeout, child.wait(signals)).await.ok();
    child.kill().await;
    timeout(OUTPUT_PATIENCE, readers).await.ok();

    let report = Report::new(workspace.findings(), &args.reporting.allow);
    let symptom = match &exit {
        None => Some(format!("still running after {} s", args.timeout.as_secs_f64())),
        Some(exit) if exit.interrupted_by.is_some() => Some("interrupted".into()),
        Some(exit) if exit.code != 0 => Some(format!("exited with {}", exit.code)),
        Some(_) if !workspace.has_shown_an_ending() => Some("exited without being shown the end of a turn".into()),
        Some(_) => (!report.ok).then(|| "finished with an error finding".into()),
    };
    let mut rules: Vec<String> = report.findings.iter().map(|finding| finding.rule.name()).collect();
    rules.dedup();
    let failure =
        symptom.map(|symptom| if rules.is_empty() { symptom } else { format!("{}: {symptom}", rules.join(", ")) });
    let details = format!("{}\n\n{report}{}", case.about, last_lines(output.lock().make_contiguous()));
    Ok(CaseResult {
        name: case.name,
        failure,
        warnings: rules.join(", "),
        details,
        interrupted_by: exit.and_then(|exit| exit.interrupted_by),
    })
}

/// Keeps the end of what a pipe carries.
async fn capture(pipe: Option<impl AsyncRead + Unpin>, output: Arc<Mutex<VecDeque<u8>>>) {
    let (Some(mut pipe), mut buffer) = (pipe, [0; 4096]) else { return };
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        let mut output = output.lock();
        output.extend(&buffer[..count]);
        let excess = output.len().saturating_sub(OUTPUT_BYTES);
        output.drain(..excess);
    }
}

fn last_lines(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    let lines: Vec<String> = text.lines().map(|line| format!("  | {}\n", one_line(&clip(line, 300)))).collect();
    let shown = lines[lines.len().saturating_sub(OUTPUT_LINES)..].concat();
    if shown.is_empty() { shown } else { format!("\nThe end of the client's output:\n{shown}") }
}

fn print(results: &[CaseResult]) {
    let failed: Vec<&CaseResult> = results.iter().filter(|result| result.failure.is_some()).collect();
    for result in &failed {
        say(format_args!("\n--- {}: {}", result.name, result.details.trim_end()));
    }
    let rows = results.iter().map(|result| match &result.failure {
        Some(failure) => [result.name.into(), "FAIL".into(), failure.clone()],
        None => [result.name.into(), "pass".into(), result.warnings.clone()],
    });
    let header = ["CASE", "RESULT", "NOTES"].map(String::from);
    say(format_args!("\n{}", table([header].into_iter().chain(rows))));
    say(format_args!("\n{} of {} cases passed", results.len() - failed.len(), results.len()));
}
