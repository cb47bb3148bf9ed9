//! Everything that belongs to one API key.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;
use url::Url;

use super::faults::Faults;
use super::journal::Journal;
use super::meter::Charge;
use super::session::Live;
use super::store::Store;
use super::{Endpoint, Resources, SessionHandle, Shared};
use crate::contract::{Finding, FindingRule, Findings};
use crate::engine::{Settings, Setup};
use crate::permission::auto as evaluator;
use crate::scenario::Scenario;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::text::one_line;
use crate::wire::time::Timestamp;

pub struct Workspace {
    pub id: Id,
    /// Shows at most the last four characters of the key.
    pub label: String,
    pub created_at: Timestamp,
    pub shared: Arc<Shared>,
    pub resources: Mutex<Resources>,
    pub faults: Mutex<Faults>,
    pub journal: Arc<Mutex<Journal>>,
    pub(super) sessions: RwLock<Store<Arc<Live>>>,
    pub(super) webhooks: RwLock<Vec<Arc<Endpoint>>>,
    pub(super) work_arrived: Notify,
    arrangement: Mutex<Arrangement>,
    ledger: Mutex<Ledger>,
}

struct Arrangement {
    /// Replaced whole, so that a session can play by it with no lock held.
    setup: Arc<Setup>,
    evaluator_url: Option<Url>,
    scenarios_charge: Charge,
    rules_charge: Charge,
}

/// What must outlast sessions and the journal.
struct Ledger {
    findings: Findings,
    /// Lists whose `next_page` the client has not used so far, or has (`false`).
    unfinished_lists: Vec<(&'static str, bool)>,
    deleted_endings_shown: usize,
    environment_keys: Vec<[u8; 32]>,
    charge: Charge,
}

impl Workspace {
    pub(super) fn new(shared: Arc<Shared>, id: Id, label: String) -> Arc<Self> {
        let Shared { config, meter, .. } = &*shared;
        let setup = Setup {
            settings: Settings::default(),
            scenarios: config.fixtures.scenarios.clone(),
            rules: config.fixtures.rules.clone(),
            fallback: if config.evaluator.is_some() || config.evaluator_url.is_some() {
                crate::permission::Fallback::Evaluator
            } else {
                crate::permission::Fallback::BuiltinRules
            },
        };
        let charge = meter.charge(2 * size_of::<Self>() + 1024 + 16 * (setup.rules.len() + setup.scenarios.len()));
        let arrangement = Arrangement {
            setup: Arc::new(setup),
            evaluator_url: None,
            scenarios_charge: meter.charge(0),
            rules_charge: meter.charge(0),
        };
        let ledger = Ledger {
            findings: Findings::default(),
            unfinished_lists: Vec::new(),
            deleted_endings_shown: 0,
            environment_keys: Vec::new(),
            charge,
        };
        Arc::new(Self {
            id,
            label,
            created_at: shared.now(),
            resources: Mutex::new(Resources::new(shared.clone())),
            faults: Mutex::new(Faults::new(meter)),
            journal: Arc::new(Mutex::new(Journal::new(meter))),
            sessions: RwLock::new(Store::new(meter)),
            webhooks: RwLock::default(),
            work_arrived: Notify::new(),
            arrangement: Mutex::new(arrangement),
            ledger: Mutex::new(ledger),
            shared,
        })
    }

    pub fn setup(&self) -> Arc<Setup> {
        self.arrangement.lock().setup.clone()
    }

    pub fn change_settings(&self, change: impl FnOnce(&Settings) -> ApiResult<Settings>) -> ApiResult<Settings> {
        let setup = &mut self.arrangement.lock().setup;
        let settings = change(&setup.settings)?;
        Arc::make_mut(setup).settings = settings.clone();
        Ok(settings)
    }

    /// They are tried in their own order, ahead of all earlier ones.
    pub fn add_scenarios(&self, scenarios: &[Arc<Scenario>]) {
        let arrangement = &mut *self.arrangement.lock();
        arrangement.scenarios_charge.adjust(scenarios.iter().map(|scenario| scenario.estimated_bytes).sum(), 0);
        Arc::make_mut(&mut arrangement.setup).scenarios.splice(..0, scenarios.iter().cloned());
    }

    /// Leaves those of the fixtures.
    pub fn clear_scenarios(&self) {
        let arrangement = &mut *self.arrangement.lock();
        arrangement.scenarios_charge.set(0);
        Arc::make_mut(&mut arrangement.setup).scenarios = self.shared.config.fixtures.scenarios.clone();
    }

