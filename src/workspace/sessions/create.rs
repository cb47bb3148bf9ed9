//! Creating, updating and deleting a session. Every reference is checked before anything is stored.

use super::driver::SessionDriver;
use super::mounts::NewMounts;
use super::table::LiveSession;
use crate::api::agent::model::Switch;
use crate::api::environment::Sandbox;
use crate::api::network::Network;
use crate::api::record::{Metadata, Record, Resource, Stamp};
use crate::api::session::client_event::ClientEvent;
use crate::api::session::{AgentChoice, SessionCreate, SessionSpec, SessionUpdate, SessionView, Status, fit};
use crate::api::vault::Vault;
use crate::engine;
use crate::engine::{Session, lifecycle, view};
use crate::findings::{hosts_exceeded, permissions_exceeded};
use crate::model::Steps;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::workspace::resources::{Resources, agents, files, skills};
use crate::workspace::state::Workspace;

impl Workspace {
    pub fn create_session(&mut self, mut create: SessionCreate) -> ApiResult<(Id, Json<SessionView<'static>>)> {
        let events = create.take_initial_events()?;
        self.create_session_with_events(create, events)
    }

    /// The events have passed the checks that need no session.
    pub fn create_session_with_events(
        &mut self,
        create: SessionCreate,
        events: Vec<ClientEvent>,
    ) -> ApiResult<(Id, Json<SessionView<'static>>)> {
        let live = new_session(&mut self.resources, create, &events)?;
        let id = live.id;
        self.sessions.insert(live);
        let mut driver = SessionDriver::new(self, id);
        let json = if events.is_empty() { Ok(driver.json()) } else { driver.start_with(events) };
        let json = json.inspect_err(|_| driver.workspace.sessions.discard(id))?;
        driver.hold_to_expectations();
        driver.hold_environment_to_expectations();
        if let Some(queue) = driver.work_queue() {
            queue.enqueue(id);
        }
        Ok((id, json))
    }

    /// The session in which a dream works. It plays `steps`, and no scenario.
    pub fn create_session_for_dream(&mut self, spec: SessionSpec, steps: Steps) -> ApiResult<Id> {
        let Stamp { id, created_at } = self.resources.new_stamp::<SessionSpec>();
        let record = Record::new(id, created_at, Metadata::new(), spec)?;
        let session = Session::new(record, Sandbox::Cloud(Network::Unrestricted), self.resources.fork_ids());
        self.sessions.insert(LiveSession { is_of_a_dream: true, ..LiveSession::new(session, Vec::new()) });
        SessionDriver::new(self, id).change(|session, cx| lifecycle::begin_own_work(session, steps, cx));
        Ok(id)
    }

    /// Frees a deleted session once no stream and no page needs it.
    pub(super) fn free_session_if_unused(&mut self, id: Id) {
        if self.sessions.free_if_unused(id) {
            self.client.forget_session(id);
        }
    }
}

