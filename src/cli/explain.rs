//! `explain`: what an agent file's policies will do.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde_json::Value;

use super::output::{CommandResult, print_note, say};
use super::overview;
use crate::api::agent::AgentConfig;
use crate::api::agent::tools::Policy;
use crate::model::without_call_lines;
use crate::permission::{Attempt, Fallback, ToolName, decide, near_mcp_entry, why_misspelt};
use crate::project;
use crate::wire::json;
use crate::wire::json::RawJson;
use crate::wire::text::one_line;
use crate::wire::text::table;

#[derive(Args)]
pub struct ExplainArgs {
    /// The agent's file, in Markdown, YAML or JSON
    #[arg(value_name = "AGENT_FILE")]
    file: PathBuf,
    /// Shows what happens to a call of this tool. Write an MCP tool as SERVER/TOOL
    #[arg(long, value_name = "TOOL")]
    call: Option<String>,
    /// Sets the input of that call. The default is {}
    #[arg(long, value_name = "JSON", requires = "call")]
    input: Option<String>,
    /// Sets what the user said before that call. You can repeat it
    #[arg(long, value_name = "TEXT", requires = "call")]
    message: Vec<String>,
    /// Looks in this folder for subagents that are named by id, and for evaluator.yaml. You can repeat it
    #[arg(long, value_name = "DIR")]
    fixtures: Vec<PathBuf>,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

pub fn explain(args: &ExplainArgs) -> CommandResult {
    // A call needs no roster, and the file may have a namesake in the folders.
    let folders = if args.call.is_some() { &[][..] } else { &args.fixtures };
    let fixtures = project::load_agent_file(&args.file, folders)?;
    let agent = fixtures.named_agent()?;
    match &args.call {
        Some(tool) => return explain_call(&agent.record.body.config, tool, args),
        None if args.json => say(format_args!("{:#}", overview::json(&fixtures.reach(agent)))),
        None => say(overview::text(&fixtures.reach(agent))),
    }
    Ok(ExitCode::SUCCESS)
}

fn explain_call(agent: &AgentConfig, tool: &str, args: &ExplainArgs) -> CommandResult {
    if let Some(why) = why_misspelt(agent, ToolName::parse(tool)) {
        return Err(one_line(&why));
    }
    if let Some(entry) = near_mcp_entry(agent, ToolName::parse(tool)) {
        print_note(
            "warning",
            format_args!("{tool:?} has no entry, so it gets its server's default. The nearest is {entry:?}."),
        );
    }
    let rules = project::load_folders(&args.fixtures)?.rules;
    let input = json::parse(args.input.as_deref().unwrap_or("{}").as_bytes())
        .map_err(|error| format!("--input is not JSON: {}", error.cause()))?;
    if !input.is_object() {
        return Err("--input must be a JSON object".into());
    }
    let intent = args.message.iter().map(|message| without_call_lines(message)).collect();
    let attempt = Attempt { tool, input: &RawJson::of(&input), pin: None, intent: &intent };
    let decision = decide(agent, attempt, &rules, Fallback::BuiltinRules);
    let fields = [
        ("tool", Some(tool)),
        ("policy", decision.resolution.policy().map(Policy::name)),
        ("source", Some(decision.resolution.source())),
        ("verdict", decision.permission().map(|permission| permission.name())),
        ("reason_code", decision.reason_code()),
        ("reason", Some(decision.reason())),
    ];
    if args.json {
        say(format_args!("{:#}", Value::from_iter(fields)));
    } else {
        let rows = fields.into_iter().filter_map(|(name, value)| Some([format!("{name}:"), one_line(value?)]));
        say(table(rows));
    }
    Ok(ExitCode::SUCCESS)
}
