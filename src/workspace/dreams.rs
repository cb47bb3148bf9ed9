//! Moves dreams through their states, by the workspace's clock.

use std::sync::Arc;

use serde_json::json;

use super::resources::{Resources, dreams, memory_stores};
use super::state::Workspace;
use crate::api::agent::{Agent, AgentCreate, AgentReference, SessionAgent, ThreadAgent};
use crate::api::dream::{Dream, DreamCreate, DreamError, DreamStatus};
use crate::api::environment::Environment;
use crate::api::memory::{Actor, MemoryStore};
use crate::api::record::Resource;
use crate::api::session::SessionSpec;
use crate::engine::lifecycle;
use crate::findings::{Finding, FindingRule};
use crate::model::{DreamScript, Step};
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::json::Json;

/// What becomes of a dream at one point in its life. An error ends it.
type Stage = fn(&mut Workspace, &Dream, &DreamScript) -> Result<(), DreamError>;

pub fn create(workspace: &mut Workspace, create: DreamCreate) -> ApiResult<Json<Dream>> {
    let stamp = workspace.resources.new_stamp::<Dream>();
    let dream = Dream::new(stamp, create)?;
    check_sessions(workspace, &dream)?;
    let resources = &mut workspace.resources;
    check_store(resources, &dream)?;
    let is_rival =
        |other: &Dream| other.writes_to_its_input() && !other.has_ended() && other.input_store == dream.input_store;
    ensure(!dream.writes_to_its_input() || !resources.dreams.items().any(is_rival), || {
        ApiError::new(409, "Another update_existing dream on this memory store has not stopped yet")
    })?;
    let script = dreams::take_script(resources);
    set_timers(workspace, &dream, script);
    Ok(workspace.resources.dreams.insert(dream))
}

pub fn cancel(workspace: &mut Workspace, id: &str) -> ApiResult<Json<Dream>> {
    let json = workspace.resources.dreams.edit(id, |dream| dream.cancel(workspace.clock.now()))?;
    close_session(workspace, id);
    Ok(json)
}

fn check_store(resources: &Resources, dream: &Dream) -> ApiResult<()> {
    MemoryStore::parse_id(&dream.input_store)?;
    let store = memory_stores::find_to_attach(resources, &dream.input_store)?;
    ensure(store.is_some(), || MemoryStore::not_found(&dream.input_store))
}

fn check_sessions(workspace: &Workspace, dream: &Dream) -> ApiResult<()> {
    dream.input_sessions.iter().try_for_each(|id| workspace.sessions.get(id).map(drop))
}

fn set_timers(workspace: &mut Workspace, dream: &Dream, script: Arc<DreamScript>) {
    // Documented: the output shows a short time after the dream starts running.
    let stages: [(u64, Stage); 3] = [(0, start), (script.running_ms / 10, begin_work), (script.running_ms, finish)];
    for (after_ms, stage) in stages {
        let (id, script) = (dream.id, script.clone());
        workspace.timers.set(dream.created_at.plus_ms(script.pending_ms + after_ms), move |workspace| {
            play(workspace, id.as_str(), stage, &script);
        });
    }
}

fn play(workspace: &mut Workspace, id: &str, stage: Stage, script: &DreamScript) {
    let dream = workspace.resources.dreams.get(id).cloned();
    let Some(dream) = dream.ok().filter(|dream| !dream.has_ended()) else { return };
    if let Err(error) = check_inputs(workspace, &dream).and_then(|()| stage(workspace, &dream, script)) {
        end(workspace, &dream, Err(error));
    }
    close_session(workspace, id);
}

fn check_inputs(workspace: &Workspace, dream: &Dream) -> Result<(), DreamError> {
    check_store(&workspace.resources, dream)
        .map_err(|cause| DreamError::new("input_memory_store_unavailable", &cause))?;
    check_sessions(workspace, dream).map_err(|cause| DreamError::new("input_session_unavailable", &cause))
}

