//! The tools of a session's agent and its subagents that wait for the client.

use super::call::OfferedTool;
use crate::api::agent::tools::Policy;
use crate::api::agent::{AgentConfig, Builtin, SessionAgent};
use crate::engine::Executor;
use crate::model::subagents_of;
use crate::permission::{ToolKind, ToolName, resolve, why_unknown};

pub struct SessionTools {
    pub agent: SessionAgent,
    pub is_self_hosted: bool,
}

impl SessionTools {
    /// The session's own agent, and then each subagent with its name.
    pub fn agents(&self) -> Vec<(Option<&str>, &AgentConfig)> {
        let subagents = subagents_of(&self.agent, "").into_iter().map(|(name, config)| (Some(name), config));
        [(None, &*self.agent.primary.config)].into_iter().chain(subagents).collect()
    }

    /// `None` unless that agent has the tool, and a call of it can wait for the client.
    pub fn of_agent(&self, subagent: Option<&str>, name: &str) -> Option<OfferedTool> {
        let (_, agent) = self.agents().into_iter().find(|(known, _)| *known == subagent)?;
        if why_unknown(agent, ToolName::parse(name)).is_some() {
            return None;
        }
        let (kind, resolution) = resolve(agent, ToolName::parse(name));
        let is_for_a_worker = self.is_self_hosted && Builtin::named(name).is_some_and(Builtin::runs_in_sandbox);
        let executor = match kind {
            ToolKind::Custom => Executor::Client,
            ToolKind::Builtin if is_for_a_worker => Executor::Worker,
            ToolKind::Builtin | ToolKind::Mcp => Executor::Server,
        };
        let is_on_auto = resolution.policy() == Some(Policy::Auto);
        let asks = is_on_auto || resolution.policy() == Some(Policy::AlwaysAsk);
        let subagent = subagent.map(String::from);
        (asks || kind == ToolKind::Custom).then(|| OfferedTool {
            name: name.into(),
            kind,
            executor,
            asks,
            is_on_auto,
            subagent,
        })
    }

    /// The tool of this name, in each agent that has one.
    pub fn named(&self, name: &str) -> impl Iterator<Item = OfferedTool> {
        self.agents().into_iter().filter_map(move |(subagent, _)| self.of_agent(subagent, name))
    }

    /// The same tool in a subagent, if it asks there too.
    pub fn in_a_subagent(&self, tool: &OfferedTool) -> Option<OfferedTool> {
        let is_alike = |other: &OfferedTool| other.subagent.is_some() && other.kind == tool.kind && other.asks;
        self.named(&tool.name).find(is_alike).filter(|_| tool.subagent.is_none())
    }
}
