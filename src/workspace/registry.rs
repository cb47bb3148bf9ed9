//! Which key stands for which workspace.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use uuid::Uuid;

use super::checkpoint::WorkspaceTemplate;
use super::closed::ClosedWorkspaces;
use super::executor::SerialExecutor;
use super::handle::WorkspaceHandle;
use super::key::{KeyHash, hash_of, is_session_token, label, parse_session_token, workspace_id};
use super::meter::Meter;
use super::run_router::RunRouter;
use super::shared::{Outbound, ReloadableFixtures, Shared};
use super::state::Workspace;
use crate::api::environment::Environment;
use crate::api::record::Record;
use crate::project::Fixtures;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, UniqueIds};

pub const DEFAULT_STATE_MB: usize = 1024;
const ENVIRONMENT_KEY_PREFIX: &str = "mock-environment-key-";

#[derive(Default)]
pub struct ServerConfig {
    pub fixtures: Fixtures,
    pub seed: Option<u64>,
    /// Turns the setting `improvise` on in every workspace.
    pub improvises: bool,
    pub outbound: Outbound,
    pub max_state_mb: Option<usize>,
    /// Every workspace will be saved as a page, which shows its deleted sessions too.
    pub keeps_deleted_sessions: bool,
    /// Is shown each workspace that is reset or forgotten, for one report at the end.
    pub on_close: Option<CloseHook>,
    pub forget_idle: Option<Duration>,
    /// Of browser pages, besides those on loopback.
    pub allowed_origins: Vec<String>,
    /// It serves one test at a time, whose report also covers the keys that no test was given.
    pub checks_other_keys: bool,
}

pub type CloseHook = Box<dyn Fn(&mut Workspace) + Send + Sync>;

/// Whom a key stands for.
#[derive(Clone)]
pub struct Caller {
    pub workspace: Arc<WorkspaceHandle>,
    /// Set for an environment key, and for a session token.
    pub environment: Option<Id>,
    /// Set for a session token, which comes with a work item.
    pub session: Option<Id>,
}

impl Caller {
    pub fn owner_of(workspace: Arc<WorkspaceHandle>) -> Self {
        Self { workspace, environment: None, session: None }
    }
}

/// A stream that nobody reads can keep a closed workspace alive, and a reset must not wait for that.
const FREEING_TIME: Duration = Duration::from_secs(5);

pub struct WorkspaceRegistry {
    pub shared: Arc<Shared>,
    pub closed: ClosedWorkspaces,
    pub forget_idle: Option<Duration>,
    pub checks_other_keys: bool,
    on_close: Option<CloseHook>,
    /// The threads that serve connections read it, so nothing slow happens under its lock.
    keys: RwLock<KeyTable>,
}

/// By the hash of each key, because someone will send a real one.
#[derive(Default)]
struct KeyTable {
    api_keys: BTreeMap<KeyHash, ApiKey>,
    /// Each with the API key that it was issued to, and its environment.
    environment_keys: BTreeMap<KeyHash, (KeyHash, Id)>,
    last_sequence: u64,
}

struct ApiKey {
    workspace: Arc<WorkspaceHandle>,
    environment_keys: Vec<KeyHash>,
    /// Set while copies of the workspace take its requests.
    router: Option<Arc<RunRouter>>,
}

impl ApiKey {
    /// The one in which its client works now.
    fn newest_workspace(&self) -> Arc<WorkspaceHandle> {
        self.router.as_ref().and_then(|router| router.newest()).unwrap_or_else(|| self.workspace.clone())
    }
}

impl KeyTable {
    fn worker(&self, environment_key: &KeyHash, session: Option<Id>) -> Option<Caller> {
        let (owner, environment) = self.environment_keys.get(environment_key)?;
        Some(Caller {
            workspace: self.api_keys.get(owner)?.workspace.clone(),
            environment: Some(*environment),
            session,
        })
    }

    fn leads_to(&self, workspace: &Arc<WorkspaceHandle>) -> bool {
        self.api_keys.get(&workspace.key).is_some_and(|key| Arc::ptr_eq(&key.workspace, workspace))
    }

    /// With its environment keys.
    fn remove(&mut self, key: &KeyHash) {
        for environment_key in self.api_keys.remove(key).into_iter().flat_map(|key| key.environment_keys) {
            self.environment_keys.remove(&environment_key);
        }
    }

    fn insert(&mut self, workspace: Arc<WorkspaceHandle>) {
        self.api_keys.insert(workspace.key, ApiKey { workspace, environment_keys: Vec::new(), router: None });
    }
}

