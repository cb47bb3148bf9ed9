//! What an agent reaches: its own tools, and those of every agent that it can start.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use super::sites::Sites;
use crate::api::agent::model::Switch;
use crate::api::agent::{AgentConfig, Builtin, SessionAgent, ThreadAgent};
use crate::permission::{Level, ToolKey};
use crate::wire::id::Id;

#[derive(Debug, Clone)]
pub struct Reach {
    pub own: ReachableAgent,
    /// Those that it can start. The service lets them start no others.
    pub others: Vec<ReachableAgent>,
    /// The members of its roster whose tools no file shows.
    pub unseen: Vec<String>,
    /// Its own skills that are fetched from a URL, and whose instructions and scripts no file shows.
    pub skill_urls: Vec<String>,
}

/// An agent whose tools are within reach.
#[derive(Debug, Clone)]
pub struct ReachableAgent {
    pub route: Route,
    pub id: Option<Id>,
    pub config: Arc<AgentConfig>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Own,
    Subagent,
    InlineSubagent,
    Workflow,
    InlineWorkflow,
}

impl ReachableAgent {
    fn new(route: Route, agent: &ThreadAgent) -> Self {
        Self { route, id: agent.id, config: agent.config.clone() }
    }

    pub fn level_of(&self, tool: ToolKey) -> Level {
        tool.level_in(&self.config)
    }

    /// Those that are enabled.
    pub fn web_tools(&self) -> impl Iterator<Item = Builtin> {
        Builtin::ALL.into_iter().filter(|tool| !tool.runs_in_sandbox() && self.config.has_enabled(*tool))
    }

    pub fn url_of(&self, server: &str) -> Option<&str> {
        self.config.mcp_servers.iter().find(|declared| declared.name() == server).map(|declared| declared.url())
    }
}

impl Reach {
    pub fn of(SessionAgent { primary, multiagent }: &SessionAgent) -> Self {
        let mut others = Vec::new();
        if let Some(roster) = multiagent {
            others.extend(roster.subagents().into_iter().map(|agent| ReachableAgent::new(Route::Subagent, agent)));
            // Documented: an inline agent has the tools of the session's agent, with the same policies.
            if roster.allows_inline_agents() {
                others.push(ReachableAgent::new(Route::InlineSubagent, primary));
            }
            if let Some((predefined, inline)) = roster.workflow_agents() {
                others.extend(predefined.iter().map(|agent| ReachableAgent::new(Route::Workflow, agent)));
                if inline == Switch::Enabled {
                    others.push(ReachableAgent::new(Route::InlineWorkflow, primary));
                }
            }
        }
        Self { own: ReachableAgent::new(Route::Own, primary), others, unseen: Vec::new(), skill_urls: Vec::new() }
    }

    /// Of an agent with no tools.
    pub fn nothing() -> Self {
        let own = ReachableAgent { route: Route::Own, id: None, config: Arc::default() };
        Self { own, others: Vec::new(), unseen: Vec::new(), skill_urls: Vec::new() }
    }

    /// The agent itself first, and no agent twice.
    pub fn agents(&self) -> Vec<&ReachableAgent> {
        let mut agents = vec![&self.own];
        for other in &self.others {
            if agents.iter().all(|reachable| reachable.id != other.id) {
                agents.push(other);
            }
        }
        agents
    }

    pub fn tools(&self) -> BTreeSet<ToolKey<'_>> {
        // Most agents have the same tools, and `collect` would sort all the repeats.
        let mut tools = BTreeSet::new();
        tools.extend(self.agents().into_iter().flat_map(|reachable| ToolKey::all_of(&reachable.config)));
        tools
    }

    /// The loosest level at which the tool is reached, and the first agent that has it so.
    pub fn loosest(&self, tool: ToolKey) -> (Level, &ReachableAgent) {
        let mut loosest = (self.own.level_of(tool), &self.own);
        for other in &self.others {
            let level = other.level_of(tool);
            if level > loosest.0 {
                loosest = (level, other);
            }
        }
        loosest
    }

    /// Documented: a subagent is bound by its own lists, and by those of the session's agent.
    pub fn sites(&self, reachable: &ReachableAgent, tool: Builtin) -> Sites {
        Sites::of(reachable.config.web_options(tool)).shared_with(&Sites::of(self.own.config.web_options(tool)))
    }
}
