//! The state of one server.

use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use crate::harness::InProcessTests;
use crate::wire::id::Id;
use crate::workspace::{ServerConfig, WorkspaceRegistry};

const SWEEP_INTERVAL: Duration = Duration::from_millis(250);

pub struct AppState {
    pub registry: Arc<WorkspaceRegistry>,
    pub(super) tests: InProcessTests,
    /// Random even under `--seed`.
    pub(super) inspector_token: String,
    pub(super) allowed_origins: Vec<String>,
}

impl AppState {
    pub fn new(config: ServerConfig) -> Arc<Self> {
        let (allowed_origins, registry) = (config.allowed_origins.clone(), WorkspaceRegistry::new(config));
        let (tests, inspector_token) = (InProcessTests::new(registry.clone()), Uuid::new_v4().simple().to_string());
        Arc::new(Self { registry, tests, inspector_token, allowed_origins })
    }

    /// It also ends the case or the exploration that runs with the key.
    pub(super) async fn reset(&self, key: &[u8], workspace: Option<Id>) {
        if let Some(id) = workspace {
            self.tests.end(id).await;
        }
        self.registry.reset(key).await;
        self.registry.end_test_for_other_keys().await;
    }

    /// It never ends.
    pub(super) async fn forget_idle_workspaces(&self) {
        let Some(time) = self.registry.forget_idle else { return std::future::pending().await };
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            for id in self.registry.forget_idle_workspaces(time).await {
                self.tests.end(id).await;
            }
        }
    }
}
