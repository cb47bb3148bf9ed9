//! What an agent is configured with, and how a request changes that.

use schemars::JsonSchema;
use serde::Serialize;

use super::builtin::Builtin;
use super::model::{Model, ModelParam};
use super::tools::{McpServer, Tool, ToolConfig, ToolParams, ToolSetting, check_pairing, check_servers, resolve_tools};
use super::web_tools::WebOptions;
use crate::api::skill::LATEST;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::shapes::{Patch, tagged};

tagged!(
    #[derive(Serialize)]
    pub enum ExecutionIdentity {
        ServiceAccount,
        AwsRole { role_arn: String },
    }
);

tagged!(
    #[derive(Serialize)]
    pub enum Skill {
        Anthropic { skill_id: String, version: Option<String> },
        Custom { skill_id: String, version: Option<String> },
    }
);

/// What a create, an update, a session's overrides or a session's update does to a configuration.
#[derive(Default)]
pub struct ConfigChanges {
    pub description: Patch<String>,
    pub execution_identity: Patch<ExecutionIdentity>,
    pub mcp_servers: Patch<Vec<McpServer>>,
    pub model: Patch<ModelParam>,
    pub name: Patch<String>,
    pub skills: Patch<Vec<Skill>>,
    pub system: Patch<String>,
    pub tools: Patch<Vec<ToolParams>>,
}

/// The part of an agent that sessions and threads copy.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct AgentConfig {
    pub(super) description: Option<String>,
    pub execution_identity: ExecutionIdentity,
    pub mcp_servers: Vec<McpServer>,
    pub model: Model,
    pub name: String,
    pub skills: Vec<Skill>,
    pub system: Option<String>,
    pub tools: Vec<Tool>,
}

impl Default for AgentConfig {
    fn default() -> Self {
        Self {
            description: None,
            execution_identity: ExecutionIdentity::ServiceAccount,
            mcp_servers: Vec::new(),
            model: Model::default(),
            name: String::new(),
            skills: Vec::new(),
            system: None,
            tools: Vec::new(),
        }
    }
}

impl AgentConfig {
    pub fn changed(self, changes: ConfigChanges) -> ApiResult<Self> {
        let changed = self.with_fields(changes)?;
        check_pairing(&changed.mcp_servers, &changed.tools)?;
        Ok(changed)
    }

    /// Checks each field by itself.
    fn with_fields(mut self, changes: ConfigChanges) -> ApiResult<Self> {
        match changes.model {
            Patch::Keep => {}
            Patch::Clear => return Err(ApiError::field("model", "cannot be cleared").code("agent_model_required")),
            Patch::Set(model) => self.model = self.model.replaced(model)?,
        }
        if let Some(name) = changes.name.replacement() {
            check::length("name", &name, 1, 256)?;
            self.name = name;
        }
        if let Some(text) = changes.description.replacement() {
            self.description = optional_text("description", text, 2048)?;
        }
        if let Some(text) = changes.system.replacement() {
            self.system = optional_text("system", text, 100_000)?;
        }
        match changes.execution_identity {
            Patch::Keep => {}
            Patch::Clear => self.execution_identity = ExecutionIdentity::ServiceAccount,
            Patch::Set(identity) => self.execution_identity = identity,
        }
        if let ExecutionIdentity::AwsRole { role_arn } = &self.execution_identity {
            check::length("execution_identity.role_arn", role_arn, 1, 2048)?;
        }
        if let Some(skills) = changes.skills.replacement() {
            self.skills = resolve_skills(skills)?;
        }
        if let Some(tools) = changes.tools.replacement() {
            self.tools = resolve_tools(tools)?;
        }
        if let Some(servers) = changes.mcp_servers.replacement() {
            check_servers(&servers)?;
            self.mcp_servers = servers;
        }
        Ok(self)
    }

    /// For a new session. Documented: a model replaces the agent's in full, effort and all.
    pub fn overridden(&self, changes: ConfigChanges) -> ApiResult<Self> {
        let mut base = self.clone();
        if changes.model != Patch::Keep {
            base.model = Model::default();
        }
        let changed = base.changed(changes).map_err(|error| error.under("agent"))?;
        self.check_skills_keep_tools(changed)
    }

    /// For a session that exists. Observed: its tools or its servers may be cleared alone.
    pub fn updated(&self, tools: Patch<Vec<ToolParams>>, mcp_servers: Patch<Vec<McpServer>>) -> ApiResult<Self> {
        let clears_one =
            (tools.empties() && mcp_servers == Patch::Keep) || (mcp_servers.empties() && tools == Patch::Keep);
        let changes = ConfigChanges { mcp_servers, tools, ..ConfigChanges::default() };
        let changed = if clears_one { self.clone().with_fields(changes) } else { self.clone().changed(changes) };
        self.check_skills_keep_tools(changed.map_err(|error| error.under("agent"))?)
    }

    fn check_skills_keep_tools(&self, changed: Self) -> ApiResult<Self> {
        let cleared_tools = changed.tools.is_empty() && !self.tools.is_empty();
        ensure(!cleared_tools || changed.skills.is_empty(), || {
            ApiError::field("agent.tools", "cannot be cleared while the agent has skills")
        })?;
        Ok(changed)
    }

    /// `None` if the agent has no agent toolset.
    pub fn setting_of(&self, tool: Builtin) -> Option<ToolSetting> {
        let (own, default) = self.entry_of(tool)?;
        Some(own.map_or(default, |own| own.setting))
    }

    pub fn has_enabled(&self, tool: Builtin) -> bool {
        self.setting_of(tool).is_some_and(|setting| setting.enabled)
    }

    pub fn web_options(&self, tool: Builtin) -> Option<&WebOptions> {
        self.entry_of(tool)?.0?.web.as_deref()
    }

    /// The tool's own entry, and the toolset's default.
    fn entry_of(&self, wanted: Builtin) -> Option<(Option<&ToolConfig>, ToolSetting)> {
        self.tools.iter().find_map(|tool| match tool {
            Tool::AgentToolset { configs, default_config } => {
                Some((configs.iter().find(|config| config.kind == Some(wanted)), *default_config))
            }
            Tool::McpToolset { .. } | Tool::Custom { .. } => None,
        })
    }
}

impl Skill {
    pub fn id(&self) -> &str {
        let (Self::Anthropic { skill_id, .. } | Self::Custom { skill_id, .. }) = self;
        skill_id
    }

    pub fn version(&self) -> &str {
        let (Self::Anthropic { version, .. } | Self::Custom { version, .. }) = self;
        version.as_deref().unwrap_or(LATEST)
    }
}

/// Empty text is stored as null.
fn optional_text(field: &str, text: String, max_chars: usize) -> ApiResult<Option<String>> {
    check::length(field, &text, 0, max_chars)?;
    Ok(if text.is_empty() { None } else { Some(text) })
}

fn resolve_skills(mut skills: Vec<Skill>) -> ApiResult<Vec<Skill>> {
    for (index, skill) in skills.iter_mut().enumerate() {
        let (Skill::Anthropic { skill_id, version } | Skill::Custom { skill_id, version }) = skill;
        check::present(format_args!("skills.{index}.skill_id"), skill_id.is_empty())?;
        version.get_or_insert_with(|| LATEST.into());
    }
    Ok(skills)
}
