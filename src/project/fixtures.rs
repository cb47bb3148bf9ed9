//! What a project's files define.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::body::Origin;
use super::file_error::FileError;
use super::problems::Problems;
use super::stub::Stub;
use crate::api::agent::{Agent, SessionAgent, ThreadAgent};
use crate::api::deployment::Deployment;
use crate::api::doubt::Doubts;
use crate::api::environment::Environment;
use crate::api::memory::MemoryStore;
use crate::api::record::{Record, Resource};
use crate::api::skill::Skill;
use crate::api::vault::Vault;
use crate::engine::Settings;
use crate::permission::auto::AutoRule;
use crate::permission::gate::Expectations;
use crate::scenario::Scenario;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;

#[derive(Debug, Default)]
pub struct Fixtures {
    pub agents: Vec<Fixture<Agent>>,
    pub environments: Vec<Fixture<Environment>>,
    pub memory_stores: Vec<Fixture<MemoryStore>>,
    pub vaults: Vec<Fixture<Vault>>,
    pub deployments: Vec<Fixture<Deployment>>,
    pub skills: Vec<(PathBuf, Skill)>,
    pub scenarios: Vec<Arc<Scenario>>,
    pub rules: Vec<AutoRule>,
    pub stubs: Vec<Arc<Stub>>,
    /// What each workspace starts with.
    pub settings: Settings,
    pub expectations: Expectations,
    pub stand_ins: StandIns,
    /// By an alias, the id that it leads to.
    pub aliases: Arc<BTreeMap<Id, Id>>,
    pub named: Option<Named>,
    pub problems: Problems,
    /// The files and skill folders that were read.
    pub sources: Vec<PathBuf>,
    pub(super) agent_indexes: HashMap<Id, usize>,
}

#[derive(Debug)]
pub struct Fixture<T> {
    /// Its times are set when a workspace copies it.
    pub record: Record<T>,
    /// Its path within its folder.
    pub key: String,
    pub(super) origin: Arc<Origin>,
    pub(super) is_id_given: bool,
    /// The agents that it names and that no file shows, or not in the version that it pins.
    pub(super) unseen: Vec<String>,
}

/// A file that the user named by itself.
#[derive(Debug)]
pub struct Named {
    pub key: String,
    /// `None` unless it defines a resource.
    pub id: Option<Id>,
}

/// For what the files name by id and do not define. On the service it exists, so sessions and runs must find it.
#[derive(Debug, Default)]
pub struct StandIns {
    /// They have no tools.
    pub agents: BTreeMap<Id, Record<Agent>>,
    pub environments: BTreeMap<Id, Record<Environment>>,
    pub vaults: BTreeMap<Id, Record<Vault>>,
    /// These are only taken on trust.
    pub skills: BTreeSet<Id>,
}

impl<T> Fixture<T> {
    pub fn path(&self) -> &Path {
        &self.origin.source.path
    }

    /// Notes what the service would refuse of it, or may refuse.
    pub(super) fn note_review(&self, review: ApiResult<Doubts>, problems: &mut Problems) {
        match review {
            Ok(doubts) => problems.warnings.extend(doubts.iter().map(|doubt| FileError::new(self.path(), doubt))),
            Err(error) => problems.refusals.push(self.origin.locate(&error)),
        }
    }
}

impl Fixtures {
    /// The id that an alias leads to. Any other id is itself.
    pub fn current_id(&self, id: Id) -> Id {
        self.aliases.get(&id).copied().unwrap_or(id)
    }

    /// The same, for an id as a client wrote it.
    pub fn current_text<'a>(&'a self, id: &'a str) -> &'a str {
        self.aliases.iter().find(|(alias, _)| alias.as_str() == id).map_or(id, |(_, current)| current.as_str())
    }

    pub(super) fn agent(&self, id: Id) -> Option<&Fixture<Agent>> {
        self.agents.get(*self.agent_indexes.get(&id)?)
    }

    /// The agent as a session would run it. If its roster names an agent that did not load, it has no roster.
    pub fn session_agent(&self, agent: &Record<Agent>) -> SessionAgent {
        let primary = ThreadAgent::saved(agent.reference(), agent.body.config.clone());
        let with_roster = SessionAgent::new(primary.clone(), agent.body.multiagent.as_deref(), |member| {
            let found = self.agent(member.id).map(|agent| &agent.record).or(self.stand_ins.agents.get(&member.id));
            Ok(found.ok_or_else(|| Agent::not_found(member.id.as_str()))?.body.config.clone())
        });
        with_roster.unwrap_or(SessionAgent { primary, multiagent: None })
    }
}
