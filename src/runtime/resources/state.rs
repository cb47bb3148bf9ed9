//! The collections of a workspace, behind one lock.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use super::agent_history::AgentHistory;
use super::collection::Collection;
use super::memories::{Memories, Writer};
use super::work_queue::WorkQueue;
use crate::api::agent::Agent;
use crate::api::deployment::{Deployment, DeploymentRun};
use crate::api::dream::Dream;
use crate::api::environment::Environment;
use crate::api::file::File;
use crate::api::memory::Actor;
use crate::api::record::{Record, Resource, Stamp};
use crate::api::skill::Skill;
use crate::api::vault::{Credential, Vault};
use crate::project::{Fixture, Fixtures};
use crate::runtime::clock::{Clock, TimerId};
use crate::runtime::control::FindingLog;
use crate::runtime::meter::Meter;
use crate::runtime::outbound::Webhooks;
use crate::scenario::DreamScript;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{Id, IdSource};
use crate::wire::time::Timestamp;

pub struct Resources {
    pub agents: Collection<AgentHistory>,
    pub environments: Collection<Record<Environment>>,
    pub vaults: Collection<Record<Vault>>,
    pub files: Collection<File>,
    pub skills: Collection<Skill>,
    pub memory_stores: Collection<Memories>,
    pub deployments: Collection<Record<Deployment>>,
    pub deployment_runs: Collection<DeploymentRun>,
    /// For each deployment with an active schedule, the time of its next run, and the timer that starts it.
    pub next_runs: HashMap<Id, (Timestamp, TimerId)>,
    /// The fixtures' deployments whose schedule has not started. A test that is not about them must see no run.
    pub dormant_schedules: BTreeSet<Id>,
    pub dreams: Collection<Dream>,
    /// For the dreams that are created next, oldest first.
    pub dream_scripts: VecDeque<Arc<DreamScript>>,
    /// The skills and memory stores that were deleted. An id that was never here is taken on trust, and these are not.
    pub(super) deleted: BTreeSet<Id>,
    /// The skills that fixtures name, whether or not a folder defines them.
    pub(super) skills_of_fixtures: BTreeSet<Id>,
    /// By vault.
    pub(super) credentials: HashMap<Id, Collection<Record<Credential>>>,
    /// By environment.
    pub(super) work_queues: HashMap<Id, Arc<WorkQueue>>,
    pub(super) clock: Arc<Clock>,
    pub(super) webhooks: Arc<Webhooks>,
    pub(super) findings: Arc<FindingLog>,
    pub meter: Arc<Meter>,
    ids: IdSource,
}

/// A copy of the resources that belong to no session.
#[derive(Clone)]
pub struct Checkpoint {
    agents: Collection<AgentHistory>,
    environments: Collection<Record<Environment>>,
    vaults: Collection<Record<Vault>>,
    files: Collection<File>,
    skills: Collection<Skill>,
    memory_stores: Collection<Memories>,
    deployments: Collection<Record<Deployment>>,
    deleted: BTreeSet<Id>,
    credentials: HashMap<Id, Collection<Record<Credential>>>,
}

impl Resources {
    pub fn new(
        fixtures: &Fixtures,
        ids: IdSource,
        clock: &Arc<Clock>,
        webhooks: &Arc<Webhooks>,
        findings: &Arc<FindingLog>,
        meter: &Arc<Meter>,
    ) -> Self {
        let mut resources = Self {
            agents: Collection::with_aliases(&fixtures.aliases),
            environments: Collection::with_aliases(&fixtures.aliases),
            vaults: Collection::with_aliases(&fixtures.aliases),
            files: Collection::default(),
            skills: Collection::with_aliases(&fixtures.aliases),
            memory_stores: Collection::with_aliases(&fixtures.aliases),
            deployments: Collection::with_aliases(&fixtures.aliases),
            deployment_runs: Collection::default(),
            next_runs: HashMap::new(),
            dormant_schedules: fixtures.deployments.iter().map(|deployment| deployment.record.id).collect(),
            dreams: Collection::default(),
            dream_scripts: VecDeque::new(),
            deleted: BTreeSet::new(),
            skills_of_fixtures: fixtures.stand_ins.skills.clone(),
            credentials: HashMap::new(),
            work_queues: HashMap::new(),
            clock: clock.clone(),
            webhooks: webhooks.clone(),
            findings: findings.clone(),
            meter: meter.clone(),
            ids,
        };
        resources.add_fixtures(fixtures);
        resources
    }

