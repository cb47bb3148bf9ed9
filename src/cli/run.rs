//! `run`: a command against a fresh server, then the report.

use std::convert::Infallible;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::log;
use super::output::{CommandResult, Failure, exit_code, print_note, say_in_colour, write_file};
use super::serve::{ServeArgs, allow_many_connections};
use crate::findings::{FailPolicy, FindingRule, JunitCase, Palette, TestResult, junit, parse_strict};
use crate::harness::CommandReport;
use crate::harness::process::child::Child;
use crate::harness::process::{Purpose, Signals, child};
use crate::inspector::html::saved_page;
use crate::inspector::snapshots::Snapshots;

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    serve: ServeArgs,
    #[command(flatten)]
    reporting: Reporting,
    /// The command to run. The mock sets ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY for it
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

#[derive(Args)]
pub struct Reporting {
    /// Also writes the result as JUnit XML
    #[arg(long, value_name = "FILE", env = "AGENTS_MOCK_JUNIT")]
    junit: Option<PathBuf>,
    /// Also saves the sessions as a web page that opens without a server
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Ignores the findings of this rule. You can repeat it
    #[arg(long, value_name = "RULE", env = "AGENTS_MOCK_ALLOW", value_delimiter = ',', value_parser = parse_rule)]
    allow: Vec<FindingRule>,
    /// Fails on warnings too
    #[arg(long, env = "AGENTS_MOCK_STRICT", value_parser = |text: &str| Ok::<_, Infallible>(parse_strict(text)))]
    strict: bool,
}

fn parse_rule(name: &str) -> Result<FindingRule, String> {
    FindingRule::parse(name).map_err(|error| error.cause())
}

impl Reporting {
    pub fn policy(&self) -> FailPolicy {
        FailPolicy { allowed: self.allow.clone(), is_strict: self.strict, ..FailPolicy::default() }
    }

    pub fn saves_html(&self) -> bool {
        self.html.is_some()
    }

    pub fn write_html(&self, snapshots: Option<&Snapshots>, conclusion: String) -> Result<(), Failure> {
        let Some((path, snapshots)) = self.html.as_ref().zip(snapshots) else { return Ok(()) };
        write_file(path, &saved_page(snapshots, conclusion))?;
        print_note("saved", path.display());
        Ok(())
    }

    pub fn write_junit(&self, xml: impl FnOnce() -> String) -> Result<(), Failure> {
        self.junit.as_ref().map_or(Ok(()), |path| write_file(path, &xml()))
    }
}

pub async fn run(args: RunArgs) -> CommandResult {
    let mut signals = Signals::listen(Purpose::Forwarding)?;
    let command_report = CommandReport::new(args.reporting.policy(), args.reporting.saves_html());
    let bound = args.serve.bind(0, command_report.attach(args.serve.config()?))?;
    let url = bound.url();
    let registry = bound.serve_in_background();

    let mut child = Child::spawn(child::command(&args.command, &url, "agents-mock-run"))?;
    // Only now, so that the command keeps the limit that it would have without the mock.
    allow_many_connections();
    let exit = child.wait_in_foreground(&mut signals).await;
    drop(child);

    let report = command_report.finish(&registry).await;
    log::flush();
    say_in_colour(&report.text(Palette::TERMINAL));
    let how_it_ended = format!("The command exited with {}.", exit.code);
    let of_command = JunitCase {
        name: "command".into(),
        result: if exit.code == 0 { TestResult::Passed } else { TestResult::Failed },
        message: how_it_ended.clone(),
        output: how_it_ended.clone(),
    };
    args.reporting.write_junit(|| junit("agents-mock", report.junit_cases().into_iter().chain([of_command])))?;
    let conclusion = format!("{how_it_ended}\n\n{}", report.text(Palette::PLAIN));
    args.reporting.write_html(command_report.page(&registry.shared.meter), conclusion)?;
    Ok(if exit.code == 0 { exit_code(report.ok) } else { ExitCode::from(exit.code) })
}
