//! `explain`: what an agent file's policies will do.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde_json::{Value, json};

use super::output::{CommandResult, say, table};
use crate::api::agent::tools::Policy;
use crate::api::agent::{Agent, AgentConfig};
use crate::api::record::Record;
use crate::permission::{Attempt, Fallback, Overview, Resolution, ToolPolicy, decide};
use crate::project::{self, Fixtures};
use crate::scenario::without_call_lines;
use crate::wire::json::{self, RawJson};
use crate::wire::text::one_line;

#[derive(Args)]
pub struct ExplainArgs {
    /// An agent in Markdown, YAML or JSON
    #[arg(value_name = "AGENT_FILE")]
    file: PathBuf,
    /// Gives the verdict on a call to this tool; SERVER/TOOL for MCP
    #[arg(long, value_name = "TOOL")]
    call: Option<String>,
    /// The call's input [default: {}]
    #[arg(long, value_name = "JSON", requires = "call")]
    input: Option<String>,
    /// What the user has said (repeatable)
    #[arg(long, value_name = "TEXT", requires = "call")]
    message: Vec<String>,
    /// A fixtures folder whose evaluator.yaml applies to the call (repeatable)
    #[arg(long, value_name = "DIR", requires = "call")]
    fixtures: Vec<PathBuf>,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

pub fn explain(args: &ExplainArgs) -> CommandResult {
    let agent = project::load_agent_file(&args.file).map_err(|error| error.to_string())?;
    match &args.call {
        Some(tool) => explain_call(&agent.body.config, tool, args),
        None => explain_agent(&agent, args),
    }
}

fn explain_call(agent: &AgentConfig, tool: &str, args: &ExplainArgs) -> CommandResult {
    let Fixtures { rules, .. } = project::load_folders(&args.fixtures)?;
    let input = json::parse(args.input.as_deref().unwrap_or("{}").as_bytes())
        .map_err(|error| format!("--input is not JSON: {}", error.cause()))?;
    if !input.is_object() {
        return Err("--input must be a JSON object".into());
    }
    let intent: Vec<String> = args.message.iter().map(|message| without_call_lines(message)).collect();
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

fn explain_agent(agent: &Record<Agent>, args: &ExplainArgs) -> CommandResult {
    let name = &agent.body.config.name;
    let Overview { tools, notes } = Overview::of(&agent.body.config);
    if args.json {
        let tools: Vec<Value> = tools.iter().map(as_json).collect();
        say(format_args!("{:#}", json!({ "id": agent.id, "name": name, "tools": tools, "notes": notes })));
        return Ok(ExitCode::SUCCESS);
    }
    let header = ["TOOL", "POLICY", "FROM", "A CALL"].map(String::from);
    let rows = [header].into_iter().chain(tools.iter().map(as_row));
    say(format_args!("{} ({})\n\n{}", one_line(name), agent.id, table(rows)));
    for note in &notes {
        say(format_args!("\nnote: {}", one_line(note)));
    }
    Ok(ExitCode::SUCCESS)
}

fn as_json(ToolPolicy { tool, resolution }: &ToolPolicy) -> Value {
    json!({
        "tool": tool,
        "enabled": *resolution != Resolution::NotEnabled,
        "policy": resolution.policy().map(Policy::name),
        "source": resolution.source(),
    })
}

fn as_row(ToolPolicy { tool, resolution }: &ToolPolicy) -> [String; 4] {
    let a_call = match resolution {
        Resolution::NotEnabled => "is denied",
        Resolution::Ungoverned => "goes to the client",
        Resolution::Governed(Policy::AlwaysAllow, _) => "runs",
        Resolution::Governed(Policy::AlwaysAsk, _) => "pauses",
        Resolution::Governed(Policy::Auto, _) => "is judged",
    };
    [one_line(tool), resolution.policy().map_or("-", Policy::name).into(), resolution.source().into(), a_call.into()]
}
