//! What a project's files define, and the same as the permission gate sees it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use super::draft::Fixture;
use super::stub::Stub;
use crate::api::agent::{Agent, SessionAgent, ThreadAgent};
use crate::api::deployment::Deployment;
use crate::api::environment::Environment;
use crate::api::memory::MemoryStore;
use crate::api::record::{Record, Resource};
use crate::api::skill::Skill;
use crate::api::vault::Vault;
use crate::engine::Settings;
use crate::gate::{Declared, Deployed, Expectations, Project, Reach};
use crate::model::Scenario;
use crate::permission::auto::AutoRule;
use crate::wire::diagnostic::{Diagnostic, Subject};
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
    /// With an error among them, the server does not start.
    pub diagnostics: Vec<Diagnostic>,
    /// The files and skill folders that were read.
    pub sources: Vec<PathBuf>,
    pub(super) agent_indexes: HashMap<Id, usize>,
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

impl Fixtures {
    pub fn project(&self) -> Project {
        let agent = |agent: &Fixture<Agent>| declared(agent, &agent.record.body.config.name, self.reach(agent));
        let environment =
            |found: &Fixture<Environment>| declared(found, &found.record.body.name, found.record.body.clone());
        let stores = self.memory_stores.iter().map(|store| declared(store, &store.record.body.name, ()));
        let vaults = self.vaults.iter().map(|vault| declared(vault, &vault.record.body.display_name, ()));
        Project::new(
            self.agents.iter().map(agent).collect(),
            self.environments.iter().map(environment).collect(),
            self.deployments.iter().map(deployed).collect(),
            stores.chain(vaults).collect(),
        )
    }

    pub fn has_nothing_to_gate(&self) -> bool {
        self.agents.is_empty() && self.environments.is_empty() && self.deployments.is_empty()
    }

    pub fn reach(&self, agent: &Fixture<Agent>) -> Reach {
        let (unseen, skill_urls) = (agent.unseen.clone(), agent.request.skill_urls.clone());
        Reach { unseen, skill_urls, ..Reach::of(&self.session_agent(&agent.record)) }
    }
}

fn deployed(fixture: &Fixture<Deployment>) -> Declared<Deployed> {
    let deployed = Deployed {
        deployment: fixture.record.body.clone(),
        unseen_agent: fixture.unseen.first().cloned(),
        outdated_agent: None,
    };
    declared(fixture, &fixture.record.body.name, deployed)
}

fn declared<T: Resource, Body>(fixture: &Fixture<T>, name: &str, body: Body) -> Declared<Body> {
    Declared {
        id: fixture.record.id,
        is_id_given: fixture.is_id_given,
        key: fixture.key.clone(),
        subject: Subject { kind: T::TYPE, name: name.into() },
        file: fixture.source_map.clone(),
        body,
    }
}
