//! Everything that belongs to one API key.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::clock::Clock;
use super::control::{Faults, FindingLog, Journal, SetupStore, Stubs, Traffic};
use super::ids::{UniqueIds, random_seed};
use super::inspection::snapshots::Snapshots;
use super::key::KeyHash;
use super::meter::Meter;
use super::outbound::{Evaluators, HttpClient, Outbound, WebhookSender, Webhooks};
use super::reloadable::ReloadableFixtures;
use super::resources::{Checkpoint, Resources, dreams};
use super::session::{Services, Sessions};
use super::strand::Strand;
use super::usage::Usage;
use crate::contract::{Finding, Findings};
use crate::project::Fixtures;
use crate::wire::id::{Id, IdSource};
use crate::wire::time::Timestamp;

/// What all workspaces share.
pub struct Shared {
    pub fixtures: ReloadableFixtures,
    pub meter: Arc<Meter>,
    pub ids: Arc<UniqueIds>,
    pub(super) seed: Option<u64>,
    pub(super) outbound: Outbound,
    pub(super) http: Arc<HttpClient>,
    /// Whether every workspace will be saved as a page.
    pub(super) saves_page: bool,
}

pub struct Workspace {
    pub id: Id,
    /// Shows at most the last four characters of the key.
    pub label: String,
    /// That of the test that uses it.
    pub name: Mutex<Option<String>>,
    /// Tells it from the one that a reset puts in its place.
    pub created_at: Timestamp,
    /// Set if its test will save a page. The runs of its cases are collected here.
    snapshots: OnceLock<Arc<Snapshots>>,
    /// Rises with each workspace that the server makes.
    pub(super) sequence: u64,
    pub clock: Arc<Clock>,
    pub setup: Arc<SetupStore>,
    pub faults: Arc<Mutex<Faults>>,
    pub stubs: Mutex<Stubs>,
    pub journal: Arc<Mutex<Journal>>,
    pub findings: Arc<FindingLog>,
    pub webhooks: Arc<Webhooks>,
    pub resources: Arc<Mutex<Resources>>,
    pub sessions: Sessions,
    pub traffic: Traffic,
    pub usage: Usage,
    /// Held from the first byte of a large body until it has been handled, so that the others wait in their sockets.
    pub turn_for_a_large_body: tokio::sync::Mutex<()>,
    /// What a reset goes back to, in place of the fixtures.
    checkpoint: Mutex<Option<Checkpoint>>,
    environment_keys: Mutex<Vec<KeyHash>>,
}

impl Workspace {
    pub(super) fn new(shared: &Shared, id: Id, label: String, sequence: u64, strand: Strand) -> Self {
        let Shared { fixtures, meter, ids, seed, outbound, http, saves_page } = shared;
        let fixtures = &fixtures.latest();
        let clock = Clock::new(strand);
        let setup = Arc::new(SetupStore::new(fixtures.clone(), outbound.has_evaluator()));
        let faults = Arc::new(Mutex::new(Faults::default()));
        let journal = Arc::new(Mutex::new(Journal::new(meter)));
        let findings = Arc::new(FindingLog::new(meter));
        let sender = WebhookSender {
            clock: clock.clone(),
            journal: journal.clone(),
            findings: findings.clone(),
            http: http.clone(),
        };
        let webhooks = Arc::new(Webhooks::new(id, outbound.webhook.clone(), sender, setup.clone(), ids));
        let id_source = IdSource::new(seed.unwrap_or_else(random_seed));
        let resources = Arc::new(Mutex::new(Resources::new(fixtures, id_source, &clock, &webhooks, &findings, meter)));
        let sessions = Sessions::new(Services {
            clock: clock.clone(),
            setup: setup.clone(),
            faults: faults.clone(),
            findings: findings.clone(),
            webhooks: webhooks.clone(),
            resources: resources.clone(),
            evaluators: Evaluators::new(outbound, setup.clone(), http.clone()),
            meter: meter.clone(),
            recorder: OnceLock::new(),
            any_session_changed: Notify::new(),
        });
        if *saves_page {
            sessions.keep_deleted();
        }
        let environment_keys = Mutex::default();
        Self {
            id,
            label,
            name: Mutex::default(),
            created_at: clock.now(),
            snapshots: OnceLock::new(),
            sequence,
            clock,
            setup,
            faults,
            stubs: Mutex::new(Stubs::new(fixtures)),
            journal,
            findings,
            webhooks,
            resources,
            sessions,
            traffic: Traffic::default(),
            usage: Usage::new(),
            turn_for_a_large_body: tokio::sync::Mutex::default(),
            checkpoint: Mutex::default(),
            environment_keys,
        }
    }

