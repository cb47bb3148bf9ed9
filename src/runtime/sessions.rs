//! A workspace's sessions: creating, finding, listing and deleting them, and what they mount.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::session::{Live, State};
use super::store::render;
use super::{Resources, SessionHandle, Workspace};
use crate::api::agent::model::Switch;
use crate::api::file::{File, Scope};
use crate::api::record::{Record, Resource};
use crate::api::session::client_event::{ClientEvent, check_events};
use crate::api::session::mount::{Mount, MountParams};
use crate::api::session::{AgentChoice, SessionCreate, SessionSpec, SessionView, Status};
use crate::contract::ClientTracker;
use crate::engine::{Context, Session, Settings};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::json::RawJson;
use crate::wire::page::{Keys, Page, Paging};

impl Workspace {
    pub fn create_session(self: &Arc<Self>, mut create: SessionCreate) -> ApiResult<RawJson> {
        let inputs: Vec<ClientEvent> = create.initial_events.drain(..).map(ClientEvent::from).collect();
        if !inputs.is_empty() {
            check::count("initial_events", inputs.len(), 0, 50)?;
            check_events("initial_events", &inputs)?;
            let outcomes = inputs.iter().filter(|input| matches!(input, ClientEvent::DefineOutcome(_))).count();
            ensure(outcomes <= 1, || ApiError::field("initial_events", "may hold at most one user.define_outcome"))?;
        }
        let (session, files) = self.resources.lock().new_session(create, &inputs)?;
        let (id, created_at, environment) =
            (session.record.id, session.record.created_at, session.record.body.environment_id);
        let is_self_hosted = session.is_self_hosted;
        let charge = self.shared.meter.charge(0);
        let state = State {
            session,
            tracker: ClientTracker::default(),
            deferred_until: None,
            previewing_streams: 0,
            files,
            charge,
        };
        let live = Arc::new(Live { id, created_at, environment, state: Mutex::new(state), changed: Notify::new() });

        // The table stays locked, so that a webhook's receiver cannot ask for the session too early.
        let mut sessions = self.sessions.write();
        let json = SessionHandle::new(self, &live).drive(None, |state, cx| {
            let starts = !inputs.is_empty();
            if starts {
                crate::engine::accept(&mut state.session, inputs, crate::engine::KeyKind::Api, cx)
                    .map_err(|refusal| refusal.error)?;
                state.defer(cx);
            }
            let view = crate::engine::view::session(&state.session, cx.now, &cx.setup.settings);
            // Documented: with initial events, the response already says `running`.
            ApiResult::Ok(render(&SessionView { status: if starts { Status::Running } else { view.status }, ..view }))
        })?;
        sessions.put(live, 2 * size_of::<Live>() + json.text().len());
        if is_self_hosted {
            self.enqueue(environment, id);
        }
        Ok(json)
    }

    pub fn session(self: &Arc<Self>, id: &str) -> ApiResult<SessionHandle> {
        self.sessions.read().get(id).map(|live| SessionHandle::new(self, live))
    }

    pub fn list_sessions(&self, paging: &Paging, keys: Keys, keep: impl Fn(&Session, Status) -> bool) -> Page {
        let (now, setup) = (self.shared.now(), self.setup());
        let settings: &Settings = &setup.settings;
        let keep = |live: &Arc<Live>| {
            let session = &live.state.lock().session;
            keep(session, session.shown_status(now, settings))
        };
        self.sessions.read().page_with(paging, keys, keep, |live| {
            render(&crate::engine::view::session(&live.state.lock().session, now, settings))
        })
    }
}

impl SessionHandle {
    pub fn delete(&self) -> ApiResult<Id> {
        let Self { workspace, live } = self;
        let mut sessions = workspace.sessions.write();
        // Of two deletes at once, the second finds nothing.
        sessions.get(live.id.as_str())?;
        self.play(|state, cx| {
            let loose_ends = crate::contract::findings_if_stopped(&state.tracker, &state.session);
            crate::engine::lifecycle::delete(&mut state.session, cx)?;
            workspace.note_deleted_session(loose_ends, state.tracker.was_shown_the_ending(&state.session));
            for file in state.files.drain(..) {
                workspace.resources.lock().files.remove(file.as_str()).ok();
            }
            ApiResult::Ok(())
        })?;
        sessions.remove(live.id.as_str()).map(|live| live.id)
    }