impl WorkspaceRegistry {
    pub fn new(config: ServerConfig) -> Arc<Self> {
        let shared = Arc::new(Shared {
            fixtures: ReloadableFixtures::new(config.fixtures, config.improvises),
            seed: config.seed,
            meter: Meter::new(config.max_state_mb.unwrap_or(DEFAULT_STATE_MB)),
            ids: UniqueIds::new(config.seed),
            outbound: config.outbound,
            http: Arc::default(),
            keeps_deleted_sessions: config.keeps_deleted_sessions,
        });
        let ServerConfig { forget_idle, checks_other_keys, on_close, .. } = config;
        Arc::new(Self {
            shared,
            closed: ClosedWorkspaces::default(),
            forget_idle,
            checks_other_keys,
            on_close,
            keys: RwLock::default(),
        })
    }

    /// `None` for a key that has no workspace yet.
    pub fn known_caller(&self, key: &[u8]) -> ApiResult<Option<Caller>> {
        let (hash, keys) = (hash_of(key), self.keys.read());
        let worker = if key.starts_with(ENVIRONMENT_KEY_PREFIX.as_bytes()) {
            keys.worker(&hash, None)
        } else if is_session_token(key) {
            parse_session_token(key).and_then(|(environment_key, session)| keys.worker(&environment_key, Some(session)))
        } else {
            return Ok(keys.api_keys.get(&hash).map(|key| Caller::owner_of(key.workspace.clone())));
        };
        let hint = "this environment key or session token ended with a reset or a restart";
        worker.map(Some).ok_or_else(|| ApiError::new(401, "Invalid bearer token").hint(hint))
    }

    /// Any key that is new gets a workspace.
    pub fn caller(&self, key: &[u8]) -> ApiResult<Caller> {
        if let Some(caller) = self.known_caller(key)? {
            return Ok(caller);
        }
        self.shared.meter.admit(0)?;
        let (hash, keys) = (hash_of(key), &mut *self.keys.write());
        if let Some(made_meanwhile) = keys.api_keys.get(&hash) {
            return Ok(Caller::owner_of(made_meanwhile.workspace.clone()));
        }
        keys.last_sequence += 1;
        let forgotten_errors = self.closed.take_forgotten_errors(workspace_id(&hash));
        let workspace = self.start(hash, keys.last_sequence, label(key), |new| new.findings.extend(forgotten_errors));
        keys.insert(workspace.clone());
        Ok(Caller::owner_of(workspace))
    }

    fn start(
        &self,
        key: KeyHash,
        sequence: u64,
        label: String,
        prepare: impl FnOnce(&mut Workspace) + Send + 'static,
    ) -> Arc<WorkspaceHandle> {
        let shared = self.shared.clone();
        let executor = SerialExecutor::start(move |executor| {
            let mut workspace = Workspace::new(shared, workspace_id(&key), label, executor);
            prepare(&mut workspace);
            workspace
        });
        WorkspaceHandle::new(key, sequence, executor)
    }

    /// No request reaches it until it is added to the key's router.
    pub fn start_copy(&self, original: &WorkspaceHandle, template: &mut WorkspaceTemplate) -> Arc<WorkspaceHandle> {
        let mut own = template.clone();
        own.ids = template.ids.fork();
        self.start(original.key, original.sequence, own.label.clone(), |copy| copy.apply_template(own))
    }

    pub fn issue_environment_key(
        &self,
        handle: &WorkspaceHandle,
        environment: &Record<Environment>,
    ) -> ApiResult<String> {
        ensure(environment.body.is_self_hosted(), || ApiError::mock(400, "only a self_hosted environment has keys"))?;
        let key = format!("{ENVIRONMENT_KEY_PREFIX}{}", Uuid::new_v4().simple());
        let (hash, keys) = (hash_of(key.as_bytes()), &mut *self.keys.write());
        if let Some(owner) = keys.api_keys.get_mut(&handle.key) {
            owner.environment_keys.push(hash);
            keys.environment_keys.insert(hash, (handle.key, environment.id));
        }
        Ok(key)
    }

