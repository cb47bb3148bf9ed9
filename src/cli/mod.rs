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
#[cfg(test)]
mod manual;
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
    /// Starts the mock server. This is the default command
    Serve(serve::ServeArgs),
    /// Runs your command against a fresh server, and reports what its clients did wrong
    Run(run::RunArgs),
    /// Looks for a tool call that your client approves and should refuse
    Approvals(approvals::ApprovalsArgs),
    /// Runs your client through the situations that make real clients hang
    Contract(contract::ContractArgs),
    /// Runs your client many times, and makes a different request or stream fail each time
    Explore(explore::ExploreArgs),
    /// Validates your agent files, and checks their permissions against expectations.yaml
    Check(check::CheckArgs),
    /// Fails if your agent files permit more than they do in a git revision or another folder
    Diff(diff::DiffArgs),
    /// Shows which tools an agent can use, or what happens to one call
    Explain(explain::ExplainArgs),
    /// Turns the events of a real session into scenarios that the mock can play
    Import(transcripts::ImportArgs),
    /// Replays a real session against the mock, and shows where the events differ
    Compare(transcripts::CompareArgs),
    /// Prints the JSON Schema of one of the mock's file formats
    Schema(schema::SchemaArgs),
    /// Exits with 0 if the server answers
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
