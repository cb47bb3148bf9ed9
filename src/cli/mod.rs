//! Commands and flags.

mod approvals;
mod check;
mod client;
mod contract;
mod diagnostics;
mod diff;
mod explain;
mod explore;
mod fixtures;
mod git;
mod log;
mod output;
mod overview;
mod progress;
mod run;
mod schema;
mod search;
mod serve;
mod service;
mod transcripts;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::output::{CommandResult, print_failure};
use crate::harness::process::reaper;
use crate::workspace::heap;

/// Each thread has memory of its own, which the limit cannot count.
const WORKSPACES_AT_ONCE: usize = 64;

#[derive(Parser)]
#[command(version, about, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::ServeArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the API (the default)
    Serve(serve::ServeArgs),
    /// Run a command against a fresh server, and report what its clients got wrong
    Run(run::RunArgs),
    /// Search for a call that a client should refuse and lets through
    Approvals(approvals::ApprovalsArgs),
    /// Run a client once for each contract case
    Contract(contract::ContractArgs),
    /// Search for a client's bugs, with each fault at each of its requests and events
    Explore(explore::ExploreArgs),
    /// Validate a project, a file or a case, and hold the agents to expectations.yaml
    Check(check::CheckArgs),
    /// Compare what a project permits with a git revision or another folder, and fail if it is looser
    Diff(diff::DiffArgs),
    /// Show what an agent can reach, or the verdict on one call
    Explain(explain::ExplainArgs),
    /// Turn a real session's events into scenarios, or into a fixtures folder
    Import(transcripts::ImportArgs),
    /// Play a real session's client against the mock, and show where the events differ
    Compare(transcripts::CompareArgs),
    /// Print the JSON Schema of a kind of file
    Schema(schema::SchemaArgs),
    /// Exit 0 if the local server answers
    Health(serve::Address),
    #[command(name = reaper::COMMAND, hide = true)]
    Reaper,
}

pub fn main() -> ExitCode {
    let Cli { command, serve } = Cli::parse();
    let result = match command.unwrap_or(Command::Serve(serve)) {
        Command::Serve(args) => block_on(serve::serve(args)),
        Command::Run(args) => block_on(run::run(args)),
        Command::Approvals(args) => block_on(approvals::run(args)),
        Command::Contract(args) => block_on(contract::run(args)),
        Command::Explore(args) => block_on(explore::run(args)),
        Command::Check(args) => check::check(&args),
        Command::Diff(args) => Ok(diff::diff(&args)),
        Command::Explain(args) => explain::explain(&args),
        Command::Import(args) => transcripts::import(&args),
        Command::Compare(args) => transcripts::compare(&args),
        Command::Schema(args) => Ok(schema::schema(&args)),
        Command::Health(address) => serve::health(&address),
        Command::Reaper => Ok(reaper::run()),
    };
    match result {
        Ok(code) => code,
        Err(failure) => {
            print_failure(&failure);
            ExitCode::FAILURE
        }
    }
}

fn block_on(command: impl Future<Output = CommandResult>) -> CommandResult {
    // The clients under test share the machine. On two cores, a second worker costs more in wake-ups than it gains.
    let workers = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .max_blocking_threads(WORKSPACES_AT_ONCE)
        .on_thread_stop(heap::report)
        .enable_all()
        .build()
        .map_err(|error| format!("cannot start: {error}"))?;
    let result = runtime.block_on(command);
    // The process ends next. Stopping the runtime would pull the timers from under a workspace that is still at work.
    std::mem::forget(runtime);
    log::flush();
    result
}
