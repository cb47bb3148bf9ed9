//! A workspace's resources other than sessions, and the operations that all of them share.

use std::collections::HashMap;
use std::sync::Arc;

use super::agents::AgentHistory;
use super::queue::Queue;
use super::store::{Shown, Store};
use super::{Shared, Workspace, random_seed};
use crate::api::environment::Environment;
use crate::api::file::File;
use crate::api::record::{Metadata, MetadataPatch, Record, Resource};
use crate::api::vault::{Credential, CredentialCreate, Vault};
use crate::api::work::Work;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, IdSource};
use crate::wire::json::RawJson;
use crate::wire::time::Timestamp;

const MAX_CREDENTIALS: usize = 20;

pub struct Resources {
    pub agents: Store<AgentHistory>,
    pub environments: Store<Record<Environment>>,
    pub vaults: Store<Record<Vault>>,
    pub files: Store<File>,
    /// By vault.
    credentials: HashMap<Id, Store<Record<Credential>>>,
    /// By environment.
    pub(super) queues: HashMap<Id, Queue>,
    pub(super) ids: IdSource,
    pub(super) shared: Arc<Shared>,
}

impl Resources {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        let Shared { meter, config, .. } = &*shared;
        let (mut agents, mut environments) = (Store::new(meter), Store::new(meter));
        for fixture in &config.fixtures.agents {
            agents.insert(AgentHistory::new(fixture.record.created(shared.now())));
        }
        for fixture in &config.fixtures.environments {
            environments.insert(fixture.record.created(shared.now()));
        }
        let ids = IdSource::new(config.seed.unwrap_or_else(random_seed));
        let (vaults, files) = (Store::new(meter), Store::new(meter));
        Self { agents, environments, vaults, files, credentials: HashMap::new(), queues: HashMap::new(), ids, shared }
    }

    /// The id and the creation time of a new resource.
    pub fn mint<T: Resource>(&mut self) -> (Id, Timestamp) {
        (self.ids.next(T::PREFIX), self.shared.now())
    }
}

/// A kind of resource with a place in [`Resources`].
pub trait Shelved: Shown + Sized {
    /// `parent` is the id that comes first in the path, for kinds that belong to another resource.
    fn shelf<'a>(resources: &'a mut Resources, parent: &str) -> ApiResult<&'a mut Store<Self>>;

    /// Carries archiving or deleting over to what belongs to the resource with this id.
    fn cascade(_: &Workspace, _: &mut Resources, _: Id, _is_deleted: bool) {}

    /// The parent's id, as webhooks name it.
    fn vault_id(&self) -> Option<Id> {
        None
    }
}

impl Shelved for AgentHistory {
    fn shelf<'a>(resources: &'a mut Resources, _: &str) -> ApiResult<&'a mut Store<Self>> {
        Ok(&mut resources.agents)
    }
}

impl Shelved for Record<Environment> {
    fn shelf<'a>(resources: &'a mut Resources, _: &str) -> ApiResult<&'a mut Store<Self>> {
        Ok(&mut resources.environments)
    }

    fn cascade(_: &Workspace, resources: &mut Resources, id: Id, is_deleted: bool) {
        if is_deleted {
            resources.queues.remove(&id);
        }
    }
}

impl Shelved for Record<Vault> {
    fn shelf<'a>(resources: &'a mut Resources, _: &str) -> ApiResult<&'a mut Store<Self>> {
        Ok(&mut resources.vaults)
    }

    fn cascade(workspace: &Workspace, resources: &mut Resources, id: Id, is_deleted: bool) {
        for credential in resources.credentials.get_mut(&id).into_iter().flat_map(Store::items_mut) {
            if is_deleted || !credential.is_archived() {
                credential.archive(workspace.shared.now());
                workspace.announce(credential, if is_deleted { "deleted" } else { "archived" });
            }
        }
        if is_deleted {
            resources.credentials.remove(&id);
        }
    }
}

