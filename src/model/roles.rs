//! Fills the roles of a scenario's calls and delegations from the session's own agent.

use std::sync::Arc;

use serde_json::Value;

use super::call::{CallRole, ScriptedCall};
use super::input::{builtin_input, custom_input};
use super::prompt::Prompt;
use super::step::{Delegation, Step, Steps};
use super::workflow::Workflow;
use crate::api::agent::model::Switch;
use crate::api::agent::tools::{Policy, Tool};
use crate::api::agent::{AgentConfig, Builtin, SessionAgent};
use crate::api::session::event::Permission;
use crate::permission::{Resolution, ToolKey, ToolKind, ToolName, resolve, why_unknown};
use crate::wire::json::RawJson;
use crate::wire::shapes::Shorthand;

/// An MCP server's tools are unknown to the API, so any name will do for one that has no entry.
pub(super) const MCP_TOOL: &str = "search";
const INLINE_SUBAGENT: &str = "Helper";
/// Those that change nothing come first, since a worker really runs them.
const BUILTINS: [Builtin; 8] = {
    use Builtin::{Bash, Edit, Glob, Grep, Read, WebFetch, WebSearch, Write};
    [Glob, Grep, Read, Bash, WebSearch, WebFetch, Write, Edit]
};

/// The error says what the agent lacks.
pub fn fill_roles(steps: &Steps, prompt: &Prompt) -> Result<Steps, String> {
    fill_steps(steps, &prompt.agent.primary.config, prompt)
}

fn fill_steps(steps: &Steps, agent: &AgentConfig, prompt: &Prompt) -> Result<Steps, String> {
    if !steps.iter().any(Step::has_roles) {
        return Ok(steps.clone());
    }
    steps.iter().map(|step| fill_step(step.clone(), agent, prompt)).collect()
}

fn fill_step(mut step: Step, agent: &AgentConfig, prompt: &Prompt) -> Result<Step, String> {
    if step.error.as_ref().is_some_and(|error| error.role.is_some()) && agent.mcp_servers.is_empty() {
        return Err(format!("the agent {:?} has no MCP server", agent.name));
    }
    let had_calls = !step.calls.is_empty();
    let calls = step.calls.into_iter().filter_map(|call| fill_call(call, agent, prompt).transpose());
    step.calls = calls.collect::<Result<_, _>>()?;
    if had_calls && !step.has_output() {
        step.say = Step::with_text("I have no tool for this.").say;
    }
    step.on_denied = step.on_denied.map(|steps| fill_steps(&steps, agent, prompt)).transpose()?;
    step.delegate = step.delegate.into_iter().map(|one| fill_delegation(one, prompt)).collect::<Result<_, _>>()?;
    step.workflow = step.workflow.map(|workflow| fill_workflow(Arc::unwrap_or_clone(workflow), prompt)).transpose()?;
    Ok(step)
}

fn fill_delegation(delegation: Delegation, prompt: &Prompt) -> Result<Delegation, String> {
    let mut subagents = subagents_of(prompt.agent, &delegation.agent);
    if delegation.role.is_none() {
        subagents.retain(|(name, _)| *name == delegation.agent);
        if subagents.is_empty() {
            // The engine says what is wrong with the name, when the turn gets there.
            return Ok(delegation);
        }
    }
    subagents.sort_by_key(|(name, _)| *name != delegation.agent);
    let mut lack = format!("the agent {:?} has no subagent", prompt.agent.primary.config.name);
    for (name, subagent) in subagents {
        match fill_steps(&delegation.steps, subagent, prompt) {
            Ok(steps) => return Ok(Delegation { agent: name.into(), steps, ..delegation.clone() }),
            Err(of_subagent) => lack = of_subagent,
        }
    }
    Err(lack)
}

/// Whether it or a subagent has a tool that can ask, or a custom tool.
pub fn has_a_tool_that_waits(agent: &SessionAgent) -> bool {
    let mut agents =
        [&*agent.primary.config].into_iter().chain(subagents_of(agent, "").into_iter().map(|(_, one)| one));
    agents.any(|agent| CandidateTool::all_of(agent, "", false).iter().any(|tool| tool.has(CallRole::Waits)))
}

