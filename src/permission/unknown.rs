//! Tools that an agent does not have at all, as opposed to those that it has disabled.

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

fn lacks(agent: &AgentConfig, noun: &str, name: &str, known: &[&str]) -> Option<String> {
    if known.contains(&name) {
        return None;
    }
    let offer = nearest(name, known).map(|nearest| format!(" The nearest is {nearest:?}.")).unwrap_or_default();
    Some(format!("The agent {:?} has no {noun} {:?}.{offer}", agent.name, clip(name, 200)))
}