impl Shelved for Record<Credential> {
    fn shelf<'a>(resources: &'a mut Resources, vault: &str) -> ApiResult<&'a mut Store<Self>> {
        let vault = resources.vaults.get(vault)?.id;
        Ok(resources.credentials.entry(vault).or_insert_with(|| Store::new(&resources.shared.meter)))
    }

    fn vault_id(&self) -> Option<Id> {
        Some(self.body.vault_id)
    }
}

impl Shelved for File {
    fn shelf<'a>(resources: &'a mut Resources, _: &str) -> ApiResult<&'a mut Store<Self>> {
        Ok(&mut resources.files)
    }
}

impl Shelved for Work {
    fn shelf<'a>(resources: &'a mut Resources, environment: &str) -> ApiResult<&'a mut Store<Self>> {
        resources.queue(environment).map(|queue| &mut queue.items)
    }
}

impl Workspace {
    pub fn create<T: Resource>(&self, body: T, metadata: Metadata) -> ApiResult<RawJson>
    where
        Record<T>: Shelved,
    {
        self.create_in(&mut self.resources.lock(), "", body, metadata)
    }

    fn create_in<T: Resource>(
        &self,
        resources: &mut Resources,
        parent: &str,
        body: T,
        metadata: Metadata,
    ) -> ApiResult<RawJson>
    where
        Record<T>: Shelved,
    {
        let (id, now) = resources.mint::<T>();
        let record = Record::new(id, now, metadata, body)?;
        let shelf = Record::shelf(resources, parent)?;
        self.announce(&record, "created");
        Ok(shelf.insert(record))
    }

    pub fn update<T: Resource + Clone + PartialEq>(
        &self,
        [parent, id]: [&str; 2],
        patch: Option<MetadataPatch>,
        edit: impl FnOnce(&mut T) -> ApiResult<()>,
    ) -> ApiResult<RawJson>
    where
        Record<T>: Shelved,
    {
        let revise = |record: &mut Record<T>| {
            if let Some(revised) = record.revised(self.shared.now(), patch, edit)? {
                *record = revised;
                self.announce(record, "updated");
            }
            Ok(())
        };
        Ok(Record::shelf(&mut self.resources.lock(), parent)?.edit(id, revise)?.0)
    }

    pub fn archive<T: Shelved + AsMut<Record<T::Kind>>>(&self, [parent, id]: [&str; 2]) -> ApiResult<RawJson> {
        let resources = &mut *self.resources.lock();
        let (json, id) = T::shelf(resources, parent)?.edit(id, |item| {
            if !item.is_archived() {
                item.as_mut().archive(self.shared.now());
                self.announce(item, "archived");
            }
            Ok(item.key().0)
        })?;
        T::cascade(self, resources, id, false);
        Ok(json)
    }

    pub fn delete<T: Shelved>(&self, [parent, id]: [&str; 2]) -> ApiResult<Id> {
        let resources = &mut *self.resources.lock();
        let item = T::shelf(resources, parent)?.remove(id)?;
        self.announce(&item, "deleted");
        T::cascade(self, resources, item.key().0, true);
        Ok(item.key().0)
    }

    pub fn create_credential(&self, vault_id: &str, create: CredentialCreate) -> ApiResult<RawJson> {
        let resources = &mut *self.resources.lock();
        let vault = resources.vaults.get(vault_id)?;
        ensure(!vault.is_archived(), Vault::archived_error)?;
        let (credential, metadata) = create.into_parts(vault.id, self.shared.now())?;
        let shelf = Record::<Credential>::shelf(resources, vault_id)?;
        let active: Vec<_> = shelf.items().filter(|other| !other.is_archived()).collect();
        ensure(active.iter().all(|other| other.body.key() != credential.key()), || {
            ApiError::new(
                409,
                "An active credential with this mcp_server_url or secret_name already exists in the vault",
            )
            .no_retry()
        })?;
        ensure(active.len() < MAX_CREDENTIALS, || {
            ApiError::invalid(format_args!("A vault holds at most {MAX_CREDENTIALS} credentials"))
        })?;
        self.create_in(resources, vault_id, credential, metadata)
    }
}
