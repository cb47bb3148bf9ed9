//! The whole server's state: which key stands for which workspace.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use uuid::Uuid;

use super::cases::test_state::{Exploration, TestState};
use super::deployments;
use super::former::FormerWorkspaces;
use super::ids::UniqueIds;
use super::inspection::capture::take_snapshot;
use super::inspection::snapshots::Snapshots;
use super::key::{KeyHash, hash_of, is_session_token, parse_session_token};
use super::meter::Meter;
use super::outbound::{HttpClient, Outbound};
use super::reloadable::ReloadableFixtures;
use super::strand::Strand;
use super::workspace::{Shared, Workspace};
use crate::contract::{Findings, Report, Standard};
use crate::project::Fixtures;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{Id, Prefix};

pub const DEFAULT_STATE_MB: usize = 1024;
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);
const ENVIRONMENT_KEY_PREFIX: &str = "mock-environment-key-";
const WORKSPACE_PREFIX: Prefix = Prefix::new("wrkspc");

#[derive(Default)]
pub struct ServerConfig {
    pub fixtures: Fixtures,
    pub seed: Option<u64>,
    pub outbound: Outbound,
    pub max_state_mb: Option<usize>,
    /// Findings outlive the reset of their workspace, for one report at the end.
    pub keeps_findings: bool,
    /// Set if all workspaces are to be saved as one page, with the findings that count by this.
    pub page_standard: Option<Standard>,
    pub forget_idle: Option<Duration>,
    /// Of browser pages, besides those on loopback.
    pub allowed_origins: Vec<String>,
}

/// Whom a key stands for.
#[derive(Clone)]
pub struct Caller {
    pub workspace: Arc<Workspace>,
    /// Set for an environment key, and for a session token.
    pub environment: Option<Id>,
    /// Set for a session token, which comes with a work item.
    pub session: Option<Id>,
}

impl Caller {
    fn owner_of(workspace: Arc<Workspace>) -> Self {
        Self { workspace, environment: None, session: None }
    }

    fn is_idle_owner(&self, time: Duration) -> bool {
        self.environment.is_none() && self.workspace.usage.has_been_idle_for(time)
    }
}

pub struct Mock {
    pub shared: Shared,
    /// Random even under `--seed`.
    pub inspector_token: String,
    pub allowed_origins: Vec<String>,
    /// Makes workspaces, and answers the requests that have a key and no workspace.
    pub lobby: Strand,
    /// For the routes that take no key. The inspector's can have to wait for any workspace.
    pub keyless_strand: Strand,
    pub former: FormerWorkspaces,
    page: Option<(Snapshots, Standard)>,
    forget_idle: Option<Duration>,
    /// By the hash of the key, because someone will send a real one.
    callers: RwLock<BTreeMap<KeyHash, Caller>>,
    workspaces_made: AtomicU64,
    /// The tests that run cases in their own process, by their key.
    tests: Mutex<HashMap<KeyHash, TestState>>,
}

impl Mock {
    pub fn new(config: ServerConfig) -> Arc<Self> {
        let shared = Shared {
            fixtures: ReloadableFixtures::new(config.fixtures),
            seed: config.seed,
            meter: Meter::new(config.max_state_mb.unwrap_or(DEFAULT_STATE_MB)),
            ids: Arc::new(UniqueIds::new(config.seed)),
            outbound: config.outbound,
            http: Arc::new(HttpClient::default()),
            saves_page: config.page_standard.is_some(),
        };
        let page = config.page_standard.map(|standard| (Snapshots::new(&shared.meter), standard));
        Arc::new(Self {
            shared,
            page,
            inspector_token: Uuid::new_v4().simple().to_string(),
            callers: RwLock::default(),
            workspaces_made: AtomicU64::new(0),
            allowed_origins: config.allowed_origins,
            lobby: Strand::default(),
            keyless_strand: Strand::default(),
            former: FormerWorkspaces::new(config.keeps_findings),
            forget_idle: config.forget_idle,
            tests: Mutex::default(),
        })
    }

    /// `None` for a key that has no workspace yet. It is quick.
    pub fn known_caller(&self, key: &[u8]) -> ApiResult<Option<Caller>> {
        if let Some(caller) = self.callers.read().get(&hash_of(key)) {
            return Ok(Some(caller.clone()));
        }
        if !key.starts_with(ENVIRONMENT_KEY_PREFIX.as_bytes()) && !is_session_token(key) {
            return Ok(None);
        }
        let hint = "this environment key or session token ended with a reset or a restart";
        self.bearer_of(key).map(Some).ok_or_else(|| ApiError::new(401, "Invalid bearer token").hint(hint))
    }