    pub fn strand(&self) -> &Strand {
        &self.clock.strand
    }

    /// Its sessions go on, each with the agent that it started with.
    pub(super) fn replace_fixtures(&self, fixtures: &Arc<Fixtures>) {
        self.setup.replace_fixtures(fixtures);
        self.stubs.lock().replace_fixtures(fixtures);
        self.resources.lock().replace_fixtures(fixtures);
    }

    /// Ends its streams, and all that waits for its clock.
    pub(super) fn end(&self) {
        self.sessions.terminate_all();
        self.clock.stop();
    }

    pub fn prepare_to_save_a_page(&self, meter: &Meter) {
        self.sessions.keep_deleted();
        self.snapshots.get_or_init(|| Arc::new(Snapshots::new(meter)));
    }

    pub fn snapshots(&self) -> Option<&Arc<Snapshots>> {
        self.snapshots.get()
    }

    pub fn set_checkpoint(&self) {
        // With no request, it is still what a reset would make of it.
        if self.traffic.has_had_a_request() {
            let checkpoint = self.resources.lock().checkpoint();
            *self.checkpoint.lock() = Some(checkpoint);
        }
    }

    pub fn clear_checkpoint(&self) {
        *self.checkpoint.lock() = None;
    }

    /// The workspace that takes its place after a reset. `None` if it has no checkpoint.
    pub(super) fn take_successor(&self, shared: &Shared) -> Option<Self> {
        let checkpoint = self.checkpoint.lock().take()?;
        let successor = self.restored(shared, checkpoint.clone());
        *successor.checkpoint.lock() = Some(checkpoint);
        Some(successor)
    }

    /// With its resources, evaluator, stubs, dream scripts and webhook endpoints, and nothing else.
    pub(super) fn copy_for_a_run(&self, shared: &Shared) -> Self {
        let checkpoint = self.resources.lock().checkpoint();
        let mut copy = self.restored(shared, checkpoint);
        *copy.name.get_mut() = self.name.lock().clone();
        copy.snapshots = self.snapshots.clone();
        copy.setup.copy_evaluator_from(&self.setup);
        self.stubs.lock().copy_to(copy.stubs.get_mut());
        let dream_scripts = self.resources.lock().dream_scripts.clone();
        copy.resources.lock().dream_scripts = dream_scripts;
        copy.webhooks.copy_endpoints_from(&self.webhooks);
        copy
    }

    fn restored(&self, shared: &Shared, checkpoint: Checkpoint) -> Self {
        let ids = self.resources.lock().fork_ids();
        let restored = Self::new(shared, self.id, self.label.clone(), self.sequence, self.strand().clone());
        restored.resources.lock().restore(checkpoint, ids);
        restored
    }

    /// What the test arranged is played in the copies, so it is not unused here.
    pub(super) fn note_explored(&self) {
        self.traffic.note_request();
        self.setup.excuse_unplayed();
        self.faults.lock().clear();
        self.resources.lock().dream_scripts.clear();
    }

    /// What has gone wrong so far, and what would be wrong if the clients stopped now.
    pub fn findings_if_stopped(&self) -> Findings {
        let sessions = self.sessions.all();
        for session in &sessions {
            session.catch_up();
        }
        let mut findings = self.findings.noted();
        for session in &sessions {
            findings.extend(session.findings_if_stopped());
        }
        findings.extend(self.findings_beside_sessions());
        findings
    }

    /// What the test has arranged in vain, and the lists that were left unfinished.
    pub fn findings_beside_sessions(&self) -> Vec<Finding> {
        let mut findings = self.setup.findings_if_stopped();
        findings.extend(self.faults.lock().findings_if_stopped());
        findings.extend(self.stubs.lock().findings_if_stopped());
        findings.extend(dreams::finding_if_stopped(&self.resources.lock()));
        findings.extend(self.findings.of_unfinished_lists());
        findings
    }

    pub(super) fn add_environment_key(&self, hash: KeyHash) {
        self.environment_keys.lock().push(hash);
    }

    pub(super) fn take_environment_keys(&self) -> Vec<KeyHash> {
        std::mem::take(&mut *self.environment_keys.lock())
    }
}
