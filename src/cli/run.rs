//! `run`: a command against a fresh server, then the report.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use clap::builder::FalseyValueParser;

use super::child::{self, Child};
use super::log;
use super::output::{CommandResult, Failure, exit_code, print_note, say_in_colour, write_file};
use super::serve::{ServeArgs, allow_many_connections};
use super::signals::{Purpose, Signals};
use crate::contract::{Finding, FindingRule, Palette, Report, Standard, unused_expectations};
use crate::http::saved_page;
use crate::runtime::ServerConfig;
use crate::runtime::inspection::snapshots::Snapshots;

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    serve: ServeArgs,
    #[command(flatten)]
    reporting: Reporting,
    /// Runs with ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY set
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

#[derive(Args)]
pub struct Reporting {
    /// Also writes the result as JUnit XML
    #[arg(long, value_name = "FILE", env = "AGENTS_MOCK_JUNIT")]
    junit: Option<PathBuf>,
    /// Also saves the inspector's view, as one file that opens with no server
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Waives a rule of the report (repeatable)
    #[arg(long, value_name = "RULE", env = "AGENTS_MOCK_ALLOW", value_delimiter = ',', value_parser = parse_rule)]
    allow: Vec<FindingRule>,
    /// Warnings fail too
    #[arg(long, env = "AGENTS_MOCK_STRICT", value_parser = FalseyValueParser::new())]
    strict: bool,
}

fn parse_rule(name: &str) -> Result<FindingRule, String> {
    FindingRule::parse(name).map_err(|error| error.cause())
}

impl Reporting {
    pub fn standard(&self) -> Standard {
        Standard { allowed: self.allow.clone(), is_strict: self.strict }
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
    let page_standard = args.reporting.saves_html().then(|| args.reporting.standard());
    let bound = args.serve.bind(0, ServerConfig { keeps_findings: true, page_standard, ..args.serve.config()? })?;
    let url = bound.url();
    let mock = bound.serve_in_background();

    let mut child = Child::spawn(&mut child::command(&args.command, &url, "agents-mock-run"))?;
    // Only now, so that the command keeps the limit that it would have without the mock.
    allow_many_connections();
    let exit = child.wait_in_foreground(&mut signals).await;
    drop(child);

    let mut findings = mock.findings_if_stopped();
    if !mock.has_had_a_request() {
        let finding = Finding::new(FindingRule::NoRequests, "No request of the command reached the mock's API.");
        findings.add(finding.with_fix("Have the client read ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY."));
    }
    for finding in unused_expectations(&mock.shared.fixtures.latest()) {
        findings.add(finding);
    }
    let report = Report::new(findings, args.reporting.standard());
    log::flush();
    say_in_colour(&report.text(Palette::TERMINAL));
    args.reporting.write_junit(|| report.junit())?;
    let conclusion = format!("The command exited with {}.\n\n{}", exit.code, report.text(Palette::PLAIN));
    args.reporting.write_html(mock.finish_page(), conclusion)?;
    Ok(if exit.code == 0 { exit_code(report.ok) } else { ExitCode::from(exit.code) })
}
