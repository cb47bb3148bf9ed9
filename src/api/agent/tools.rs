//! An agent's tools: as they are sent, and as they are stored with every default filled in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builtin::Builtin;
use super::web_tools::{UrlSourcesParams, UserLocation, WebOptions, WebParams};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::{Object, RawJson};
use crate::wire::shapes::tagged;

tagged!(
    #[derive(Copy, Serialize)]
    pub enum Policy {
        AlwaysAllow,
        AlwaysAsk,
        Auto,
    }
);

impl Policy {
    pub fn name(self) -> &'static str {
        match self {
            Self::AlwaysAllow => "always_allow",
            Self::AlwaysAsk => "always_ask",
            Self::Auto => "auto",
        }
    }
}

tagged!(
    #[derive(Serialize)]
    pub enum McpServer {
        Url { name: String, url: String },
    }
);

impl McpServer {
    pub fn name(&self) -> &str {
        let Self::Url { name, .. } = self;
        name
    }

    pub fn url(&self) -> &str {
        let Self::Url { url, .. } = self;
        url
    }

    pub fn host(&self) -> Option<String> {
        url::Url::parse(self.url()).ok()?.host_str().map(String::from)
    }
}

tagged!(
    pub enum ToolParams {
        #[serde(rename = "agent_toolset_20260401")]
        AgentToolset {
            #[serde(default)]
            configs: Vec<BuiltinConfigParams>,
            default_config: Option<DefaultConfigParams>,
        },
        McpToolset {
            mcp_server_name: String,
            #[serde(default)]
            configs: Vec<McpConfigParams>,
            default_config: Option<DefaultConfigParams>,
        },
        Custom {
            name: String,
            description: String,
            input_schema: Object,
            permission_policy: Option<Policy>,
        },
    }
);

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub struct DefaultConfigParams {
    enabled: Option<bool>,
    permission_policy: Option<Policy>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct McpConfigParams {
    name: String,
    enabled: Option<bool>,
    permission_policy: Option<Policy>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct BuiltinConfigParams {
    name: Builtin,
    #[serde(rename = "type")]
    kind: Option<Builtin>,
    enabled: Option<bool>,
    permission_policy: Option<Policy>,
    allowed_domains: Option<Vec<String>>,
    blocked_domains: Option<Vec<String>>,
    max_content_tokens: Option<u32>,
    url_sources: Option<Box<UrlSourcesParams>>,
    user_location: Option<Box<UserLocation>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Tool {
    #[serde(rename = "agent_toolset_20260401")]
    AgentToolset {
        configs: Vec<ToolConfig>,
        default_config: ToolSetting,
    },
    McpToolset {
        configs: Vec<ToolConfig>,
        default_config: ToolSetting,
        mcp_server_name: String,
    },
    Custom {
        description: String,
        input_schema: RawJson,
        name: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        permission_policy: Option<Policy>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ToolConfig {
    pub name: String,
    #[serde(flatten)]
    pub setting: ToolSetting,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub(super) kind: Option<Builtin>,
    #[serde(flatten)]
    pub(super) web: Option<Box<WebOptions>>,
}

/// Where a resolved policy was set.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PolicySource {
    ToolsetDefault,
    DefaultConfig,
    ToolConfig,
    CustomTool,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct ToolSetting {
    pub enabled: bool,
    pub permission_policy: Policy,
    /// Filling in the defaults would otherwise hide this.
    #[serde(skip)]
    pub source: PolicySource,
}

/// Sending back what the API returned changes nothing, though it spells out every default.
impl PartialEq for ToolSetting {
    fn eq(&self, other: &Self) -> bool {
        (self.enabled, self.permission_policy) == (other.enabled, other.permission_policy)
    }
}

impl ToolSetting {
    fn of_toolset(default: Policy, params: Option<DefaultConfigParams>) -> Self {
        let params = params.unwrap_or_default();
        let base = Self { enabled: true, permission_policy: default, source: PolicySource::ToolsetDefault };
        base.overridden(params.enabled, params.permission_policy, PolicySource::DefaultConfig)
    }

    fn overridden(self, enabled: Option<bool>, policy: Option<Policy>, source: PolicySource) -> Self {
        let enabled = enabled.unwrap_or(self.enabled);
        match policy {
            Some(permission_policy) => Self { enabled, permission_policy, source },
            None => Self { enabled, ..self },
        }
    }
}

pub fn resolve_tools(params: Vec<ToolParams>) -> ApiResult<Vec<Tool>> {
    check::count("tools", params.len(), 0, 256)?;
    let custom_names: Vec<String> = params
        .iter()
        .filter_map(|tool| if let ToolParams::Custom { name, .. } = tool { Some(name.clone()) } else { None })
        .collect();
    let mut tools: Vec<Tool> = Vec::with_capacity(params.len());
    for (index, tool) in params.into_iter().enumerate() {
        let at_index = |error: ApiError| error.under(format_args!("tools.{index}"));
        let tool = resolve_tool(tool, &custom_names).map_err(at_index)?;
        refuse_duplicate(&tool, &tools).map_err(at_index)?;
        tools.push(tool);
    }
    Ok(tools)
}

fn resolve_tool(params: ToolParams, custom_names: &[String]) -> ApiResult<Tool> {
    match params {
        ToolParams::AgentToolset { configs, default_config } => {
            let default_config = ToolSetting::of_toolset(Policy::AlwaysAllow, default_config);
            let mut resolved: Vec<ToolConfig> = Vec::new();
            for (index, params) in configs.into_iter().enumerate() {
                let config = builtin_config(params, default_config, &resolved, custom_names);
                resolved
                    .push(config.map_err(|error| error.under(format_args!("agent_toolset_20260401.configs.{index}")))?);
            }
            Ok(Tool::AgentToolset { configs: resolved, default_config })
        }
        ToolParams::McpToolset { mcp_server_name, configs, default_config } => {
            check::length("mcp_server_name", &mcp_server_name, 1, 255)?;
            check::count("configs", configs.len(), 0, 256)?;
            if let Some((index, name)) = check::first_repeat(configs.iter().map(|config| &config.name)) {
                let problem = format!("duplicate entry for tool {name:?}");
                return Err(ApiError::field(format_args!("mcp_toolset.configs.{index}"), problem));
            }
            let default_config = ToolSetting::of_toolset(Policy::AlwaysAsk, default_config);
            let configs = configs.into_iter().enumerate().map(|(index, config)| {
                check::length(format_args!("configs.{index}.name"), &config.name, 1, 128)?;
                let setting =
                    default_config.overridden(config.enabled, config.permission_policy, PolicySource::ToolConfig);
                Ok(ToolConfig { name: config.name, setting, kind: None, web: None })
            });
            Ok(Tool::McpToolset { configs: configs.collect::<ApiResult<_>>()?, default_config, mcp_server_name })
        }
        ToolParams::Custom { name, description, input_schema, permission_policy } => {
            check_custom(&name, &description, &input_schema)?;
            Ok(Tool::Custom { description, input_schema: RawJson::of(&input_schema), name, permission_policy })
        }
    }
}

fn builtin_config(
    params: BuiltinConfigParams,
    default: ToolSetting,
    earlier: &[ToolConfig],
    custom_names: &[String],
) -> ApiResult<ToolConfig> {
    let tool = params.name;
    ensure(params.kind.is_none_or(|kind| kind == tool), || ApiError::field("type", "must equal name"))?;
    ensure(earlier.iter().all(|config| config.kind != Some(tool)), || {
        let problem = format!("duplicate entry for tool \"AGENT_TOOL_NAME_{}\"", tool.name().to_uppercase());
        ApiError::field("", problem)
    })?;
    let setting = default.overridden(params.enabled, params.permission_policy, PolicySource::ToolConfig);
    let BuiltinConfigParams {
        allowed_domains, blocked_domains, max_content_tokens, url_sources, user_location, ..
    } = params;
    let web = WebParams { allowed_domains, blocked_domains, max_content_tokens, url_sources, user_location };
    Ok(ToolConfig { name: tool.name().into(), setting, kind: Some(tool), web: web.resolve(tool, custom_names)? })
}

fn check_custom(name: &str, description: &str, input_schema: &Object) -> ApiResult<()> {
    check::length("name", name, 1, 128)?;
    ensure(name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)), || {
        ApiError::field("custom.name", "does not match regex pattern `^[a-zA-Z0-9_-]{1,128}$`")
    })?;
    ensure(!name.starts_with("mcp__"), || {
        ApiError::field("custom.name", format_args!("custom tool name {name:?} uses reserved MCP tool prefix"))
    })?;
    check::length("description", description, 1, usize::MAX)?;
    ensure(input_schema.get("type").is_some_and(|kind| kind == "object"), || {
        ApiError::field("input_schema.type", "must be \"object\"")
    })
}

fn refuse_duplicate(tool: &Tool, earlier: &[Tool]) -> ApiResult<()> {
    for other in earlier {
        match (tool, other) {
            (Tool::AgentToolset { .. }, Tool::AgentToolset { .. }) => {
                let problem = "duplicate entry; at most one agent_toolset_20260401 is allowed";
                return Err(ApiError::field("agent_toolset_20260401", problem));
            }
            (Tool::McpToolset { mcp_server_name: a, .. }, Tool::McpToolset { mcp_server_name: b, .. }) if a == b => {
                let problem =
                    format!("duplicate entry for server {a:?}; each MCP server may have at most one mcp_toolset");
                return Err(ApiError::field("mcp_toolset", problem));
            }
            (Tool::Custom { name: a, .. }, Tool::Custom { name: b, .. }) if a == b => {
                return Err(ApiError::field("custom.name", format_args!("duplicate entry for custom tool {a:?}")));
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn check_servers(servers: &[McpServer]) -> ApiResult<()> {
    check::count("mcp_servers", servers.len(), 0, 20)?;
    for (index, McpServer::Url { name, url }) in servers.iter().enumerate() {
        check::length(format_args!("mcp_servers.{index}.name"), name, 1, 255)?;
        check::web_url(format_args!("mcp_servers.{index}.url"), url)?;
    }
    if let Some((index, name)) = check::first_repeat(servers.iter().map(McpServer::name)) {
        let problem = format!("duplicate entry for server {name:?}");
        return Err(ApiError::field(format_args!("mcp_servers.{index}.name"), problem));
    }
    Ok(())
}

/// Servers and MCP toolsets must name each other, one to one.
pub fn check_pairing(servers: &[McpServer], tools: &[Tool]) -> ApiResult<()> {
    let mut unused: Vec<&str> = servers.iter().map(McpServer::name).collect();
    for (index, tool) in tools.iter().enumerate() {
        let Tool::McpToolset { mcp_server_name: name, .. } = tool else { continue };
        ensure(unused.contains(&name.as_str()), || {
            let declared: Vec<&str> = servers.iter().map(McpServer::name).collect();
            misconfigured(format_args!("mcp_toolset references server {name:?} which is not defined in mcp_servers"))
                .at(format_args!("tools.{index}.mcp_server_name"))
                .hint(format_args!("declared servers: {declared:?}"))
        })?;
        unused.retain(|server| server != name);
    }
    ensure(unused.is_empty(), || {
        let names = unused.join(" ");
        misconfigured(format_args!("mcp_servers [{names}] declared but no mcp_toolset in tools references them"))
            .at("mcp_servers")
    })
}

pub fn misconfigured(problem: impl std::fmt::Display) -> ApiError {
    ApiError::invalid(format_args!("Agent has invalid configuration: {problem}"))
}
