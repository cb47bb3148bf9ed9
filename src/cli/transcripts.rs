//! `import` and `compare`: real sessions as fixtures, and as a check of the mock.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use serde_json::json;

use super::output::{CommandResult, Failure, exit_code, print_failure, print_note, say};
use crate::api::agent::SessionAgent;
use crate::transcript::{Comparison, Import, Transcript};
use crate::wire::text::one_line;
use crate::{project, transcript};

#[derive(Args)]
pub struct ImportArgs {
    /// A file with a session's events, as pages of a list, a JSON array, JSON Lines or a saved stream
    file: PathBuf,
    #[command(flatten)]
    agent: AgentArg,
    /// Writes the scenarios, the agent and an environment into this folder. It replaces no file
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Args)]
pub struct CompareArgs {
    /// A file with a session's events, as pages of a list, a JSON array, JSON Lines or a saved stream
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    agent: AgentArg,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct AgentArg {
    /// Takes the agent from this file instead of from the session
    #[arg(long, value_name = "FILE")]
    agent: Option<PathBuf>,
}

impl AgentArg {
    fn load(&self) -> Result<Option<SessionAgent>, Failure> {
        let Some(path) = &self.agent else { return Ok(None) };
        let fixtures = project::load_agent_file(path, &[])?;
        Ok(Some(fixtures.session_agent(&fixtures.named_agent()?.record)))
    }
}

pub fn import(args: &ImportArgs) -> CommandResult {
    let agent = args.agent.load()?;
    let import = Transcript::read(&args.file).and_then(|transcript| Import::of(transcript, agent.as_ref()));
    let import = import.map_err(|error| error.to_string())?;
    match &args.out {
        Some(folder) => write_folder(folder, &import)?,
        None => say(import.scenarios().strip_suffix('\n').unwrap_or_default()),
    }
    for note in &import.notes {
        print_note("note", one_line(note));
    }
    Ok(ExitCode::SUCCESS)
}

/// Writes nothing if it would replace a file.
fn write_folder(folder: &Path, import: &Import) -> Result<(), Failure> {
    let shown = |path: &Path| one_line(&path.to_string_lossy());
    let files: Vec<_> = import.files()?.into_iter().map(|(path, text)| (folder.join(path), text)).collect();
    if let Some((taken, _)) = files.iter().find(|(path, _)| path.exists()) {
        return Err(format!("{} exists already; remove it, or rename the transcript", shown(taken)));
    }
    for (path, text) in &files {
        let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, text));
        written.map_err(|error| format!("cannot write {}: {error}", shown(path)))?;
        say(format_args!("wrote {}", shown(path)));
    }
    say(format_args!("agent: {}\nenvironment: {}", import.agent_id(), import.environment_id()));
    Ok(())
}

pub fn compare(args: &CompareArgs) -> CommandResult {
    let agent = args.agent.load()?;
    let mut comparisons: Vec<Comparison> = Vec::new();
    let mut errors = Vec::new();
    for file in &args.files {
        match Transcript::read(file).and_then(|transcript| transcript::compare(&transcript, agent.as_ref())) {
            Ok(comparison) => comparisons.push(comparison),
            Err(error) => errors.push(error.to_string()),
        }
    }
    let is_ok = errors.is_empty() && comparisons.iter().all(|comparison| comparison.differences.is_empty());
    if args.json {
        say(format_args!("{:#}", json!({ "ok": is_ok, "transcripts": comparisons, "errors": errors })));
    } else {
        comparisons.iter().for_each(say);
    }
    print_failure(&errors.join("\n"));
    Ok(exit_code(is_ok))
}
