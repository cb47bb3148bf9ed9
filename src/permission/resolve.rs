//! An agent's configuration and a tool's name in, the resolved policy out.

use std::fmt;

use crate::api::agent::AgentConfig;
use crate::api::agent::Builtin;
use crate::api::agent::tools::{Origin, Policy, Tool, ToolConfig, ToolSetting};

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
    Governed(Policy, Origin),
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
            Self::Governed(_, Origin::ToolsetDefault) => "toolset_default",
            Self::Governed(_, Origin::DefaultConfig) => "default_config",
            Self::Governed(_, Origin::ToolConfig) => "configs",
            Self::Governed(_, Origin::CustomTool) => "custom_tool",
            Self::Ungoverned => "no_policy",
            Self::NotEnabled => "not_enabled",
        }
    }
}

impl From<ToolSetting> for Resolution {
    fn from(setting: ToolSetting) -> Self {
        if setting.enabled { Self::Governed(setting.permission_policy, setting.origin) } else { Self::NotEnabled }
    }
}

pub fn resolve(agent: &AgentConfig, tool: ToolName) -> (ToolKind, Resolution) {
    let from_toolset = |configs: &[ToolConfig], default: ToolSetting| {
        configs.iter().find(|config| config.name == tool.name).map_or(default, |config| config.setting).into()
    };
    let mut found = (if tool.server.is_some() { ToolKind::Mcp } else { ToolKind::Builtin }, Resolution::NotEnabled);
    for entry in &agent.tools {
        match (entry, tool.server) {
            // A custom tool may take the name of a built-in one, and is then the one that is called.
            (Tool::Custom { name, permission_policy, .. }, None) if name == tool.name => {
                let governed = permission_policy.map(|policy| Resolution::Governed(policy, Origin::CustomTool));
                return (ToolKind::Custom, governed.unwrap_or(Resolution::Ungoverned));
            }
            (Tool::AgentToolset { configs, default_config }, None) if Builtin::named(tool.name).is_some() => {
                found.1 = from_toolset(configs, *default_config);
            }
            (Tool::McpToolset { configs, default_config, mcp_server_name }, Some(server))
                if server == mcp_server_name =>
            {
                found.1 = from_toolset(configs, *default_config);
            }
            _ => {}
        }
    }
    found
}