    pub fn add_mount(&self, params: MountParams) -> ApiResult<RawJson> {
        self.change_mounts(|state, _| {
            let (mounts, mut resources) = (&mut state.session.record.body.resources, self.workspace.resources.lock());
            let mut copies = Vec::new();
            let mount = resources.mount(params, self.live.id, mounts, &mut copies)?;
            state.files.extend(resources.keep_copies(copies));
            mounts.push(mount);
            Ok(RawJson::of(&mounts.last()))
        })
    }

    pub fn remove_mount(&self, id: &str) -> ApiResult<Id> {
        self.change_mounts(|state, _| {
            let mounts = &mut state.session.record.body.resources;
            if let Mount::File { file_id, .. } = mounts.remove(Mount::position(mounts, id)?) {
                self.workspace.resources.lock().files.remove(file_id.as_str()).ok();
                state.files.retain(|file| *file != file_id);
            }
            Mount::parse_id(id)
        })
    }

    pub fn rotate_mount_token(&self, id: &str) -> ApiResult<RawJson> {
        self.change_mounts(|state, cx| {
            let mounts = &mut state.session.record.body.resources;
            let index = Mount::position(mounts, id)?;
            let Mount::GithubRepository { place, .. } = &mut mounts[index] else {
                return Err(ApiError::invalid("Only a github_repository resource has a token to update"));
            };
            place.updated_at = cx.now;
            Ok(RawJson::of(&mounts[index]))
        })
    }

    fn change_mounts<T>(&self, change: impl FnOnce(&mut State, &Context) -> ApiResult<T>) -> ApiResult<T> {
        self.play(|state, cx| {
            ensure(!state.session.record.is_archived(), SessionSpec::archived_error).and_then(|()| change(state, cx))
        })
    }
}

impl Resources {
    /// Checks every reference before it stores anything. Gives the session and its copies of files.
    fn new_session(&mut self, create: SessionCreate, inputs: &[ClientEvent]) -> ApiResult<(Session, Vec<Id>)> {
        let agent = self.agents.for_session(create.agent.expand(|id| AgentChoice::Agent { id, version: None }))?;
        let environment = self.environments.get(&create.environment_id)?;
        let (environment_id, self_hosted) = (environment.id, environment.body.is_self_hosted());
        ensure(!environment.is_archived(), || archived("Environment", environment_id))?;
        create.budget.iter().try_for_each(|budget| budget.check())?;
        let vault_id = |id: &String| {
            self.vaults
                .get(id)
                .and_then(|vault| ensure(!vault.is_archived(), || archived("Vault", vault.id)).map(|()| vault.id))
        };
        let vault_ids = create.vault_ids.iter().map(vault_id).collect::<ApiResult<_>>()?;
        self.check_files(inputs)?;

        let (id, now) = self.mint::<SessionSpec>();
        let (mut resources, mut copies) = (Vec::new(), Vec::new());
        for (index, params) in create.resources.into_iter().enumerate() {
            let mount = self.mount(params, id, &resources, &mut copies);
            resources.push(mount.map_err(|error| error.under(format_args!("resources.{index}")))?);
        }
        let async_tools = create.async_tools.unwrap_or(Switch::Disabled);
        let spec = SessionSpec {
            agent,
            async_tools,
            budget: create.budget,
            environment_id,
            resources,
            title: create.title,
            vault_ids,
        };
        let record = Record::new(id, now, create.metadata, spec)?;
        Ok((Session::new(record, self_hosted, self.ids.fork()), self.keep_copies(copies)))
    }

    /// Documented: a mounted file gets an id of its own, scoped to the session.
    fn mount(
        &mut self,
        params: MountParams,
        session: Id,
        earlier: &[Mount],
        copies: &mut Vec<File>,
    ) -> ApiResult<Mount> {
        Mount::resolve(params, self.mint::<Mount>(), earlier, |upload| {
            let copy = self.files.get(upload)?.clone().mounted(self.mint::<File>(), Scope::session(session));
            let id = copy.id;
            copies.push(copy);
            Ok(id)
        })
    }

    fn keep_copies(&mut self, copies: Vec<File>) -> Vec<Id> {
        let ids = copies.iter().map(|copy| copy.id).collect();
        copies.into_iter().for_each(|copy| drop(self.files.insert(copy)));
        ids
    }

    pub(super) fn check_files(&self, inputs: &[ClientEvent]) -> ApiResult<()> {
        inputs.iter().flat_map(ClientEvent::file_ids).try_for_each(|id| self.files.get(id).map(drop))
    }
}

fn archived(noun: &str, id: Id) -> ApiError {
    ApiError::invalid(format_args!("{noun} {id} is archived and cannot be used to create a session"))
}
