//! Both forms of `multiagent`: the agents that an agent may delegate to.

use schemars::JsonSchema;
use serde::Serialize;

use super::model::Switch;
use super::reference::AgentReference;
use super::tools::misconfigured;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::shapes::{Patch, Shorthand, tagged};

/// The name of each thread in which an advisor is consulted.
pub const ADVISOR_NAME: &str = "anthropic.advisor";

tagged!(
    pub enum MultiagentParams {
        Coordinator {
            agents: Vec<RosterParam>,
        },
        #[serde(rename = "multiagent_20261001")]
        Members {
            #[serde(default)]
            advisor: Patch<Advisor>,
            #[serde(default)]
            subagents: Patch<PoolParams>,
            #[serde(default)]
            workflows: Patch<PoolParams>,
        },
    }
);

type RosterParam = Shorthand<String, RosterEntry>;

tagged!(
    pub enum RosterEntry {
        Agent {
            id: String,
            version: Option<i64>,
        },
        #[serde(rename = "self")]
        Own,
        Advisor {
            model: String,
        },
    }
);

tagged!(
    pub enum PoolParams {
        Enabled {
            #[serde(default)]
            inline_agents: Patch<Switch>,
            #[serde(default)]
            predefined_agents: Patch<Vec<RosterParam>>,
        },
        Disabled,
    }
);

tagged!(
    #[derive(Serialize)]
    pub enum Advisor {
        Enabled { model: String },
        Disabled,
    }
);