    /// Closes the key's workspace. A new one starts from its checkpoint, or at the key's next request.
    pub async fn reset(self: &Arc<Self>, key: &[u8]) {
        let hash = hash_of(key);
        self.closed.take_forgotten_errors(workspace_id(&hash));
        let Some(handle) = self.current(&hash) else { return };
        let (registry, executor) = (self.clone(), handle.executor.clone());
        executor.run(move |workspace| registry.reset_now(&handle, workspace)).await;
        // A full server tells clients to reset, so the next request must find the room that this one makes.
        if !self.shared.meter.has_spare_room() {
            tokio::time::timeout(FREEING_TIME, executor.dropped()).await.ok();
        }
    }

    fn reset_now(&self, handle: &Arc<WorkspaceHandle>, workspace: &mut Workspace) {
        let successor = workspace.checkpoint.take().map(|checkpoint| {
            let ids = workspace.resources.fork_ids();
            self.start(handle.key, handle.sequence, workspace.label.clone(), |successor| {
                successor.restore(checkpoint.clone(), ids);
                successor.checkpoint = Some(checkpoint);
            })
        });
        self.closed.note_sessions_of(workspace);
        let mut keys = self.keys.write();
        // Another reset can have come first.
        if keys.leads_to(handle) {
            keys.remove(&handle.key);
            successor.into_iter().for_each(|successor| keys.insert(successor));
            drop(keys);
            self.close(workspace);
        }
    }

    /// With a router, the requests of the workspace's key and of its environment keys go to the router's runs.
    pub fn set_router(&self, original: &Arc<WorkspaceHandle>, router: Option<Arc<RunRouter>>) {
        let keys = &mut *self.keys.write();
        if keys.leads_to(original) {
            keys.api_keys.entry(original.key).and_modify(|key| key.router = router);
        }
    }

    pub fn router_of(&self, original: &WorkspaceHandle) -> Option<Arc<RunRouter>> {
        self.keys.read().api_keys.get(&original.key)?.router.clone()
    }

    /// Frees those that nobody has used for this long, with their checkpoints. Gives their ids.
    pub async fn forget_idle_workspaces(self: &Arc<Self>, time: Duration) -> Vec<Id> {
        let mut forgotten = Vec::new();
        let handles: Vec<_> = self.keys.read().api_keys.values().map(|key| key.workspace.clone()).collect();
        for handle in handles.into_iter().filter(|handle| handle.usage.has_been_idle_for(time)) {
            let (registry, executor) = (self.clone(), handle.executor.clone());
            forgotten
                .extend(executor.run(move |workspace| registry.forget_if_still_idle(&handle, workspace, time)).await);
        }
        forgotten
    }

    fn forget_if_still_idle(
        &self,
        handle: &Arc<WorkspaceHandle>,
        workspace: &mut Workspace,
        time: Duration,
    ) -> Option<Id> {
        let errors = workspace.findings_if_stopped().errors();
        let mut keys = self.keys.write();
        if !keys.leads_to(handle) || !handle.usage.has_been_idle_for(time) {
            return None;
        }
        // Under one lock, so that a request finds either the workspace or its errors.
        keys.remove(&handle.key);
        if self.on_close.is_none() {
            self.closed.note_forgotten(workspace.id, errors);
        }
        drop(keys);
        self.close(workspace);
        Some(workspace.id)
    }

    /// For a workspace that its key no longer leads to.
    pub fn close(&self, workspace: &mut Workspace) {
        if let Some(on_close) = &self.on_close {
            on_close(workspace);
        }
        workspace.close();
    }

    pub(super) fn current(&self, key: &KeyHash) -> Option<Arc<WorkspaceHandle>> {
        self.keys.read().api_keys.get(key).map(|key| key.workspace.clone())
    }

    /// Oldest first.
    pub fn workspaces(&self) -> Vec<Arc<WorkspaceHandle>> {
        let mut workspaces: Vec<_> = self.keys.read().api_keys.values().map(ApiKey::newest_workspace).collect();
        workspaces.sort_by_key(|workspace| workspace.sequence);
        workspaces
    }

    pub fn find(&self, id: &str) -> Option<Arc<WorkspaceHandle>> {
        self.keys.read().api_keys.values().find(|key| key.workspace.id.as_str() == id).map(ApiKey::newest_workspace)
    }

    /// Ends every stream and every wait, as soon as its workspace gets to it.
    pub fn end_visits(&self) {
        for key in self.keys.read().api_keys.values() {
            let runs = key.router.iter().flat_map(|router| router.under_way()).map(|run| run.workspace.clone());
            for handle in runs.chain([key.workspace.clone()]).filter(|handle| handle.usage.has_visitors()) {
                handle.executor.post(Workspace::close);
            }
        }
    }
}
