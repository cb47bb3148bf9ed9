//! Whether a session's agent, environment and resources go together.

use std::collections::HashSet;

use super::mount::{Mount, MountSource};
use super::object::SessionSpec;
use crate::api::agent::model::Switch;
use crate::api::agent::model_table::{Feature, Support};
use crate::api::agent::{AgentConfig, Builtin, SessionAgent, Skill, domains};
use crate::api::environment::Sandbox;
use crate::api::network::Network;
use crate::wire::error::{ApiError, ApiResult, ensure};

const MAX_SKILLS: usize = 500;

pub fn check_new_session(spec: &SessionSpec, sandbox: &Sandbox) -> ApiResult<Vec<String>> {
    let mut warnings = Vec::new();
    let agent = &spec.agent.primary.config;
    check_network(agent, sandbox.network())?;
    for member in spec.agent.members() {
        if let Err(error) = check_network(&member.config, sandbox.network()) {
            warnings.push(format!("For the subagent {:?}: {error}", member.config.name));
        }
    }
    check_skills(&spec.agent)?;
    for mount in &spec.resources {
        check_mount(mount, spec, sandbox)?;
    }
    if spec.async_tools == Switch::Enabled {
        check_async_tools(agent, &mut warnings)?;
    }
    Ok(warnings)
}

pub fn check_mcp_hosts(agent: &AgentConfig, network: &Network) -> ApiResult<()> {
    let hosts = agent.mcp_servers.iter().filter_map(|server| Some((server.name(), server.host()?)));
    let blocked: Vec<String> = hosts
        .filter(|(_, host)| !network.allows_mcp_host(host))
        .map(|(name, host)| format!("{name:?} ({host})"))
        .collect();
    ensure(blocked.is_empty(), || {
        ApiError::invalid(format_args!(
            "MCP server host(s) blocked by environment network policy: {}. Add these hosts to the environment's \
             allowed_hosts, or set allow_mcp_servers=true.",
            blocked.join(", ")
        ))
    })
}

pub fn check_network(agent: &AgentConfig, network: &Network) -> ApiResult<()> {
    if *network == Network::Unrestricted {
        return Ok(());
    }
    check_mcp_hosts(agent, network)?;
    for tool in [Builtin::WebFetch, Builtin::WebSearch] {
        if agent.has_enabled(tool)
            && let Some(web) = agent.web_options(tool)
            && let Some(domain) = domains::first_outside(web.allowed_domains(), network)
        {
            return Err(ApiError::invalid(format_args!(
                "The allowed_domains entry {domain:?} of {} is not within the environment's allowed_hosts. Add the \
                 host there, or remove the entry.",
                tool.name()
            )));
        }
    }
    Ok(())
}

fn check_skills(agent: &SessionAgent) -> ApiResult<()> {
    if !agent.primary.config.skills.is_empty() {
        require_read(&agent.primary.config, "skills")?;
    }
    let agents = agent.members().into_iter().chain([&agent.primary]);
    let skills: HashSet<&str> = agents.flat_map(|agent| &agent.config.skills).map(Skill::id).collect();
    ensure(skills.len() <= MAX_SKILLS, || {
        ApiError::invalid(format_args!("A session supports at most {MAX_SKILLS} skills, across all its agents"))
    })
}

pub fn check_mount(mount: &Mount, spec: &SessionSpec, sandbox: &Sandbox) -> ApiResult<()> {
    if mount.as_memory().is_some() {
        return Ok(());
    }
    ensure(*sandbox != Sandbox::SelfHosted, || {
        ApiError::invalid(format_args!(
            "Environment {} is a self-hosted environment. `resources` are not supported with self-hosted environments.",
            spec.environment_id
        ))
    })?;
    if matches!(mount.source, MountSource::File { .. }) {
        require_read(&spec.agent.primary.config, "file resources")?;
    }
    Ok(())
}

fn require_read(agent: &AgentConfig, what: &str) -> ApiResult<()> {
    ensure(agent.has_enabled(Builtin::Read), || {
        ApiError::invalid(format_args!(
            "Missing required tool: {what} require the read tool to be usable (enabled and not always_deny) on the \
             session's `agent_toolset`"
        ))
    })
}

pub fn check_async_tools(agent: &AgentConfig, warnings: &mut Vec<String>) -> ApiResult<()> {
    let id = &agent.model.id;
    match agent.model.supports(Feature::AsyncTools) {
        Support::Yes => {}
        Support::Unknown => warnings.push(format!("{id:?} may not support async tools.")),
        Support::No => {
            let error = ApiError::field("async_tools", format_args!("model {id:?} does not support async tools"));
            return Err(error.code("async_tools_unsupported"));
        }
    }
    Ok(())
}