/// Each with the name by which a step delegates to it. An inline one is named `inline_name`, unless that is empty.
pub fn subagents_of<'a>(agent: &'a SessionAgent, inline_name: &'a str) -> Vec<(&'a str, &'a AgentConfig)> {
    let multiagent = agent.multiagent.as_deref();
    let roster = multiagent.into_iter().flat_map(|multiagent| multiagent.subagents());
    let mut subagents: Vec<(&str, &AgentConfig)> = roster.map(|one| (one.config.name.as_str(), &*one.config)).collect();
    if multiagent.is_some_and(|multiagent| multiagent.allows_inline_agents()) {
        let name = if inline_name.is_empty() { INLINE_SUBAGENT } else { inline_name };
        if subagents.iter().all(|(known, _)| *known != name) {
            subagents.push((name, &agent.primary.config));
        }
    }
    subagents
}

fn fill_workflow(mut workflow: Workflow<Step>, prompt: &Prompt) -> Result<Arc<Workflow<Step>>, String> {
    let primary = &*prompt.agent.primary.config;
    let pool = prompt.agent.multiagent.as_deref().and_then(|multiagent| multiagent.workflow_agents());
    let (predefined, inline_agents) = pool.ok_or_else(|| format!("the agent {:?} has no workflows", primary.name))?;
    for member in workflow.agents.iter_mut().chain(workflow.phases.iter_mut().flat_map(|phase| &mut phase.agents)) {
        let agent = match predefined.iter().find(|one| one.config.name == member.agent) {
            Some(found) => &*found.config,
            None if inline_agents == Switch::Enabled => primary,
            None => return Err(format!("the workflows of the agent {:?} have no inline agents", primary.name)),
        };
        member.steps = fill_steps(&member.steps, agent, prompt)?;
    }
    workflow.afterwards = workflow.afterwards.map(|steps| fill_steps(&steps, primary, prompt)).transpose()?;
    Ok(Arc::new(workflow))
}

/// `None` for the role `any`, if the agent has nothing to call.
fn fill_call(call: ScriptedCall, agent: &AgentConfig, prompt: &Prompt) -> Result<Option<ScriptedCall>, String> {
    if call.role.is_none() {
        return Ok(Some(call));
    }
    let roles = call.roles();
    let mut tools = CandidateTool::all_of(agent, &call.tool, prompt.is_self_hosted);
    tools.retain(|tool| roles.iter().all(|role| tool.has(*role)));
    tools.retain(|tool| tool.name == call.tool || !roles.contains(&CallRole::Server));
    // Most tests have no worker, and a call that waits for the client tests the most.
    let prefers_waiting = roles.contains(&CallRole::Any);
    tools.sort_by_key(|tool| (tool.is_for_a_worker, prefers_waiting && !tool.has(CallRole::Waits)));
    let mut lack = format!("the agent {:?} has no {}", agent.name, describe(roles, &call.tool));
    for tool in tools {
        let Some(input) = tool.input(&call, agent) else {
            lack = format!("the mock cannot make input that fits the schema of the tool {:?}", tool.name);
            continue;
        };
        let auto = call.auto.clone().or_else(|| tool.verdict_for(roles).map(Shorthand::Short));
        return Ok(Some(ScriptedCall { tool: tool.name, input, auto, ..call }));
    }
    if roles == [CallRole::Any] { Ok(None) } else { Err(lack) }
}

fn describe(roles: &[CallRole], tool: &str) -> String {
    let (mut adjectives, mut clauses) = (String::new(), Vec::new());
    for role in roles {
        match role {
            CallRole::Any => {}
            CallRole::Disabled => adjectives += "disabled ",
            CallRole::Builtin => adjectives += "built-in ",
            CallRole::Mcp => adjectives += "MCP ",
            CallRole::Custom => adjectives += "custom ",
            CallRole::Waits => clauses.push(" that waits for the client"),
            CallRole::Ask => clauses.push(" that asks"),
            CallRole::Allowed => clauses.push(" that runs unasked"),
            CallRole::Auto => clauses.push(" that is on auto"),
            CallRole::Worker => clauses.push(" that a worker runs in this session"),
            CallRole::Server => clauses.push(" that the API itself runs in this session"),
        }
    }
    let name = if roles.contains(&CallRole::Server) { format!(" {tool:?}") } else { String::new() };
    format!("{adjectives}tool{name}{}", clauses.join(" and"))
}

