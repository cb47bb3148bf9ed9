//! Every tool of an agent with its policy, and what is valid but probably not meant.

use super::level::ToolKey;
use super::resolve::{Resolution, ToolName, resolve};
use crate::api::agent::AgentConfig;
use crate::api::agent::tools::{Policy, PolicySource, Tool, ToolConfig, ToolSetting};

pub struct Overview {
    pub tools: Vec<ToolPolicy>,
    pub notes: Vec<String>,
}

pub struct ToolPolicy {
    /// `SERVER/*` stands for the server's tools that have no entry of their own.
    pub tool: String,
    pub resolution: Resolution,
}

impl Overview {
    pub fn of(agent: &AgentConfig) -> Self {
        let with_policy = |tool: String| ToolPolicy { resolution: resolve(agent, ToolName::parse(&tool)).1, tool };
        let tools: Vec<ToolPolicy> = ToolKey::all_of(agent).iter().map(ToolKey::to_string).map(with_policy).collect();
        let mut notes = Vec::new();
        if tools.iter().all(|tool| tool.resolution == Resolution::NotEnabled) {
            notes.push("No tool is enabled, so every call is denied.".into());
        }
        for tool in &agent.tools {
            if let Tool::McpToolset { default_config, mcp_server_name, configs } = tool {
                notes.extend(missing_mcp_default(mcp_server_name, default_config, configs));
                notes.extend(configs.iter().filter_map(unlikely_mcp_name));
            }
            if let Tool::AgentToolset { configs, .. } | Tool::McpToolset { configs, .. } = tool {
                notes.extend(configs.iter().filter_map(policy_of_disabled_tool));
            }
        }
        notes.extend(limits_undone_by_bash(&tools));
        Self { tools, notes }
    }
}

fn missing_mcp_default(server: &str, default: &ToolSetting, configs: &[ToolConfig]) -> Option<String> {
    if !default.enabled || default.source != PolicySource::ToolsetDefault {
        return None;
    }
    let which = if configs.is_empty() { "every call" } else { "every call to a tool with no policy of its own" };
    Some(format!(
        "The MCP toolset {server:?} sets no default policy, so it will pause on {which}. \
         Set default_config.permission_policy to choose."
    ))
}

fn unlikely_mcp_name(ToolConfig { name, .. }: &ToolConfig) -> Option<String> {
    if !name.starts_with("mcp__") && !name.contains(['*', '/']) {
        return None;
    }
    Some(format!("{name:?} will probably match no tool: an entry takes the exact name that the server reports."))
}

fn policy_of_disabled_tool(ToolConfig { name, setting, .. }: &ToolConfig) -> Option<String> {
    if setting.enabled || setting.source != PolicySource::ToolConfig {
        return None;
    }
    Some(format!("{name:?} has a policy but is not enabled, so its calls are denied. Add enabled: true."))
}

fn limits_undone_by_bash(tools: &[ToolPolicy]) -> Option<String> {
    let find = |name: &str| tools.iter().find(|tool| tool.tool == name);
    let runs_unasked = |tool: &ToolPolicy| tool.resolution.policy() == Some(Policy::AlwaysAllow);
    let is_limited = |name: &&str| find(name).is_some_and(|tool| !runs_unasked(tool));
    let limited: Vec<&str> = ["edit", "write"].into_iter().filter(is_limited).collect();
    if limited.is_empty() || !runs_unasked(find("bash")?) {
        return None;
    }
    Some(format!("bash runs unasked and can change files, which undoes the limits on {}.", limited.join(" and ")))
}
