//! The whole server's state: which key stands for which workspace.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};
use uuid::Uuid;

use super::cases::test_state::TestState;
use super::deployments;
use super::ids::UniqueIds;
use super::key::{KeyHash, hash_of, is_session_token, parse_session_token};
use super::meter::Meter;
use super::outbound::{HttpClient, Outbound};
use super::workspace::{Shared, Workspace};
use crate::contract::Findings;
use crate::project::Fixtures;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{Id, Prefix};

pub const DEFAULT_STATE_MB: usize = 1024;
const RESET_SESSIONS_KEPT: usize = 1000;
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
}

/// With its workspace, since under a seed all workspaces make the same ids.
struct ResetSession {
    workspace: Id,
    id: Id,
}

pub struct Mock {
    pub shared: Shared,
    /// Random even under `--seed`.
    pub inspector_token: String,
    /// By the hash of the key, because someone will send a real one.
    callers: RwLock<HashMap<KeyHash, Caller>>,
    workspaces_made: AtomicU64,
    /// Those of workspaces that were reset, if they are kept.
    past_findings: Option<Mutex<Findings>>,
    /// Whether a workspace that was reset had had an API request.
    had_past_requests: AtomicBool,
    /// The latest sessions that a reset has ended. A client that outlives its test may still ask for them.
    reset_sessions: Mutex<VecDeque<ResetSession>>,
    /// The tests that run cases in their own process, by their key.
    tests: Mutex<HashMap<KeyHash, TestState>>,
}

impl Mock {
    pub fn new(config: ServerConfig) -> Arc<Self> {
        let shared = Shared {
            fixtures: Arc::new(config.fixtures),
            seed: config.seed,
            meter: Meter::new(config.max_state_mb.unwrap_or(DEFAULT_STATE_MB)),
            ids: Arc::new(UniqueIds::new(config.seed)),
            outbound: config.outbound,
            http: Arc::new(HttpClient::default()),
        };
        Arc::new(Self {
            shared,
            inspector_token: Uuid::new_v4().simple().to_string(),
            callers: RwLock::default(),
            workspaces_made: AtomicU64::new(0),
            past_findings: config.keeps_findings.then(Mutex::default),
            had_past_requests: AtomicBool::new(false),
            reset_sessions: Mutex::default(),
            tests: Mutex::default(),
        })
    }

    /// Any key that is new gets a workspace.
    pub fn caller(&self, key: &[u8]) -> ApiResult<Caller> {
        let hash = hash_of(key);
        if let Some(caller) = self.callers.read().get(&hash) {
            return Ok(caller.clone());
        }
        if key.starts_with(ENVIRONMENT_KEY_PREFIX.as_bytes()) || is_session_token(key) {
            let hint = "this environment key or session token ended with a reset or a restart";
            return self.bearer_of(key).ok_or_else(|| ApiError::new(401, "Invalid bearer token").hint(hint));
        }
        self.shared.meter.admit(0)?;
        let mut callers = self.callers.write();
        let caller = callers.entry(hash).or_insert_with(|| {
            let sequence = self.workspaces_made.fetch_add(1, Ordering::Relaxed);
            let workspace = Workspace::new(&self.shared, Id::derived(WORKSPACE_PREFIX, &hash), label(key), sequence);
            Caller::owner_of(Arc::new(workspace))
        });
        Ok(caller.clone())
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

    /// Forgets the key's workspace. A new one starts from its checkpoint, or at the key's next request.
    pub fn reset(&self, key: &[u8]) {
        let test = self.tests.lock().remove(&hash_of(key));
        if let Some(TestState { current, exploration }) = test {
            current.end();
            if let Some(exploration) = exploration {
                self.end_exploration(key, exploration.original);
            }
        }
        let Some(workspace) = self.replace_workspace(hash_of(key)) else { return };
        self.had_past_requests.fetch_or(workspace.traffic.has_had_a_request(), Ordering::Relaxed);
        // A case has a verdict of its own.
        if let Some(past_findings) = self.past_findings.as_ref().filter(|_| workspace.sessions.recorder().is_none()) {
            let findings = workspace.findings_if_stopped();
            past_findings.lock().merge(findings);
        }
        workspace.sessions.terminate_all();
    }

    /// Gives the old one.
    fn replace_workspace(&self, key: KeyHash) -> Option<Arc<Workspace>> {
        let mut callers = self.callers.write();
        let workspace = callers.remove(&key)?.workspace;
        for environment_key in workspace.take_environment_keys() {
            callers.remove(&environment_key);
        }
        if let Some(successor) = workspace.take_successor(&self.shared) {
            let successor = Arc::new(successor);
            deployments::set_all_timers(&successor);
            callers.insert(key, Caller::owner_of(successor));
        }
        self.note_reset_sessions(&workspace);
        Some(workspace)
    }

    fn note_reset_sessions(&self, workspace: &Workspace) {
        let sessions = workspace.sessions.all();
        let mut reset_sessions = self.reset_sessions.lock();
        let newest = sessions.iter().rev().take(RESET_SESSIONS_KEPT);
        reset_sessions.extend(newest.map(|session| ResetSession { workspace: workspace.id, id: session.id }));
        let excess = reset_sessions.len().saturating_sub(RESET_SESSIONS_KEPT);
        reset_sessions.drain(..excess);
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

    /// Leads the key and its environment keys to `next`. The last workspace ends, unless it is the test's `original`.
    pub(super) fn swap_workspace(&self, key: &[u8], next: Arc<Workspace>, original: &Arc<Workspace>) {
        let mut callers = self.callers.write();
        let caller = Caller::owner_of(next.clone());
        let Some(Caller { workspace: last, .. }) = callers.insert(hash_of(key), caller) else { return };
        for environment_key in last.take_environment_keys() {
            callers.entry(environment_key).and_modify(|caller| caller.workspace = next.clone());
            next.add_environment_key(environment_key);
        }
        drop(callers);
        if !Arc::ptr_eq(&last, original) {
            self.note_reset_sessions(&last);
            last.sessions.terminate_all();
        }
    }

    pub fn has_reset_session(&self, workspace: &Workspace, id: &str) -> bool {
        self.reset_sessions.lock().iter().any(|session| session.workspace == workspace.id && session.id.as_str() == id)
    }

    /// Oldest first.
    pub fn workspaces(&self) -> Vec<Arc<Workspace>> {
        let callers = self.callers.read();
        let owners = callers.values().filter(|caller| caller.environment.is_none());
        let mut workspaces: Vec<_> = owners.map(|caller| caller.workspace.clone()).collect();
        workspaces.sort_by_key(|workspace| workspace.sequence);
        workspaces
    }

    pub fn findings_if_stopped(&self) -> Findings {
        let mut all = self.past_findings.as_ref().map(|past| past.lock().clone()).unwrap_or_default();
        for workspace in self.workspaces() {
            all.merge(workspace.findings_if_stopped());
        }
        all
    }

    /// To the emulated API, with any key.
    pub fn has_had_a_request(&self) -> bool {
        self.had_past_requests.load(Ordering::Relaxed)
            || self.workspaces().iter().any(|workspace| workspace.traffic.has_had_a_request())
    }

    /// This ends every stream.
    pub fn terminate_sessions(&self) {
        for workspace in self.workspaces() {
            workspace.sessions.terminate_all();
        }
    }
}

fn label(key: &[u8]) -> String {
    match key.last_chunk::<4>() {
        // The end of a short key would be most of it.
        Some(tail) if key.len() >= 8 => format!("key …{}", String::from_utf8_lossy(tail)),
        _ => "short key".into(),
    }
}
