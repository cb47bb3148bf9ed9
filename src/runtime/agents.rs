//! Agents and their versions.

use std::sync::Arc;

use super::Workspace;
use super::store::{Shown, Store, Stored, render};
use crate::api::agent::multiagent::{Multiagent, MultiagentParams, Roster};
use crate::api::agent::{Agent, AgentCreate, AgentReference, AgentUpdate, InKeyOrder, SessionAgent, ThreadAgent};
use crate::api::record::Record;
use crate::api::session::AgentChoice;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::json::RawJson;
use crate::wire::page::{ALL_KEYS, Keys, Page, Paging};
use crate::wire::shapes::Patch;
use crate::wire::time::Timestamp;

pub struct AgentHistory {
    latest: Record<Agent>,
    /// Version 1 first.
    earlier: Vec<Record<Agent>>,
    earlier_bytes: usize,
}

impl AgentHistory {
    pub(super) fn new(latest: Record<Agent>) -> Self {
        Self { latest, earlier: Vec::new(), earlier_bytes: 0 }
    }

    /// Observed: every version shows the agent's `archived_at`.
    pub fn version(&self, version: Option<i64>) -> Option<Record<Agent>> {
        let record = match version.filter(|version| *version != self.latest.body.version) {
            Some(version) => self.earlier.get(usize::try_from(version).ok()?.checked_sub(1)?)?,
            None => &self.latest,
        };
        let mut record = record.clone();
        record.archived_at = self.latest.archived_at;
        Some(record)
    }

    pub fn versions(&self, paging: &Paging) -> Page {
        let numbers = |keys: Keys| {
            ((*keys.start()).max(1)..=self.latest.body.version.min(*keys.end())).map(|number| (number, number))
        };
        paging.cut(ALL_KEYS, numbers, |number| render(&self.version(Some(number))))
    }
}

impl Stored for AgentHistory {
    type Kind = Agent;

    fn key(&self) -> (Id, Timestamp) {
        self.latest.key()
    }
}

impl Shown for AgentHistory {
    fn json(&self) -> RawJson {
        RawJson::of(&InKeyOrder(&self.latest))
    }

    fn is_archived(&self) -> bool {
        self.latest.is_archived()
    }

    fn hidden_bytes(&self) -> usize {
        self.earlier_bytes
    }
}

impl AsMut<Record<Agent>> for AgentHistory {
    fn as_mut(&mut self) -> &mut Record<Agent> {
        &mut self.latest
    }
}

impl Store<AgentHistory> {
    fn pinned(&self, id: &str, version: Option<i64>) -> ApiResult<Record<Agent>> {
        check::version("agent.version", version)?;
        let missing = || ApiError::new(404, format_args!("agent.version: {} not found", version.unwrap_or_default()));
        self.get(id)?.version(version).ok_or_else(missing)
    }

    fn roster(
        &self,
        own: AgentReference,
        params: MultiagentParams,
        stored: Option<&Multiagent<AgentReference>>,
    ) -> ApiResult<Box<Multiagent<AgentReference>>> {
        Roster { own, find: &|id, version| self.pinned(id, version)?.as_subagent() }
            .resolve(params, stored)
            .map(Box::new)
    }

    /// The copy that a new session keeps.
    pub(super) fn for_session(&self, choice: AgentChoice) -> ApiResult<SessionAgent> {
        let (id, version, overrides) = choice.into_parts();
        let agent = self.pinned(&id, version)?;
        ensure(!agent.is_archived(), || {
            ApiError::invalid(format_args!("agent {id} is archived and cannot be used to create a session"))
        })?;
        let config = match overrides {
            Some(changes) => Arc::new(agent.body.config.overridden(changes)?),
            None => agent.body.config.clone(),
        };
        let primary = ThreadAgent::saved(agent.reference(), config);
        let copy = |member: &AgentReference| match member.id == agent.id {
            true => Ok(primary.clone()),
            false => {
                Ok(ThreadAgent::saved(*member, self.pinned(member.id.as_str(), Some(member.version))?.body.config))
            }
        };
        let multiagent = agent.body.multiagent.as_ref().map(|roster| roster.try_map(copy).map(Box::new)).transpose()?;
        Ok(SessionAgent { primary, multiagent })
    }
}

impl Workspace {
    pub fn create_agent(&self, create: AgentCreate) -> ApiResult<RawJson> {
        let (config, multiagent, metadata) = create.into_parts()?;
        let mut resources = self.resources.lock();
        let (id, now) = resources.mint::<Agent>();
        let multiagent =
            multiagent.map(|params| resources.agents.roster(AgentReference::new(id, 1), params, None)).transpose()?;
        let history = AgentHistory::new(Record::new(
            id,
            now,
            metadata,
            Agent { config: Arc::new(config), multiagent, version: 1 },
        )?);
        self.announce(&history, "created");
        Ok(resources.agents.insert(history))
    }

    pub fn update_agent(&self, id: &str, update: AgentUpdate) -> ApiResult<RawJson> {
        let agents = &mut self.resources.lock().agents;
        let latest = &agents.get(id)?.latest;
        let expected = update.version;
        check::version("version", expected)?;
        let (changes, multiagent, metadata) = update.into_parts();
        let revised = latest.revised(self.shared.now(), metadata, |agent| {
            ensure(expected.is_none_or(|version| version == agent.version), || {
                ApiError::new(409, "Concurrent modification detected. Please fetch the latest version and retry.")
                    .hint(format_args!("the latest version is {}", agent.version))
            })?;
            agent.config = Arc::new((*agent.config).clone().changed(changes).map_err(|error| error.under("agent"))?);
            agent.multiagent = match multiagent {
                Patch::Keep => agent.multiagent.take(),
                Patch::Clear => None,
                Patch::Set(params) => Some(agents.roster(latest.reference(), params, agent.multiagent.as_deref())?),
            };
            Ok(())
        })?;
        let Some(mut revised) = revised else { return Ok(RawJson::of(&InKeyOrder(latest))) };
        revised.body.version += 1;
        let own = revised.reference();
        if let Some(roster) = &mut revised.body.multiagent {
            **roster = roster.try_map(|member| Ok(if member.id == own.id { own } else { *member }))?;
        }
        let supersede = |history: &mut AgentHistory| {
            history.earlier_bytes += 3 * history.json().text().len();
            history.earlier.push(std::mem::replace(&mut history.latest, revised));
            self.announce(history, "updated");
            Ok(())
        };
        Ok(agents.edit(id, supersede)?.0)
    }
}
