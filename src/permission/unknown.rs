//! Tools that an agent does not have at all, as opposed to those that it has disabled.

use super::level::ToolKey;
use super::resolve::ToolName;
use crate::api::agent::tools::Tool;
use crate::api::agent::{AgentConfig, Builtin};
use crate::wire::text::{clip, nearest};

/// What the agent lacks, with the nearest name that it has. An MCP server may have a tool of any name.
pub fn why_unknown(agent: &AgentConfig, tool: ToolName) -> Option<String> {
    if let Some(server) = tool.server {
        let servers: Vec<&str> = agent.mcp_servers.iter().map(|server| server.name()).collect();
        return lacks(agent, "MCP server", server, &servers);
    }
    let builtin = Builtin::ALL.into_iter().filter(|tool| agent.setting_of(*tool).is_some()).map(Builtin::name);
    let mut tools: Vec<&str> = builtin.collect();
    for tool in &agent.tools {
        if let Tool::Custom { name, .. } = tool {
            tools.push(name);
        }
    }
    if Builtin::named(tool.name).is_some() && !tools.contains(&tool.name) {
        return Some(format!("The agent {:?} has no agent toolset, and so no tool {:?}.", agent.name, tool.name));
    }
    lacks(agent, "tool", tool.name, &tools)
}

/// A built-in tool is spelt right even if the agent has no toolset.
pub fn why_misspelt(agent: &AgentConfig, tool: ToolName) -> Option<String> {
    if tool.server.is_some() {
        return why_unknown(agent, tool);
    }
    let mut known: Vec<String> = ToolKey::all_of(agent).iter().map(ToolKey::to_string).collect();
    known.extend(Builtin::ALL.map(|tool| tool.name().into()));
    lacks(agent, "tool", tool.name, &known.iter().map(String::as_str).collect::<Vec<_>>())
}

/// For an MCP tool with no entry, an entry whose name is a slip away.
pub fn near_mcp_entry(agent: &AgentConfig, ToolName { server, name }: ToolName) -> Option<String> {
    let (server, tools) = (server?, ToolKey::all_of(agent));
    if tools.contains(&ToolKey::Mcp { server, name }) {
        return None;
    }
    tools.into_iter().find(|tool| tool.is_near(server, name)).map(|tool| tool.to_string())
}

fn lacks(agent: &AgentConfig, noun: &str, name: &str, known: &[&str]) -> Option<String> {
    if known.contains(&name) {
        return None;
    }
    let offer = nearest(name, known).map(|nearest| format!(" The nearest is {nearest:?}.")).unwrap_or_default();
    Some(format!("The agent {:?} has no {noun} {:?}.{offer}", agent.name, clip(name, 200)))
}
