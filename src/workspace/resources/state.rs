//! The collections of a workspace.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, LazyLock};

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
use crate::api::webhook::Webhook;
use crate::api::work::WorkState;
use crate::model::DreamScript;
use crate::project::Fixtures;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{Id, IdSource};
use crate::workspace::clock::Clock;
use crate::workspace::meter::Meter;

static NO_FIXTURES: LazyLock<Arc<Fixtures>> = LazyLock::new(Arc::default);

pub struct Resources {
    pub agents: Collection<AgentHistory>,
    pub environments: Collection<Record<Environment>>,
    pub vaults: Collection<Record<Vault>>,
    pub files: Collection<File>,
    pub skills: Collection<Skill>,
    pub memory_stores: Collection<Memories>,
    pub deployments: Collection<Record<Deployment>>,
    pub deployment_runs: Collection<DeploymentRun>,
    /// The fixtures' deployments whose schedule has not started. A test that is not about them must see no run.
    pub dormant_schedules: BTreeSet<Id>,
    pub dreams: Collection<Dream>,
    /// For the dreams that are created next, oldest first.
    pub dream_scripts: VecDeque<Arc<DreamScript>>,
    /// The skills and memory stores that were deleted. An id that was never here is taken on trust, and these are not.
    pub(super) deleted: BTreeSet<Id>,
    /// Those that it has taken up last.
    pub(super) fixtures: Arc<Fixtures>,
    /// By vault.
    pub(super) credentials: HashMap<Id, Collection<Record<Credential>>>,
    /// By environment.
    pub(super) work_queues: HashMap<Id, WorkQueue>,
    /// The workspace sends these when the job at hand is done, so that a receiver finds what it is told about.
    pub unsent_webhooks: Vec<Webhook>,
    /// What the job at hand has accepted, and the service may refuse. Each becomes a finding.
    pub warnings: Vec<String>,
    pub(super) clock: Clock,
    pub meter: Arc<Meter>,
    /// Is told the id of each resource that is made.
    pub on_new_id: Option<Box<dyn Fn(Id) + Send>>,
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
    fixtures: Arc<Fixtures>,
}

impl Resources {
    pub fn new(fixtures: &Arc<Fixtures>, ids: IdSource, clock: &Clock, meter: &Arc<Meter>) -> Self {
        let mut resources = Self {
            agents: Collection::default(),
            environments: Collection::default(),
            vaults: Collection::default(),
            files: Collection::default(),
            skills: Collection::default(),
            memory_stores: Collection::default(),
            deployments: Collection::default(),
            deployment_runs: Collection::default(),

            dormant_schedules: BTreeSet::new(),
            dreams: Collection::default(),
            dream_scripts: VecDeque::new(),
            deleted: BTreeSet::new(),
            fixtures: NO_FIXTURES.clone(),
            credentials: HashMap::new(),
            work_queues: HashMap::new(),
            clock: clock.clone(),
            unsent_webhooks: Vec::new(),
            warnings: Vec::new(),
            meter: meter.clone(),
            on_new_id: None,
            ids,
        };
        resources.replace_fixtures(fixtures);
        resources
    }

    /// Adds what is new in these fixtures, and replaces what they have changed. Nothing is removed.
    pub fn replace_fixtures(&mut self, new: &Arc<Fixtures>) {
        let old = std::mem::replace(&mut self.fixtures, new.clone());
        if Arc::ptr_eq(&old, new) {
            return;
        }
        let (now, changes) = (self.clock.now(), new.changes_since(&old));
        self.set_aliases(&new.aliases);
        self.add_missing(new.stand_ins.agents.values(), new.stand_ins.environments.values());
        for agent in changes.agents {
            // Rosters and clients may have pinned any version so far.
            let mut record = agent.created(now);
            let version_so_far = self.agents.get(agent.id.as_str()).map_or(1, |known| known.latest().body.version);
            record.body.version = record.body.version.max(version_so_far);
            self.agents.put(AgentHistory::new(record));
        }
        for environment in changes.environments {
            self.environments.put(environment.created(now));
        }
        for stand_in in new.stand_ins.vaults.values() {
            if !self.vaults.contains(stand_in.id) {
                self.vaults.push(stand_in.created(now));
            }
        }
        for vault in changes.vaults {
            self.vaults.put(vault.created(now));
        }
        for store in changes.memory_stores {
            match self.memory_stores.get_mut(store.id.as_str()) {
                Ok(memories) => memories.store = store.created(now),
                Err(_) => self.memory_stores.push(Memories::new(store.created(now))),
            }
        }
        for deployment in changes.deployments {
            if !self.deployments.contains(deployment.id) {
                self.dormant_schedules.insert(deployment.id);
            }
            self.deployments.put(deployment.created(now));
        }
        for skill in changes.skills {
            self.skills.put(skill.created(now));
        }
    }

    fn set_aliases(&mut self, aliases: &Arc<BTreeMap<Id, Id>>) {
        self.agents.set_aliases(aliases);
        self.environments.set_aliases(aliases);
        self.vaults.set_aliases(aliases);
        self.skills.set_aliases(aliases);
        self.memory_stores.set_aliases(aliases);
        self.deployments.set_aliases(aliases);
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
            fixtures: self.fixtures.clone(),
        }
    }

    /// `ids` must not be those that made the checkpoint's resources, as a seed would give again.
    pub fn restore(&mut self, checkpoint: Checkpoint, ids: IdSource) {
        let latest = self.fixtures.clone();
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
            fixtures: self.fixtures,
        } = checkpoint;
        self.replace_fixtures(&latest);
        self.ids = ids;
    }

    pub fn new_stamp<T: Resource>(&mut self) -> Stamp {
        let id = self.ids.next(T::PREFIX);
        self.on_new_id.iter().for_each(|tell| tell(id));
        Stamp { id, created_at: self.clock.now() }
    }

    /// A store's memories, and what it takes to change them as `actor`.
    pub fn write_memories(&mut self, store: &str, actor: Actor) -> ApiResult<(&mut Memories, Writer<'_>)> {
        Ok((self.memory_stores.get_mut(store)?, Writer { actor, now: self.clock.now(), ids: &mut self.ids }))
    }

    /// The source of a new session's own ids.
    pub fn fork_ids(&mut self) -> IdSource {
        self.ids.fork()
    }

    pub fn work_queue(&mut self, environment: &str) -> ApiResult<&mut WorkQueue> {
        let environment = self.environments.get(environment)?;
        if !environment.body.is_self_hosted() {
            return Err(ApiError::invalid("Only a self_hosted environment has a work queue"));
        }
        let queue =
            self.work_queues.entry(environment.id).or_insert_with(|| WorkQueue::new(environment.id, &self.clock));
        queue.expire_leases();
        Ok(queue)
    }

    /// `None` unless the session is self-hosted.
    pub fn work_state(&self, environment: Id, session: Id) -> Option<WorkState> {
        let mut work = self.work_queues.get(&environment)?.get(session.as_str()).ok()?;
        work.expire_lease(self.clock.now());
        Some(work.state)
    }
}