/// A tool of the agent, which may fill a role.
struct CandidateTool {
    /// As a scenario names it.
    name: String,
    kind: ToolKind,
    resolution: Resolution,
    is_for_a_worker: bool,
}

impl CandidateTool {
    /// `preferred` comes first, if the agent has it.
    fn all_of(agent: &AgentConfig, preferred: &str, is_self_hosted: bool) -> Vec<Self> {
        let others = ToolKey::all_of(agent).into_iter().filter_map(|key| match key {
            ToolKey::Builtin(_) => None,
            ToolKey::OtherMcp { server } => Some(format!("{server}/{MCP_TOOL}")),
            ToolKey::Custom(_) | ToolKey::Mcp { .. } => Some(key.to_string()),
        });
        let builtins = [preferred].into_iter().chain(BUILTINS.map(Builtin::name));
        let known = builtins.filter(|name| why_unknown(agent, ToolName::parse(name)).is_none());
        let candidate = |name: String| {
            let (kind, resolution) = resolve(agent, ToolName::parse(&name));
            let is_in_the_sandbox =
                kind == ToolKind::Builtin && Builtin::named(&name).is_some_and(Builtin::runs_in_sandbox);
            Self { name, kind, resolution, is_for_a_worker: is_self_hosted && is_in_the_sandbox }
        };
        known.map(String::from).chain(others).map(candidate).collect()
    }

    fn has(&self, role: CallRole) -> bool {
        let (policy, is_enabled) = (self.resolution.policy(), self.resolution != Resolution::NotEnabled);
        match role {
            CallRole::Any => is_enabled && !self.is_for_a_worker,
            CallRole::Waits => self.has(CallRole::Ask) || self.has(CallRole::Custom),
            CallRole::Ask => matches!(policy, Some(Policy::AlwaysAsk | Policy::Auto)),
            CallRole::Allowed => {
                self.kind != ToolKind::Custom && matches!(policy, Some(Policy::AlwaysAllow | Policy::Auto))
            }
            CallRole::Auto => policy == Some(Policy::Auto),
            CallRole::Disabled => !is_enabled,
            CallRole::Builtin => is_enabled && self.kind == ToolKind::Builtin,
            CallRole::Mcp => is_enabled && self.kind == ToolKind::Mcp,
            CallRole::Custom => self.kind == ToolKind::Custom,
            CallRole::Worker => is_enabled && self.is_for_a_worker,
            CallRole::Server => is_enabled && self.kind != ToolKind::Custom && !self.is_for_a_worker,
        }
    }

    /// Under `auto`, the verdict that gives the call its roles.
    fn verdict_for(&self, roles: &[CallRole]) -> Option<Permission> {
        let asks = roles.iter().any(|role| matches!(role, CallRole::Any | CallRole::Waits | CallRole::Ask));
        self.has(CallRole::Auto).then_some(if asks { Permission::Ask } else { Permission::Allow })
    }

    fn input(&self, call: &ScriptedCall, agent: &AgentConfig) -> Option<RawJson> {
        let written = if self.name == call.tool { call.input.value() } else { Value::Null };
        let has_input = written.as_object().is_some_and(|fields| !fields.is_empty());
        let input = match self.kind {
            ToolKind::Custom => custom_input(&schema_of(agent, &self.name)?, &written)?,
            // A worker really runs it, so it gets only what is known to be harmless.
            ToolKind::Builtin | ToolKind::Mcp if has_input && !self.is_for_a_worker => written,
            ToolKind::Builtin => builtin_input(Builtin::named(&self.name)?),
            ToolKind::Mcp => return Some(RawJson::default()),
        };
        Some(RawJson::of(&input))
    }
}

pub fn schema_of(agent: &AgentConfig, wanted: &str) -> Option<Value> {
    agent.tools.iter().find_map(|tool| match tool {
        Tool::Custom { name, input_schema, .. } if name == wanted => Some(input_schema.value()),
        _ => None,
    })
}