    /// Any key that is new gets a workspace.
    pub fn caller(&self, key: &[u8]) -> ApiResult<Caller> {
        if let Some(caller) = self.known_caller(key)? {
            return Ok(caller);
        }
        self.shared.meter.admit(0)?;
        let hash = hash_of(key);
        let sequence = self.workspaces_made.fetch_add(1, Ordering::Relaxed);
        let workspace = Workspace::new(&self.shared, workspace_id(&hash), label(key), sequence, Strand::default());
        if let Some(finding) = self.former.take_forgotten_errors(workspace.id) {
            workspace.findings.add(finding);
        }
        let new = Caller::owner_of(Arc::new(workspace));
        Ok(self.callers.write().entry(hash).or_insert_with(|| new.clone()).clone())
    }

    fn bearer_of(&self, token: &[u8]) -> Option<Caller> {
        let (environment_key, session) = parse_session_token(token)?;
        let worker = self.callers.read().get(&environment_key).filter(|caller| caller.environment.is_some())?.clone();
        Some(Caller { session: Some(session), ..worker })
    }

    pub fn issue_environment_key(&self, workspace: &Arc<Workspace>, environment: &str) -> ApiResult<String> {
        let environment = workspace.resources.lock().environments.get(environment)?.clone();
        if !environment.body.is_self_hosted() {
            return Err(ApiError::mock(400, "only a self_hosted environment has keys"));
        }
        let key = format!("{ENVIRONMENT_KEY_PREFIX}{}", Uuid::new_v4().simple());
        let hash = hash_of(key.as_bytes());
        workspace.add_environment_key(hash);
        let caller = Caller { environment: Some(environment.id), ..Caller::owner_of(workspace.clone()) };
        self.callers.write().insert(hash, caller);
        Ok(key)
    }

    /// Ends the key's workspace. A new one starts from its checkpoint, or at the key's next request.
    pub fn reset(&self, key: &[u8]) {
        let key = hash_of(key);
        self.former.take_forgotten_errors(workspace_id(&key));
        self.end_test(key);
        let Some(workspace) = self.callers.read().get(&key).map(|caller| caller.workspace.clone()) else { return };
        let successor = workspace.take_successor(&self.shared).map(Arc::new);
        if let Some(successor) = &successor {
            deployments::set_all_timers(successor);
        }
        self.former.note_sessions_of(&workspace);
        match successor {
            Some(successor) => self.callers.write().insert(key, Caller::owner_of(successor)),
            None => self.callers.write().remove(&key),
        };
        self.wind_up(&workspace);
    }

    /// Call it ahead of a request, on the workspace's strand.
    pub fn take_up_latest_fixtures(&self, workspace: &Arc<Workspace>) {
        let latest = self.shared.fixtures.latest();
        if !Arc::ptr_eq(&latest, &workspace.setup.fixtures()) {
            workspace.replace_fixtures(&latest);
            deployments::set_all_timers(workspace);
        }
    }

