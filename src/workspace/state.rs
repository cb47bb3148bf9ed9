//! Everything that belongs to one API key.

use std::collections::HashMap;
use std::sync::Arc;

use super::clock::{Clock, TimerId, Timers};
use super::executor::WeakExecutor;
use super::faults::Faults;
use super::outbound::{Evaluators, Webhooks};
use super::resources::{Checkpoint, Resources};
use super::sessions::table::Sessions;
use super::setup::SetupStore;
use super::shared::{Outbound, Shared};
use super::stubs::Stubs;
use super::unscripted::UnscriptedTurns;
use crate::api::agent::AgentConfig;
use crate::findings::{
    ClientAction, ClientRecord, Exchange, Finding, FindingRule, Findings, ReportedFindings, SessionAction,
};
use crate::wire::id::{Id, IdSource, random_seed};
use crate::wire::text::one_line;
use crate::wire::time::Timestamp;

/// What a test has been told of a workspace so far.
#[derive(Default)]
pub(super) struct LastCheck {
    pub findings: ReportedFindings,
    pub request_count: u64,
}

pub struct Workspace {
    pub id: Id,
    /// Shows at most the last four characters of the key.
    pub label: String,
    /// That of the test that uses it.
    pub name: Option<String>,
    /// Tells it from the one that a reset puts in its place.
    pub created_at: Timestamp,
    pub shared: Arc<Shared>,
    pub clock: Clock,
    pub timers: Timers<Self>,
    pub setup: SetupStore,
    pub faults: Faults,
    pub stubs: Stubs,
    pub webhooks: Webhooks,
    pub resources: Resources,
    pub sessions: Sessions,
    pub turns: UnscriptedTurns,
    pub client: ClientRecord,
    /// Those that are certain. The rest depend on when the client stops; see [`Self::findings_if_stopped`].
    pub findings: Findings,
    /// How many requests had come when the test first arranged something.
    pub requests_when_arranged: Option<u64>,
    /// A test has used the control API with its key, or it runs a case. Otherwise only a client knows of it.
    pub belongs_to_a_test: bool,
    pub(super) last_check: LastCheck,
    /// Its copies have had its test's requests.
    pub was_explored: bool,
    /// Agents that a case has brought along. The client does not choose their tools, so no expectation applies.
    pub built_in_agents: Vec<Arc<AgentConfig>>,
    /// The same, for its environment.
    pub built_in_environment: Option<Id>,
    /// By a reset, or because the server stops.
    pub is_closed: bool,
    /// What a reset goes back to, in place of the fixtures.
    pub(super) checkpoint: Option<Checkpoint>,
    pub(super) evaluators: Arc<Evaluators>,
    /// For each deployment that has had a schedule, the timer of its next run.
    pub(super) next_runs: HashMap<Id, TimerId>,
    /// The sum of all advances of the clock, with those that are still under way.
    pub(super) advanced_ms: u64,
    /// Webhooks and questions to an evaluator that have no answer yet. An advance of the clock waits for them.
    pub(super) calls_under_way: usize,
    pub(super) executor: WeakExecutor<Self>,
}

impl Workspace {
    pub(super) fn new(shared: Arc<Shared>, id: Id, label: String, executor: WeakExecutor<Self>) -> Self {
        let (fixtures, clock) = (shared.fixtures.latest(), Clock::default());
        let Outbound { evaluator, evaluator_url, .. } = &shared.outbound;
        let ids = IdSource::new(shared.seed.unwrap_or_else(random_seed));
        Self {
            id,
            label,
            name: None,
            created_at: clock.now(),
            timers: Timers::default(),
            setup: SetupStore::new(&fixtures, shared.outbound.has_evaluator(), shared.seed.unwrap_or(0)),
            faults: Faults::default(),
            stubs: Stubs::new(&fixtures),
            webhooks: Webhooks::default(),
            resources: Resources::new(&fixtures, ids, &clock, &shared.meter),
            sessions: Sessions::new(shared.keeps_deleted_sessions),
            turns: UnscriptedTurns::default(),
            client: ClientRecord::default(),
            findings: Findings::default(),
            requests_when_arranged: None,
            belongs_to_a_test: false,
            last_check: LastCheck::default(),
            was_explored: false,
            built_in_agents: Vec::new(),
            built_in_environment: None,
            is_closed: false,
            checkpoint: None,
            evaluators: Arc::new(Evaluators::new(evaluator_url.clone(), evaluator.clone(), shared.http.clone())),
            next_runs: HashMap::new(),
            advanced_ms: 0,
            calls_under_way: 0,
            executor,
            clock,
            shared,
        }
    }

    pub fn observe(&mut self, action: ClientAction) {
        self.client.observe(self.clock.now(), action);
    }

    /// Does nothing if there is no such session.
    pub fn observe_in_session(&mut self, id: Id, action: SessionAction) {
        if let Some(live) = self.sessions.by_id(id) {
            self.client.observe(self.clock.now(), ClientAction::InSession(&live.session, action));
        }
    }

    pub fn observe_exchange(&mut self, exchange: Exchange) {
        let has_room = self.shared.meter.has_spare_room();
        self.client.observe(exchange.at, ClientAction::Completed { exchange, has_room });
    }

    pub fn has_had_a_request(&self) -> bool {
        self.client.facts.request_count > 0 || self.was_explored
    }

    /// Whether its client runs under a case, which has a result of its own.
    pub fn is_running_a_case(&self) -> bool {
        self.client.trace.is_some()
    }

    /// Also writes it to the server's log.
    pub fn add_finding(&mut self, finding: Finding) {
        let session = finding.session_id.map(|id| format!("{id} ")).unwrap_or_default();
        tracing::warn!("{session}{}: {}", finding.rule.name(), one_line(&finding.message));
        self.add_finding_quietly(finding);
    }

    pub(super) fn add_finding_quietly(&mut self, finding: Finding) {
        if self.shared.meter.room_to_work() > 0 { self.findings.add(finding) } else { self.findings.count(&finding) }
    }

    pub fn add_service_warnings(&mut self, warnings: Vec<String>) {
        for warning in warnings {
            self.add_finding(Finding::new(FindingRule::ServiceMayRefuse, warning));
        }
    }

    /// Says whether there is room for something that follows from work under way, and adds a finding if not.
    pub(super) fn check_room_for(&mut self, what: &str) -> bool {
        let has_room = self.shared.meter.room_to_work() > 0;
        if !has_room {
            let message =
                format!("{what} was dropped, because it does not fit in the mock's memory; see --max-state-mb.");
            self.findings.add(Finding::new(FindingRule::NotEmulated, message));
        }
        has_room
    }

    /// Makes a call beside the connections, so that a busy workspace cannot time its peer out. `then` gets the result.
    pub(super) fn call_out<T: Send + 'static>(
        &mut self,
        call: impl Future<Output = T> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.calls_under_way += 1;
        let executor = self.executor.clone();
        tokio::spawn(async move {
            let result = call.await;
            executor.post(move |workspace| {
                workspace.calls_under_way -= 1;
                then(workspace, result);
            });
        });
    }
}