/// `A` is a reference in an agent, and a full copy in a session.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Multiagent<A> {
    Coordinator {
        agents: Vec<Member<A>>,
    },
    #[serde(rename = "multiagent_20261001")]
    Members {
        advisor: Advisor,
        subagents: Pool<A>,
        workflows: Pool<A>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Member<A> {
    Agent(A),
    Advisor {
        model: String,
        #[serde(rename = "type")]
        kind: &'static str,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Pool<A> {
    Enabled { inline_agents: Switch, predefined_agents: Vec<A> },
    Disabled,
}

impl<A> Member<A> {
    pub fn advisor(model: String) -> Self {
        Self::Advisor { model, kind: "advisor" }
    }

    fn agent(&self) -> Option<&A> {
        if let Self::Agent(agent) = self { Some(agent) } else { None }
    }
}

impl<A> Multiagent<A> {
    /// The saved agents that can run as threads.
    pub fn subagents(&self) -> Vec<&A> {
        match self {
            Self::Coordinator { agents } => agents.iter().filter_map(Member::agent).collect(),
            Self::Members { subagents: Pool::Enabled { predefined_agents, .. }, .. } => {
                predefined_agents.iter().collect()
            }
            Self::Members { .. } => Vec::new(),
        }
    }

    /// The saved agents that can run as threads or in workflows.
    pub fn members(&self) -> Vec<&A> {
        let mut members = self.subagents();
        members.extend(self.workflow_agents().into_iter().flat_map(|(predefined, _)| predefined));
        members
    }

    /// The advisor's model.
    pub fn advisor(&self) -> Option<&str> {
        match self {
            Self::Coordinator { agents } => agents.iter().find_map(|member| match member {
                Member::Advisor { model, .. } => Some(model.as_str()),
                Member::Agent(_) => None,
            }),
            Self::Members { advisor: Advisor::Enabled { model }, .. } => Some(model),
            Self::Members { advisor: Advisor::Disabled, .. } => None,
        }
    }

    /// `None` unless workflows are enabled. Else their saved agents, and whether they can define others.
    pub fn workflow_agents(&self) -> Option<(&[A], Switch)> {
        match self {
            Self::Members { workflows: Pool::Enabled { predefined_agents, inline_agents }, .. } => {
                Some((predefined_agents, *inline_agents))
            }
            _ => None,
        }
    }

    pub fn allows_inline_agents(&self) -> bool {
        matches!(self, Self::Members { subagents: Pool::Enabled { inline_agents: Switch::Enabled, .. }, .. })
    }

    pub fn try_map<B>(&self, convert: impl Fn(&A) -> ApiResult<B>) -> ApiResult<Multiagent<B>> {
        let pool = |pool: &Pool<A>| match pool {
            Pool::Disabled => Ok(Pool::Disabled),
            Pool::Enabled { inline_agents, predefined_agents } => {
                let predefined_agents = predefined_agents.iter().map(&convert).collect::<ApiResult<_>>()?;
                ApiResult::Ok(Pool::Enabled { inline_agents: *inline_agents, predefined_agents })
            }
        };
        let member = |member: &Member<A>| match member {
            Member::Agent(agent) => convert(agent).map(Member::Agent),
            Member::Advisor { model, kind } => Ok(Member::Advisor { model: model.clone(), kind }),
        };
        Ok(match self {
            Self::Coordinator { agents } => {
                Multiagent::Coordinator { agents: agents.iter().map(member).collect::<ApiResult<_>>()? }
            }
            Self::Members { advisor, subagents, workflows } => Multiagent::Members {
                advisor: advisor.clone(),
                subagents: pool(subagents)?,
                workflows: pool(workflows)?,
            },
        })
    }
}

/// Pins the entries of a roster to versions.
pub struct Roster<'a> {
    pub own: AgentReference,
    pub find: &'a dyn Fn(&str, Option<i64>) -> ApiResult<AgentReference>,
}

impl Roster<'_> {
    /// The newer form merges into a stored configuration of the same form, level by level.
    pub fn resolve(
        &self,
        params: MultiagentParams,
        stored: Option<&Multiagent<AgentReference>>,
    ) -> ApiResult<Multiagent<AgentReference>> {
        let (advisor, subagents, workflows) = match params {
            MultiagentParams::Coordinator { agents } => {
                return Ok(Multiagent::Coordinator { agents: self.members("multiagent.agents", agents, 1)? });
            }
            MultiagentParams::Members { advisor, subagents, workflows } => (advisor, subagents, workflows),
        };
        let (mut kept_advisor, kept_subagents, kept_workflows) = match stored {
            Some(Multiagent::Members { advisor, subagents, workflows }) => {
                (Some(advisor.clone()), Some(subagents), Some(workflows))
            }
            _ => (None, None, None),
        };
        advisor.apply(&mut kept_advisor);
        Ok(Multiagent::Members {
            advisor: kept_advisor.unwrap_or(Advisor::Disabled),
            subagents: self.pool("multiagent.subagents.predefined_agents", subagents, kept_subagents)?,
            workflows: self.pool("multiagent.workflows.predefined_agents", workflows, kept_workflows)?,
        })
    }

    fn pool(
        &self,
        path: &str,
        patch: Patch<PoolParams>,
        stored: Option<&Pool<AgentReference>>,
    ) -> ApiResult<Pool<AgentReference>> {
        let (inline_patch, agents_patch) = match (patch, stored) {
            (Patch::Keep, Some(stored)) => return Ok(stored.clone()),
            (Patch::Set(PoolParams::Disabled), _) => return Ok(Pool::Disabled),
            (Patch::Keep | Patch::Clear, _) => (Patch::Clear, Patch::Clear),
            (Patch::Set(PoolParams::Enabled { inline_agents, predefined_agents }), _) => {
                (inline_agents, predefined_agents)
            }
        };
        let (mut inline, mut predefined_agents) = match stored {
            Some(Pool::Enabled { inline_agents, predefined_agents }) => {
                (Some(*inline_agents), predefined_agents.clone())
            }
            _ => (None, Vec::new()),
        };
        inline_patch.apply(&mut inline);
        if let Some(entries) = agents_patch.replacement() {
            let agents: Option<_> =
                self.members(path, entries, 0)?.iter().map(|member| member.agent().copied()).collect();
            predefined_agents =
                agents.ok_or_else(|| ApiError::field(path, "an advisor belongs in multiagent.advisor"))?;
        }
        let inline_agents = inline.unwrap_or(Switch::Enabled);
        ensure(inline_agents == Switch::Enabled || !predefined_agents.is_empty(), || {
            ApiError::field(path, "must name at least one agent when inline_agents is disabled")
        })?;
        Ok(Pool::Enabled { inline_agents, predefined_agents })
    }

    fn members(&self, path: &str, entries: Vec<RosterParam>, min: usize) -> ApiResult<Vec<Member<AgentReference>>> {
        check::count(path, entries.len(), min, 20)?;
        let mut members = Vec::new();
        for (index, entry) in entries.into_iter().enumerate() {
            members.push(self.member(entry).map_err(|error| error.under(format_args!("{path}.{index}")))?);
        }
        let ids = members.iter().map(|member| member.agent().map(|agent| agent.id));
        if let Some((index, _)) = check::first_repeat(ids) {
            let error = misconfigured("a roster may name each agent, and an advisor, once");
            return Err(error.at(format_args!("{path}.{index}")));
        }
        // Documented: the advisor is echoed last.
        members.sort_by_key(|member| member.agent().is_none());
        Ok(members)
    }

    fn member(&self, entry: RosterParam) -> ApiResult<Member<AgentReference>> {
        match entry.expand(|id| RosterEntry::Agent { id, version: None }) {
            RosterEntry::Advisor { model } => Ok(Member::advisor(model)),
            RosterEntry::Agent { id, version } if id != self.own.id.as_str() => {
                check::version("version", version)?;
                Ok(Member::Agent((self.find)(&id, version)?))
            }
            RosterEntry::Own | RosterEntry::Agent { .. } => Ok(Member::Agent(self.own)),
        }
    }
}
