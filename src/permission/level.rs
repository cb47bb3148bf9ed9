//! How freely an agent can use a tool.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::resolve::{Resolution, ToolKind, ToolName, resolve};
use crate::api::agent::tools::{Policy, PolicySource, Tool, ToolConfig};
use crate::api::agent::{AgentConfig, Builtin};
use crate::wire::text::is_near;

/// From the tightest to the loosest. `auto` may run a call unasked, whatever the mock's own judge would say.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Disabled,
    AlwaysAsk,
    Auto,
    AlwaysAllow,
}

impl From<Resolution> for Level {
    fn from(resolution: Resolution) -> Self {
        match resolution {
            Resolution::NotEnabled => Self::Disabled,
            Resolution::Governed(Policy::AlwaysAsk, _) => Self::AlwaysAsk,
            Resolution::Governed(Policy::Auto, _) => Self::Auto,
            Resolution::Governed(Policy::AlwaysAllow, _) | Resolution::Ungoverned => Self::AlwaysAllow,
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Disabled => "disabled",
            Self::AlwaysAsk => "always_ask",
            Self::Auto => "auto",
            Self::AlwaysAllow => "always_allow",
        })
    }
}

/// A tool, told apart from one of another kind that has the same name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ToolKey<'a> {
    Builtin(Builtin),
    Custom(&'a str),
    Mcp {
        server: &'a str,
        name: &'a str,
    },
    /// Any tool of the server that has no entry, also one that the server adds later.
    OtherMcp {
        server: &'a str,
    },
}

impl<'a> ToolKey<'a> {
    /// Enabled or not.
    pub fn all_of(agent: &'a AgentConfig) -> Vec<Self> {
        let mut keys = Vec::new();
        for tool in &agent.tools {
            match tool {
                Tool::AgentToolset { .. } => keys.extend(Builtin::ALL.map(Self::Builtin)),
                Tool::Custom { name, .. } => keys.push(Self::Custom(name)),
                Tool::McpToolset { configs, mcp_server_name: server, .. } => {
                    keys.extend(configs.iter().map(|config| Self::Mcp { server, name: &config.name }));
                    keys.push(Self::OtherMcp { server });
                }
            }
        }
        keys
    }

    /// Whether it is an entry of this server whose name looks like a typo of it.
    pub fn is_near(self, server: &str, name: &str) -> bool {
        matches!(self, Self::Mcp { server: own, name: entry } if own == server && is_near(name, entry))
    }

    pub fn level_in(self, agent: &AgentConfig) -> Level {
        self.resolution_in(agent).into()
    }

    fn resolution_in(self, agent: &AgentConfig) -> Resolution {
        let (kind, server, name) = match self {
            Self::Builtin(tool) => (ToolKind::Builtin, None, tool.name()),
            Self::Custom(name) => (ToolKind::Custom, None, name),
            Self::Mcp { server, name } => (ToolKind::Mcp, Some(server), name),
            // No entry can have an empty name.
            Self::OtherMcp { server } => (ToolKind::Mcp, Some(server), ""),
        };
        let (called, resolution) = resolve(agent, ToolName { server, name });
        if called == kind { resolution } else { Resolution::NotEnabled }
    }

    /// The field of the agent that sets the tool's level.
    pub fn field_in(self, agent: &AgentConfig) -> String {
        match self.resolution_in(agent) {
            Resolution::Governed(_, PolicySource::DefaultConfig) if !self.has_entry_in(agent) => {
                format!("{}.default_config.permission_policy", self.entry_in(agent))
            }
            Resolution::NotEnabled if !self.has_entry_in(agent) => format!("{}.default_config", self.entry_in(agent)),
            _ => format!("{}.permission_policy", self.entry_in(agent)),
        }
    }

    /// The field that is the tool's own entry, or else its toolset.
    pub fn entry_in(self, agent: &AgentConfig) -> String {
        match self.position_in(agent) {
            Some((tool, Some(config))) => format!("tools.{tool}.configs.{config}"),
            Some((tool, None)) => format!("tools.{tool}"),
            None => "tools".into(),
        }
    }

    fn has_entry_in(self, agent: &AgentConfig) -> bool {
        matches!(self.position_in(agent), Some((_, Some(_))))
    }

    /// Its index in `tools`, and in that toolset's `configs`.
    fn position_in(self, agent: &AgentConfig) -> Option<(usize, Option<usize>)> {
        let entry = |configs: &[ToolConfig], name: &str| configs.iter().position(|config| config.name == name);
        agent.tools.iter().enumerate().find_map(|(index, tool)| match (self, tool) {
            (Self::Builtin(wanted), Tool::AgentToolset { configs, .. }) => Some((index, entry(configs, wanted.name()))),
            (Self::Custom(wanted), Tool::Custom { name, .. }) if name == wanted => Some((index, None)),
            (Self::Mcp { server, name }, Tool::McpToolset { configs, mcp_server_name, .. }) => {
                (mcp_server_name == server).then(|| (index, entry(configs, name)))
            }
            (Self::OtherMcp { server }, Tool::McpToolset { mcp_server_name, .. }) => {
                (mcp_server_name == server).then_some((index, None))
            }
            _ => None,
        })
    }
}

impl fmt::Display for ToolKey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(tool) => f.write_str(tool.name()),
            Self::Custom(name) => f.write_str(name),
            Self::Mcp { server, name } => write!(f, "{server}/{name}"),
            Self::OtherMcp { server } => write!(f, "{server}/*"),
        }
    }
}