impl SessionDriver<'_> {
    fn start_with(&mut self, events: Vec<ClientEvent>) -> ApiResult<Json<SessionView<'static>>> {
        let json = self.with_engine(|session, cx| -> ApiResult<_> {
            engine::accept_initial(session, events, cx).map_err(|refusal| refusal.error)?;
            // Documented: with initial events, the response already says `running`.
            let view = view::session_view(session, cx.now, &cx.setup.settings);
            Ok(Json::sorted(&SessionView { status: Status::Running, ..view }))
        })?;
        self.advance_after_start_grace();
        Ok(json)
    }

    pub fn update(mut self, update: SessionUpdate) -> ApiResult<Json<SessionView<'static>>> {
        let changes_agent = update.agent.is_some();
        let json = self.catch_up_and_change(|session, cx| -> ApiResult<_> {
            lifecycle::update(session, update, cx)?;
            Ok(view::session_json(session, cx.now, &cx.setup.settings))
        })?;
        if changes_agent {
            self.hold_to_expectations();
        }
        Ok(json)
    }

    pub fn delete(mut self) -> ApiResult<Id> {
        self.catch_up();
        let findings = self.workspace.unfinished_before_deleting(self.id);
        self.with_engine(lifecycle::delete)?;
        if let Some(finish) = self.facts().finish(self.session()) {
            self.workspace.sessions.finish_of_deleted = Some(finish);
        }
        self.advance();
        let files = std::mem::take(&mut self.live().files);
        let Self { workspace, id, .. } = self;
        findings.into_iter().for_each(|finding| workspace.add_finding_quietly(finding));
        for file in files {
            // The client may have deleted it already.
            workspace.resources.files.remove(file.as_str()).ok();
        }
        for unneeded in workspace.sessions.mark_deleted(id) {
            workspace.free_session_if_unused(unneeded);
        }
        Ok(id)
    }

    fn hold_environment_to_expectations(&mut self) {
        let (id, expectations) =
            (self.session().record.body.environment_id, &self.workspace.setup.fixtures.expectations);
        if expectations.hosts.is_empty() || self.workspace.built_in_environment == Some(id) {
            return;
        }
        let Ok(environment) = self.workspace.resources.environments.get(id.as_str()) else { return };
        for finding in hosts_exceeded(self.session(), &environment.body, expectations) {
            self.workspace.add_finding(finding);
        }
    }

    /// Call it whenever the session has a new agent.
    fn hold_to_expectations(&mut self) {
        if !self.workspace.built_in_agents.contains(&self.session().record.body.agent.primary.config) {
            for finding in permissions_exceeded(self.session(), &self.workspace.setup.fixtures.expectations) {
                self.workspace.add_finding(finding);
            }
        }
    }
}

fn new_session(
    resources: &mut Resources,
    create: SessionCreate,
    initial_events: &[ClientEvent],
) -> ApiResult<LiveSession> {
    let (agent, mut warnings) =
        agents::copy_for_session(resources, create.agent.expand(|id| AgentChoice::Agent { id, version: None }))?;
    warnings.extend(skills::check_for_session(resources, &agent)?);
    let environment = usable(resources.environments.get(&create.environment_id)?)?;
    let (environment_id, sandbox) = (environment.id, environment.body.sandbox());
    if let Some(budget) = &create.budget {
        budget.check()?;
    }
    let mut vault_ids = Vec::new();
    for id in &create.vault_ids {
        Vault::parse_id(id)?;
        // Observed. Clients take the id out of this text.
        let vault = resources.vaults.get(id).map_err(|_| ApiError::new(404, format_args!("vault {id} not found")))?;
        vault_ids.push(usable(vault)?.id);
    }
    files::check_references(resources, initial_events)?;

    let Stamp { id, created_at } = resources.new_stamp::<SessionSpec>();
    let mut new_mounts = NewMounts::of_session(id, resources);
    let spec = SessionSpec {
        agent,
        async_tools: create.async_tools.unwrap_or(Switch::Disabled),
        budget: create.budget,
        deployment_id: create.deployment_id,
        environment_id,
        resources: new_mounts.resolve_all(create.resources)?,
        title: create.title,
        vault_ids,
    };
    warnings.append(&mut new_mounts.warnings);
    warnings.extend(fit::check_new_session(&spec, &sandbox)?);
    let record = Record::new(id, created_at, create.metadata, spec)?;
    let copies = new_mounts.store_copies();
    resources.warnings.extend(warnings);
    Ok(LiveSession::new(Session::new(record, sandbox, resources.fork_ids()), copies))
}

pub fn usable<T: Resource>(record: &Record<T>) -> ApiResult<&Record<T>> {
    if record.is_archived() {
        let message = format!("{} {} is archived and cannot be used to create a session", T::NOUN, record.id);
        return Err(ApiError::invalid(message));
    }
    Ok(record)
}
