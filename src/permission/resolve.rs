//! An agent's configuration and a tool's name in, the resolved policy out.

use std::fmt;

use crate::api::agent::tools::{Policy, PolicySource, Tool, ToolSetting};
use crate::api::agent::{AgentConfig, Builtin};

/// A tool as scenarios and rules name it: `NAME`, or `SERVER/NAME` for an MCP tool.
#[derive(Debug, Clone, Copy)]
pub struct ToolName<'a> {
    pub server: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> ToolName<'a> {
    pub fn parse(text: &'a str) -> Self {
        match text.rsplit_once('/') {
            Some((server, name)) => Self { server: Some(server), name },
            None => Self { server: None, name: text },
        }
    }
}

/// The name that the model knows, which is the one in the service's result texts.
impl fmt::Display for ToolName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.server {
            Some(server) => write!(f, "mcp__{server}__{}", self.name),
            None => f.write_str(self.name),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Builtin,
    Mcp,
    Custom,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Resolution {
    Governed(Policy, PolicySource),
    /// A custom tool with no policy: the client alone decides.
    Ungoverned,
    /// Denied before any policy applies.
    NotEnabled,
}

impl Resolution {
    pub fn policy(self) -> Option<Policy> {
        if let Self::Governed(policy, _) = self { Some(policy) } else { None }
    }

    /// Where the policy came from, or why there is none.
    pub fn source(self) -> &'static str {
        match self {
            Self::Governed(_, PolicySource::ToolsetDefault) => "toolset_default",
            Self::Governed(_, PolicySource::DefaultConfig) => "default_config",
            Self::Governed(_, PolicySource::ToolConfig) => "configs",
            Self::Governed(_, PolicySource::CustomTool) => "custom_tool",
            Self::Ungoverned => "no_policy",
            Self::NotEnabled => "not_enabled",
        }
    }
}

impl From<ToolSetting> for Resolution {
    fn from(setting: ToolSetting) -> Self {
        if setting.enabled { Self::Governed(setting.permission_policy, setting.source) } else { Self::NotEnabled }
    }
}

pub fn resolve(agent: &AgentConfig, tool: ToolName) -> (ToolKind, Resolution) {
    if let Some(server) = tool.server {
        return (ToolKind::Mcp, resolve_mcp(agent, server, tool.name));
    }
    // A custom tool may take the name of a built-in one, and is then the one that is called.
    if let Some(resolution) = resolve_custom(agent, tool.name) {
        return (ToolKind::Custom, resolution);
    }
    (ToolKind::Builtin, resolve_builtin(agent, tool.name))
}

fn resolve_mcp(agent: &AgentConfig, server: &str, name: &str) -> Resolution {
    // An update of a session can remove a server and leave its toolset.
    if agent.mcp_servers.iter().all(|declared| declared.name() != server) {
        return Resolution::NotEnabled;
    }
    for tool in &agent.tools {
        if let Tool::McpToolset { configs, default_config, mcp_server_name } = tool
            && mcp_server_name == server
        {
            let own = configs.iter().find(|config| config.name == name);
            return own.map_or(*default_config, |config| config.setting).into();
        }
    }
    Resolution::NotEnabled
}

fn resolve_custom(agent: &AgentConfig, wanted: &str) -> Option<Resolution> {
    agent.tools.iter().find_map(|tool| match tool {
        Tool::Custom { name, permission_policy, .. } if name == wanted => Some(match permission_policy {
            Some(policy) => Resolution::Governed(*policy, PolicySource::CustomTool),
            None => Resolution::Ungoverned,
        }),
        _ => None,
    })
}

fn resolve_builtin(agent: &AgentConfig, name: &str) -> Resolution {
    let setting = Builtin::named(name).and_then(|tool| agent.setting_of(tool));
    setting.map_or(Resolution::NotEnabled, Resolution::from)
}