    fn add_fixtures(&mut self, fixtures: &Fixtures) {
        fn records<T>(fixtures: &[Fixture<T>]) -> impl Iterator<Item = &Record<T>> {
            fixtures.iter().map(|fixture| &fixture.record)
        }
        let (now, stand_ins) = (self.clock.now(), &fixtures.stand_ins);
        self.add_missing(stand_ins.agents.values(), stand_ins.environments.values());
        self.add_missing(records(&fixtures.agents), records(&fixtures.environments));
        for vault in stand_ins.vaults.values().chain(records(&fixtures.vaults)) {
            self.vaults.push(vault.created(now));
        }
        for store in records(&fixtures.memory_stores) {
            self.memory_stores.push(Memories::new(store.created(now)));
        }
        for deployment in records(&fixtures.deployments) {
            self.deployments.push(deployment.created(now));
        }
        for (_, skill) in &fixtures.skills {
            self.skills.push(skill.created(now));
        }
    }

    /// Leaves out those that it has.
    pub fn add_missing<'a>(
        &mut self,
        agents: impl Iterator<Item = &'a Record<Agent>>,
        environments: impl Iterator<Item = &'a Record<Environment>>,
    ) {
        for agent in agents {
            if !self.agents.contains(agent.id) {
                self.agents.push(AgentHistory::new(agent.created(self.clock.now())));
            }
        }
        for environment in environments {
            if !self.environments.contains(environment.id) {
                self.environments.push(environment.created(self.clock.now()));
            }
        }
    }

    /// Under one seed, all workspaces would make the same ids.
    pub fn reseed(&mut self, seed: u64) {
        self.ids = IdSource::new(seed);
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let mut files = self.files.clone();
        for of_a_session in self.files.items().filter(|file| file.scope.is_some()) {
            files.remove(of_a_session.id.as_str()).ok();
        }
        Checkpoint {
            agents: self.agents.clone(),
            environments: self.environments.clone(),
            vaults: self.vaults.clone(),
            files,
            skills: self.skills.clone(),
            memory_stores: self.memory_stores.clone(),
            deployments: self.deployments.clone(),
            deleted: self.deleted.clone(),
            credentials: self.credentials.clone(),
        }
    }

    /// `ids` must not be those that made the checkpoint's resources, as a seed would give again.
    pub fn restore(&mut self, checkpoint: Checkpoint, ids: IdSource) {
        Checkpoint {
            agents: self.agents,
            environments: self.environments,
            vaults: self.vaults,
            files: self.files,
            skills: self.skills,
            memory_stores: self.memory_stores,
            deployments: self.deployments,
            deleted: self.deleted,
            credentials: self.credentials,
        } = checkpoint;
        self.ids = ids;
    }

    pub fn new_stamp<T: Resource>(&mut self) -> Stamp {
        Stamp { id: self.ids.next(T::PREFIX), created_at: self.clock.now() }
    }

    /// A store's memories, and what it takes to change them as `actor`.
    pub fn write_memories(&mut self, store: &str, actor: Actor) -> ApiResult<(&mut Memories, Writer<'_>)> {
        Ok((self.memory_stores.get_mut(store)?, Writer { actor, now: self.clock.now(), ids: &mut self.ids }))
    }

    /// The source of a new session's own ids.
    pub fn fork_ids(&mut self) -> IdSource {
        self.ids.fork()
    }

    pub fn work_queue(&mut self, environment: &str) -> ApiResult<Arc<WorkQueue>> {
        let environment = self.environments.get(environment)?;
        if !environment.body.is_self_hosted() {
            return Err(ApiError::invalid("Only a self_hosted environment has a work queue"));
        }
        let new_queue = || WorkQueue::new(environment.id, &self.clock);
        Ok(self.work_queues.entry(environment.id).or_insert_with(new_queue).clone())
    }
}
