//! Makes a session from a request. Every reference is checked before anything is stored.

use std::sync::Arc;

use super::live::LiveSession;
use super::mounts::NewMounts;
use super::services::Services;
use crate::api::agent::model::Switch;
use crate::api::environment::Sandbox;
use crate::api::record::{Record, Resource, Stamp};
use crate::api::session::client_event::ClientEvent;
use crate::api::session::{AgentChoice, SessionCreate, SessionSpec, fit};
use crate::engine::Session;
use crate::runtime::resources::{agents, files, skills};
use crate::wire::error::{ApiError, ApiResult};

pub fn new_session(
    services: &Arc<Services>,
    create: SessionCreate,
    initial_events: &[ClientEvent],
) -> ApiResult<Arc<LiveSession>> {
    let resources = &mut *services.resources.lock();
    let (agent, mut doubts) =
        agents::copy_for_session(resources, create.agent.expand(|id| AgentChoice::Agent { id, version: None }))?;
    doubts.extend(skills::check_for_session(resources, &agent)?);
    let environment = usable(resources.environments.get(&create.environment_id)?)?;
    let (environment_id, sandbox) = (environment.id, environment.body.sandbox());
    if let Err(error) = environment.body.review() {
        // Only a fixture gets this far.
        doubts.push(format!("The service would refuse the environment {:?}: {error}", environment.body.name));
    }
    if let Some(budget) = &create.budget {
        budget.check()?;
    }
    let mut vault_ids = Vec::new();
    for id in &create.vault_ids {
        vault_ids.push(usable(resources.vaults.get(id)?)?.id);
    }
    files::check_references(resources, initial_events)?;

    let Stamp { id, created_at } = resources.new_stamp::<SessionSpec>();
    let work_queue =
        if sandbox == Sandbox::SelfHosted { Some(resources.work_queue(&create.environment_id)?) } else { None };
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
    doubts.append(&mut new_mounts.doubts);
    doubts.extend(fit::check_new_session(&spec, &sandbox)?);
    let record = Record::new(id, created_at, create.metadata, spec)?;
    services.findings.add_doubts(doubts);
    let copies = new_mounts.store_copies();
    Ok(LiveSession::new(Session::new(record, sandbox, resources.fork_ids()), copies, work_queue, services.clone()))
}

pub fn usable<T: Resource>(record: &Record<T>) -> ApiResult<&Record<T>> {
    if record.is_archived() {
        let message = format!("{} {} is archived and cannot be used to create a session", T::NOUN, record.id);
        return Err(ApiError::invalid(message));
    }
    Ok(record)
}