    pub fn set_evaluator(&self, mut rules: Vec<evaluator::AutoRule>, url: Option<Url>, weight: usize) {
        let (config, arrangement) = (&self.shared.config, &mut *self.arrangement.lock());
        rules.extend_from_slice(&config.fixtures.rules);
        let setup = Arc::make_mut(&mut arrangement.setup);
        setup.rules = rules;
        setup.fallback = if url.is_some() || config.evaluator.is_some() || config.evaluator_url.is_some() {
            crate::permission::Fallback::Evaluator
        } else {
            crate::permission::Fallback::BuiltinRules
        };
        arrangement.evaluator_url = url;
        arrangement.rules_charge.set(weight);
    }

    pub(super) fn evaluator_url(&self) -> Option<Url> {
        self.arrangement.lock().evaluator_url.clone()
    }

    pub(super) fn add_environment_key(&self, hash: [u8; 32]) {
        let mut ledger = self.ledger.lock();
        ledger.environment_keys.push(hash);
        ledger.charge.adjust(256, 0);
    }

    pub(super) fn environment_keys(&self) -> Vec<[u8; 32]> {
        self.ledger.lock().environment_keys.clone()
    }

    pub fn note(&self, finding: Finding) {
        let mut ledger = self.ledger.lock();
        let before = ledger.findings.estimated_bytes();
        if self.shared.meter.has_spare_room() {
            ledger.findings.add(finding)
        } else {
            ledger.findings.count(&finding)
        }
        let added = ledger.findings.estimated_bytes() - before;
        ledger.charge.adjust(added, 0);
    }

    /// Notes a finding as it happens, and logs it.
    pub fn warn(&self, finding: Finding) {
        let session = finding.session_id.map(|id| format!("{id} ")).unwrap_or_default();
        tracing::warn!("{session}{}: {}", finding.rule.name(), one_line(&finding.message));
        self.note(finding);
    }

    /// A client that has once followed a list's cursor knows how to page it.
    pub fn note_page(&self, list: &'static str, used_cursor: bool, was_cut: bool) {
        if used_cursor || was_cut {
            let lists = &mut self.ledger.lock().unfinished_lists;
            match lists.iter_mut().find(|(name, _)| *name == list) {
                Some((_, is_unfinished)) => *is_unfinished &= !used_cursor,
                None => lists.push((list, !used_cursor)),
            }
        }
    }

    pub(super) fn note_deleted_session(&self, loose_ends: Vec<Finding>, was_shown_the_ending: bool) {
        loose_ends.into_iter().for_each(|finding| self.note(finding));
        self.ledger.lock().deleted_endings_shown += usize::from(was_shown_the_ending);
    }

    /// What has gone wrong so far, and what would be wrong if the clients stopped now.
    pub fn findings(self: &Arc<Self>) -> Findings {
        let loose_ends: Vec<Finding> = self
            .all_sessions()
            .iter()
            .flat_map(|session| {
                session.play(|state, _| crate::contract::findings_if_stopped(&state.tracker, &state.session))
            })
            .collect();
        let ledger = self.ledger.lock();
        let unfinished = ledger.unfinished_lists.iter().filter(|(_, is_unfinished)| *is_unfinished).map(|(list, _)| {
            Finding::new(
                FindingRule::IgnoredNextPage,
                format!("A page of the {list} list had a next_page, and the client never asked for it."),
            )
        });
        let mut findings = ledger.findings.clone();
        for finding in loose_ends.into_iter().chain(unfinished) {
            findings.add(finding);
        }
        findings
    }

    pub fn past_findings(&self, session: Id) -> Vec<Finding> {
        self.ledger.lock().findings.of_session(session).cloned().collect()
    }

    /// Whether the client was shown the end of any session's last turn.
    pub fn has_shown_an_ending(self: &Arc<Self>) -> bool {
        let in_deleted = self.ledger.lock().deleted_endings_shown > 0;
        in_deleted
            || self
                .all_sessions()
                .iter()
                .any(|session| session.peek(|state| state.tracker.was_shown_the_ending(&state.session)))
    }

    pub fn all_sessions(self: &Arc<Self>) -> Vec<SessionHandle> {
        self.sessions.read().items().map(|live| SessionHandle::new(self, live)).collect()
    }

    pub(super) fn close(self: &Arc<Self>) {
        self.all_sessions().iter().for_each(SessionHandle::abandon);
    }
}
