//! Workspaces, locks, timers, stream wake-ups and calls out. This layer drives the engine.
//!
//! No lock is held across an await. The order of locks is: the key table, a workspace's session
//! table, one session, and then any one of the workspace's others.

mod agents;
mod faults;
mod journal;
mod meter;
mod outbound;
mod queue;
mod resources;
mod session;
mod sessions;
mod store;
mod stream;
mod webhooks;
mod workspace;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};
use sha2::{Digest, Sha256};
use url::Url;
use uuid::Uuid;

pub use self::agents::AgentHistory;
pub use self::faults::{FaultSpec, FaultView, RequestFault};
pub use self::journal::{Exchange, JournalView, redact_url};
use self::meter::Meter;
use self::outbound::Outbound;
pub use self::resources::{Resources, Shelved};
pub use self::session::SessionHandle;
pub use self::store::{Shown, render};
pub use self::webhooks::{Endpoint, EndpointParams, ORGANIZATION_ID};
pub use self::workspace::Workspace;
use crate::contract::Findings;
use crate::permission::auto::Evaluator;
use crate::project::Fixtures;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{self, Id, IdSource};
use crate::wire::time::Timestamp;

pub const DEFAULT_STATE_MB: usize = 1024;
const ENVIRONMENT_KEY_PREFIX: &str = "mock-environment-key-";

#[derive(Default)]
pub struct Config {
    pub fixtures: Fixtures,
    pub seed: Option<u64>,
    pub evaluator: Option<Arc<dyn Evaluator>>,
    pub evaluator_url: Option<Url>,
    /// Gets the webhooks of every workspace.
    pub webhook: Option<Arc<Endpoint>>,
    pub max_state_mb: Option<usize>,
    /// Findings outlive the reset of their workspace, for one report at the end.
    pub keeps_findings: bool,
}

/// What all workspaces share.
pub struct Shared {
    pub config: Config,
    pub meter: Arc<Meter>,
    outbound: Outbound,
    latest_time: AtomicI64,
    unique_seed: AtomicU64,
}

impl Shared {
    /// Never the same twice, so that a creation time is also a key.
    pub fn now(&self) -> Timestamp {
        let now = chrono::Utc::now().timestamp_micros();
        self.latest_time.fetch_max(now, Ordering::Relaxed);
        Timestamp(self.latest_time.fetch_add(1, Ordering::Relaxed))
    }

    /// An id that no other workspace gets, even under `--seed`.
    pub fn unique_id(&self, prefix: id::Prefix) -> Id {
        IdSource::new(self.unique_seed.fetch_add(1, Ordering::Relaxed)).fork().next(prefix)
    }
}

/// Whom a key stands for.
#[derive(Clone)]
pub struct Caller {
    pub workspace: Arc<Workspace>,
    /// Set for an environment key.
    pub environment: Option<Id>,
}

pub struct Mock {
    pub shared: Arc<Shared>,
    /// Random even under `--seed`.
    pub inspector_token: String,
    /// By the hash of the key, because someone will send a real one.
    callers: RwLock<HashMap<[u8; 32], Caller>>,
    reset_findings: Mutex<Findings>,
}

impl Mock {
    pub fn new(config: Config) -> Arc<Self> {
        let meter = Meter::new(config.max_state_mb.unwrap_or(DEFAULT_STATE_MB));
        let unique_seed = config.seed.map_or_else(random_seed, |seed| !seed).into();
        let shared = Shared { config, meter, outbound: Outbound::default(), latest_time: 0.into(), unique_seed };
        let inspector_token = Uuid::new_v4().simple().to_string();
        Arc::new(Self {
            shared: Arc::new(shared),
            inspector_token,
            callers: RwLock::default(),
            reset_findings: Mutex::default(),
        })
    }

    /// Any key that is new gets a workspace.
    pub fn caller(&self, key: &[u8]) -> ApiResult<Caller> {
        let hash: [u8; 32] = Sha256::digest(key).into();
        if let Some(caller) = self.callers.read().get(&hash) {
            return Ok(caller.clone());
        }
        ensure(!key.starts_with(ENVIRONMENT_KEY_PREFIX.as_bytes()), || {
            ApiError::new(401, "Invalid bearer token").hint("this environment key ended with a reset or a restart")
        })?;
        self.shared.meter.admit(0)?;
        let id = Id::derived(const { id::Prefix::new("wrkspc") }, &hash);
        // The end of a short key would be most of it.
        let tail = key
            .get(8..)
            .and_then(|_| key.last_chunk::<4>())
            .map(|tail| format!("key …{}", String::from_utf8_lossy(tail)));
        let create = || Caller {
            workspace: Workspace::new(self.shared.clone(), id, tail.unwrap_or_else(|| "short key".into())),
            environment: None,
        };
        Ok(self.callers.write().entry(hash).or_insert_with(create).clone())
    }

    pub fn issue_environment_key(&self, workspace: &Arc<Workspace>, environment: Id) -> String {
        let key = format!("{ENVIRONMENT_KEY_PREFIX}{}", Uuid::new_v4().simple());
        let hash = Sha256::digest(&key).into();
        workspace.add_environment_key(hash);
        self.callers.write().insert(hash, Caller { workspace: workspace.clone(), environment: Some(environment) });
        key
    }

    /// Forgets the key's workspace. Its next request starts a new one.
    pub fn reset(&self, key: &[u8]) {
        let Some(Caller { workspace, .. }) = self.callers.write().remove::<[u8; 32]>(&Sha256::digest(key).into())
        else {
            return;
        };
        for hash in workspace.environment_keys() {
            self.callers.write().remove(&hash);
        }
        if self.shared.config.keeps_findings {
            let findings = workspace.findings();
            self.reset_findings.lock().merge(findings);
        }
        workspace.close();
    }

    /// Oldest first.
    pub fn workspaces(&self) -> Vec<Arc<Workspace>> {
        let callers = self.callers.read();
        let mut workspaces: Vec<_> = callers
            .values()
            .filter(|caller| caller.environment.is_none())
            .map(|caller| caller.workspace.clone())
            .collect();
        workspaces.sort_by_key(|workspace| workspace.created_at);
        workspaces
    }

    pub fn findings(&self) -> Findings {
        let mut all = self.reset_findings.lock().clone();
        self.workspaces().iter().for_each(|workspace| all.merge(workspace.findings()));
        all
    }

    /// Ends every stream.
    pub fn close(&self) {
        self.workspaces().iter().for_each(|workspace| workspace.close());
    }
}

fn random_seed() -> u64 {
    let (high, low) = Uuid::new_v4().as_u64_pair();
    high ^ low
}
