//! `explain`: what an agent file's policies will do.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Failure, Outcome, say, table};
use crate::api::agent::AgentConfig;
use crate::api::agent::Builtin;
use crate::api::agent::tools::{Origin, Policy, Tool};
use crate::engine::Decision;
use crate::permission::auto::{Question, Rule};
use crate::permission::{self, Resolution, ToolKind, ToolName};
use crate::project::{Fixtures, Source};
use crate::scenario::without_call_lines;
use crate::wire::json;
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

#[derive(Serialize)]
struct Row {
    tool: String,
    enabled: bool,
    policy: Option<&'static str>,
    source: &'static str,
    #[serde(skip)]
    resolution: Resolution,
}

impl Row {
    fn new(agent: &AgentConfig, tool: String) -> Self {
        let (_, resolution) = permission::resolve(agent, ToolName::parse(&tool));
        let (enabled, policy) = (resolution != Resolution::NotEnabled, resolution.policy().map(Policy::name));
        Self { tool, enabled, policy, source: resolution.source(), resolution }
    }

    fn cells(&self) -> [String; 4] {
        let effect = match self.resolution {
            Resolution::NotEnabled => "is denied",
            Resolution::Ungoverned => "goes to the client",
            Resolution::Governed(Policy::AlwaysAllow, _) => "runs",
            Resolution::Governed(Policy::AlwaysAsk, _) => "pauses",
            Resolution::Governed(Policy::Auto, _) => "is judged",
        };
        [one_line(&self.tool), self.policy.unwrap_or("-").into(), self.source.into(), effect.into()]
    }
}

pub fn explain(args: &ExplainArgs) -> Outcome {
    let mut fixtures = Fixtures { trusts_roster_ids: true, ..Fixtures::default() };
    let id =
        Source::read(&args.file).and_then(|source| fixtures.load_agent(&source)).map_err(|error| error.to_string())?;
    let agent = &fixtures.agents.last().ok_or("the file defines no agent")?.record.body.config;
    if let Some(tool) = &args.call {
        let verdict = judge(agent, tool, args, &Fixtures::from_folders(&args.fixtures)?.rules)?;
        let fields = ["tool", "policy", "source", "verdict", "reason_code", "reason"];
        let rows: Vec<_> = fields
            .into_iter()
            .filter_map(|field| Some([format!("{field}:"), one_line(verdict[field].as_str()?)]))
            .collect();
        say(if args.json { format!("{verdict:#}") } else { table(&rows) });
        return Ok(ExitCode::SUCCESS);
    }
    let rows: Vec<Row> = tool_names(agent).map(|tool| Row::new(agent, tool)).collect();
    let notes = notes(agent, &rows);
    if args.json {
        say(format_args!("{:#}", json!({ "id": id, "name": agent.name, "tools": rows, "notes": notes })));
    } else {
        let header = ["TOOL", "POLICY", "FROM", "A CALL"].map(String::from);
        let cells: Vec<_> = [header].into_iter().chain(rows.iter().map(Row::cells)).collect();
        say(format_args!("{} ({id})\n\n{}", one_line(&agent.name), table(&cells)));
        notes.iter().for_each(|note| say(format_args!("\nnote: {}", one_line(note))));
    }
    Ok(ExitCode::SUCCESS)
}

fn judge(agent: &AgentConfig, tool: &str, args: &ExplainArgs, rules: &[Rule]) -> Result<Value, Failure> {
    let input = json::parse(args.input.as_deref().unwrap_or("{}").as_bytes())
        .map_err(|error| format!("--input is not JSON: {}", error.cause()))?;
    input.as_object().ok_or("--input must be a JSON object")?;
    let (kind, resolution) = permission::resolve(agent, ToolName::parse(tool));
    let intent: Vec<String> = args.message.iter().map(|message| without_call_lines(message)).collect();
    let question = Question { tool, is_builtin: kind == ToolKind::Builtin, input: &input, intent: &intent };
    let judgement = (resolution.policy() == Some(Policy::Auto))
        .then(|| question.ask_rules(rules).unwrap_or_else(|| question.ask_builtin_rules()));
    let decision = Decision { kind, resolution, judgement };
    Ok(json!({
        "tool": tool,
        "policy": resolution.policy().map(Policy::name),
        "source": resolution.source(),
        "verdict": decision.permission(),
        "reason_code": decision.reason_code(),
        "reason": decision.reason(),
    }))
}

/// `SERVER/*` stands for the server's tools that have no entry of their own.
fn tool_names(agent: &AgentConfig) -> impl Iterator<Item = String> {
    agent.tools.iter().flat_map(|tool| match tool {
        Tool::AgentToolset { .. } => Builtin::ALL.map(|tool| tool.name().into()).to_vec(),
        Tool::McpToolset { configs, mcp_server_name, .. } => configs
            .iter()
            .map(|config| config.name.as_str())
            .chain(["*"])
            .map(|name| format!("{mcp_server_name}/{name}"))
            .collect(),
        Tool::Custom { name, .. } => vec![name.clone()],
    })
}

/// What is valid, but probably not meant.
fn notes(agent: &AgentConfig, rows: &[Row]) -> Vec<String> {
    let mut notes = Vec::new();
    if !rows.iter().any(|row| row.enabled) {
        notes.push("No tool is enabled, so every call is denied.".into());
    }
    for tool in &agent.tools {
        if let Tool::McpToolset { default_config, mcp_server_name: server, configs } = tool {
            if default_config.enabled && default_config.origin == Origin::ToolsetDefault {
                let which =
                    if configs.is_empty() { "every call" } else { "every call to a tool with no policy of its own" };
                notes.push(format!("The MCP toolset {server:?} sets no default policy, so it will pause on {which}. Set default_config.permission_policy to choose."));
            }
            let prefixed =
                configs.iter().filter(|config| config.name.starts_with("mcp__") || config.name.contains(['*', '/']));
            notes.extend(prefixed.map(|config| {
                format!(
                    "{:?} will probably match no tool: an entry takes the exact name that the server reports.",
                    config.name
                )
            }));
        }
        if let Tool::AgentToolset { configs, .. } | Tool::McpToolset { configs, .. } = tool {
            let idle =
                configs.iter().filter(|config| !config.setting.enabled && config.setting.origin == Origin::ToolConfig);
            notes.extend(idle.map(|config| {
                format!(
                    "{:?} has a policy but is not enabled, so its calls are denied. Add enabled: true.",
                    config.name
                )
            }));
        }
    }
    let policy_of = |name: &str| rows.iter().find(|row| row.tool == name).map(|row| row.resolution.policy());
    let is_guarded = |name: &&str| policy_of(name).is_some_and(|policy| policy != Some(Policy::AlwaysAllow));
    let guarded: Vec<&str> = ["edit", "write"].into_iter().filter(is_guarded).collect();
    if policy_of("bash") == Some(Some(Policy::AlwaysAllow)) && !guarded.is_empty() {
        notes.push(format!(
            "bash runs unasked and can change files, which undoes the limits on {}.",
            guarded.join(" and ")
        ));
    }
    notes
}