fn change(workspace: &mut Workspace, dream: &Dream, change: impl FnOnce(&mut Dream)) {
    if let Ok(stored) = workspace.resources.dreams.get_mut(dream.id.as_str()) {
        change(stored);
    }
}

fn end(workspace: &mut Workspace, dream: &Dream, result: Result<(), DreamError>) {
    let now = workspace.clock.now();
    change(workspace, dream, |dream| dream.end(result, now));
}

/// Does nothing while the dream goes on.
fn close_session(workspace: &mut Workspace, id: &str) {
    let dream = workspace.resources.dreams.get(id).cloned();
    let Some(session) = dream.ok().filter(Dream::has_ended).and_then(|dream| dream.session_id) else { return };
    if let Ok(mut driver) = workspace.drive(session.as_str()) {
        driver.catch_up_and_change(lifecycle::end_own_work);
    }
}

fn start(workspace: &mut Workspace, dream: &Dream, _: &DreamScript) -> Result<(), DreamError> {
    change(workspace, dream, |dream| dream.status = DreamStatus::Running);
    Ok(())
}

fn begin_work(workspace: &mut Workspace, dream: &Dream, _: &DreamScript) -> Result<(), DreamError> {
    let failed = |cause| DreamError::new("internal_error", &cause);
    let session = open_session(workspace, dream).map_err(failed)?;
    change(workspace, dream, |dream| dream.session_id = Some(session));
    let output = if dream.writes_to_its_input() {
        MemoryStore::parse_id(&dream.input_store)
    } else {
        memory_stores::copy(&mut workspace.resources, &dream.input_store, Actor::Session { session_id: session })
    };
    let output = output.map_err(failed)?;
    change(workspace, dream, |dream| dream.set_output(output));
    Ok(())
}

/// Its agent and its environment are the service's own, and no route shows them.
fn open_session(workspace: &mut Workspace, dream: &Dream) -> ApiResult<Id> {
    let (config, ..) = decode::<AgentCreate>(&json!({ "name": "Dream", "model": dream.model.id }))?.into_parts()?;
    let primary = ThreadAgent::saved(AgentReference::new(Id::derived(Agent::PREFIX, b"/dream"), 1), Arc::new(config));
    let spec =
        SessionSpec::new(SessionAgent { primary, multiagent: None }, Id::derived(Environment::PREFIX, b"/dream"));
    let steps = [Step::with_text("Reading the memories and the sessions."), Step { hold: true, ..Step::default() }];
    workspace.create_session_for_dream(spec, Arc::new(steps))
}

fn finish(workspace: &mut Workspace, dream: &Dream, script: &DreamScript) -> Result<(), DreamError> {
    if let Err(cause) = write_memories(&mut workspace.resources, dream, script) {
        let message = format!("The script of the dream {} could not be played: {cause}.", dream.id);
        let finding = Finding::new(FindingRule::InvalidRequest, message).with_fix("Correct the dream's script.");
        workspace.add_finding(finding);
        return Err(DreamError::new("internal_error", &cause));
    }
    end(workspace, dream, script.error.clone().map_or(Ok(()), Err));
    Ok(())
}

fn write_memories(resources: &mut Resources, dream: &Dream, script: &DreamScript) -> ApiResult<()> {
    let Some((store, session_id)) = dream.output_store().zip(dream.session_id) else { return Ok(()) };
    for (path, content) in &script.memories {
        let (memories, mut writer) = resources.write_memories(store.as_str(), Actor::Session { session_id })?;
        if let Some(content) = content {
            memories.write(path, content.clone(), &mut writer)?;
            continue;
        }
        let missing = || ApiError::mock(400, format_args!("there is no memory at {path:?} to delete"));
        let id = memories.at_path(path).ok_or_else(missing)?.id;
        memories.delete(id.as_str(), None, &mut writer)?;
    }
    Ok(())
}