    /// Goes on for as long as the server does.
    pub async fn forget_idle_workspaces(self: Arc<Self>) {
        let Some(time) = self.forget_idle else { return };
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            for (key, workspace) in self.idle_workspaces(time) {
                self.forget_if_still_idle(key, &workspace, time);
            }
        }
    }

    fn idle_workspaces(&self, time: Duration) -> Vec<(KeyHash, Arc<Workspace>)> {
        let callers = self.callers.read();
        let idle = callers.iter().filter(|(_, caller)| caller.is_idle_owner(time));
        idle.map(|(key, caller)| (*key, caller.workspace.clone())).collect()
    }

    /// With its checkpoint.
    fn forget_if_still_idle(&self, key: KeyHash, workspace: &Workspace, time: Duration) {
        let errors = workspace.findings_if_stopped().errors();
        let mut callers = self.callers.write();
        if !callers.get(&key).is_some_and(|caller| caller.is_idle_owner(time)) {
            return;
        }
        // At one go, so that a request finds either the workspace or its errors.
        callers.remove(&key);
        self.former.note_forgotten(workspace.id, errors);
        drop(callers);
        let test = self.tests.lock().remove(&key);
        if let Some(TestState { exploration: Some(exploration), .. }) = test {
            self.wind_up(&exploration.original);
        }
        self.wind_up(workspace);
    }

    fn end_test(&self, key: KeyHash) {
        let Some(TestState { current, exploration }) = self.tests.lock().remove(&key) else { return };
        current.end();
        if let Some(Exploration { original, .. }) = exploration {
            self.lead_to(key, original.clone(), &original);
        }
    }

    /// For a workspace that its key no longer leads to.
    fn wind_up(&self, workspace: &Workspace) {
        for environment_key in workspace.take_environment_keys() {
            self.callers.write().remove(&environment_key);
        }
        self.former.keep_findings_of(workspace);
        self.add_to_the_page(workspace);
        workspace.end();
    }

    fn add_to_the_page(&self, workspace: &Workspace) {
        if let Some((snapshots, standard)) = &self.page
            && workspace.traffic.has_had_a_request()
        {
            let report = Report::new(workspace.findings_if_stopped(), standard.clone());
            snapshots.add(take_snapshot(workspace, &report.findings, snapshots.most_bytes));
        }
    }

    /// Of every workspace that it has had. Call it once, at the end.
    pub fn finish_page(&self) -> Option<&Snapshots> {
        for workspace in self.workspaces() {
            self.add_to_the_page(&workspace);
        }
        self.page.as_ref().map(|(snapshots, _)| snapshots)
    }

    pub(super) fn set_test(&self, key: &[u8], state: TestState) {
        self.tests.lock().insert(hash_of(key), state);
    }

    pub(super) fn with_test<T>(&self, key: &[u8], use_state: impl FnOnce(&mut TestState) -> T) -> Option<T> {
        self.tests.lock().get_mut(&hash_of(key)).map(use_state)
    }

    pub(super) fn end_exploration(&self, key: &[u8], original: Arc<Workspace>) {
        self.tests.lock().remove(&hash_of(key));
        self.swap_workspace(key, original.clone(), &original);
    }

    pub(super) fn swap_workspace(&self, key: &[u8], next: Arc<Workspace>, original: &Arc<Workspace>) {
        self.lead_to(hash_of(key), next, original);
    }

    /// Leads the key and its environment keys to `next`. The last workspace ends, unless it is the test's `original`.
    fn lead_to(&self, key: KeyHash, next: Arc<Workspace>, original: &Arc<Workspace>) {
        next.usage.note_use();
        let last = self.callers.write().insert(key, Caller::owner_of(next.clone()));
        let Some(Caller { workspace: last, .. }) = last else { return };
        for environment_key in last.take_environment_keys() {
            self.callers.write().entry(environment_key).and_modify(|caller| caller.workspace = next.clone());
            next.add_environment_key(environment_key);
        }
        if !Arc::ptr_eq(&last, original) {
            self.former.note_sessions_of(&last);
            last.end();
        }
    }

    /// Oldest first.
    pub fn workspaces(&self) -> Vec<Arc<Workspace>> {
        let callers = self.callers.read();
        let owners = callers.values().filter(|caller| caller.environment.is_none());
        let mut workspaces: Vec<_> = owners.map(|caller| caller.workspace.clone()).collect();
        drop(callers);
        workspaces.sort_by_key(|workspace| workspace.sequence);
        workspaces
    }

    pub fn findings_if_stopped(&self) -> Findings {
        let mut all = self.former.findings();
        for workspace in self.workspaces() {
            all.merge(workspace.findings_if_stopped());
        }
        all
    }

    /// To the emulated API, with any key.
    pub fn has_had_a_request(&self) -> bool {
        self.former.had_requests() || self.workspaces().iter().any(|workspace| workspace.traffic.has_had_a_request())
    }

    /// Ends every stream and every wait, as soon as its workspace gets to it.
    pub fn end_visits(&self) {
        for workspace in self.workspaces().into_iter().filter(|workspace| workspace.usage.has_visitors()) {
            workspace.strand().clone().spawn(async move { workspace.end() }).detach();
        }
    }
}

fn workspace_id(key: &KeyHash) -> Id {
    Id::derived(WORKSPACE_PREFIX, key)
}

fn label(key: &[u8]) -> String {
    match key.last_chunk::<4>() {
        // The end of a short key would be most of it.
        Some(tail) if key.len() >= 8 => format!("key …{}", String::from_utf8_lossy(tail)),
        _ => "short key".into(),
    }
}
