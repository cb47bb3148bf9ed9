//! Agents: creating and updating them, and the copy that a session keeps.

use std::sync::Arc;

use super::agent_history::AgentHistory;
use super::collection::{Collection, Shown};
use super::state::Resources;
use super::stored::{Stored, webhook_for};
use super::{deployments, skills};
use crate::api::agent::multiagent::{Multiagent, MultiagentParams, Roster};
use crate::api::agent::{
    Agent, AgentConfig, AgentCreate, AgentReference, AgentUpdate, AgentView, SessionAgent, Skill, ThreadAgent, review,
};
use crate::api::record::{Record, Stamp};
use crate::api::session::AgentChoice;
use crate::api::webhook::ResourceChange;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::shapes::Patch;

impl Stored for AgentHistory {
    type Parent<'a> = ();

    fn collection(resources: &mut Resources, (): ()) -> ApiResult<&mut Collection<Self>> {
        Ok(&mut resources.agents)
    }

    fn after_archive(resources: &mut Resources, id: Id) {
        deployments::archive_those_of_agent(resources, id);
    }
}

pub fn create(resources: &mut Resources, create: AgentCreate) -> ApiResult<Json<AgentView<'static>>> {
    let (config, multiagent, metadata) = create.into_parts()?;
    let Stamp { id, created_at } = resources.new_stamp::<Agent>();
    let multiagent = match multiagent {
        Some(params) => Some(resolve_roster(resources, AgentReference::new(id, 1), params, None)?),
        None => None,
    };
    let agent = Agent { config: Arc::new(config), multiagent, version: 1 };
    let record = Record::new(id, created_at, metadata, agent)?;
    let warnings = review_before_saving(resources, &record, &[])?;
    resources.warnings.extend(warnings);
    let history = AgentHistory::new(record);
    resources.unsent_webhooks.extend(webhook_for(&history, ResourceChange::Created));
    Ok(resources.agents.insert(history))
}

/// An update that changes nothing makes no new version.
pub fn update(resources: &mut Resources, id: &str, update: AgentUpdate) -> ApiResult<Json<AgentView<'static>>> {
    let history = resources.agents.get(id)?;
    let Some(mut next) = revise(resources, history.latest(), update)? else { return Ok(history.json()) };
    let warnings = review_before_saving(resources, &next, &history.latest().body.config.skills)
        .map_err(|error| error.under("agent"))?;
    resources.warnings.extend(warnings);
    next.body.version += 1;
    // An agent that is in its own roster means its new version.
    let own = next.reference();
    if let Some(roster) = &mut next.body.multiagent {
        **roster = roster.try_map(|member| Ok(if member.id == own.id { own } else { *member }))?;
    }
    resources.agents.edit(id, |history| {
        history.push(next);
        resources.unsent_webhooks.extend(webhook_for(history, ResourceChange::Updated));
        Ok(())
    })
}

fn revise(resources: &Resources, latest: &Record<Agent>, update: AgentUpdate) -> ApiResult<Option<Record<Agent>>> {
    let expected = update.version;
    check::version("version", expected)?;
    let (changes, multiagent, metadata) = update.into_parts();
    latest.revised(resources.clock.now(), metadata, |agent| {
        if expected.is_some_and(|version| version != agent.version) {
            let error =
                ApiError::new(409, "Concurrent modification detected. Please fetch the latest version and retry.");
            return Err(error.hint(format_args!("the latest version is {}", agent.version)));
        }
        agent.config = Arc::new((*agent.config).clone().changed(changes).map_err(|error| error.under("agent"))?);
        match multiagent {
            Patch::Keep => {}
            Patch::Clear => agent.multiagent = None,
            Patch::Set(params) => {
                let roster = resolve_roster(resources, latest.reference(), params, agent.multiagent.as_deref())?;
                agent.multiagent = Some(roster);
            }
        }
        Ok(())
    })
}

/// A skill that it had before may have been deleted since, and that does not stand in the way of other changes.
fn review_before_saving(resources: &Resources, agent: &Record<Agent>, old_skills: &[Skill]) -> ApiResult<Vec<String>> {
    let mut warnings = review(&with_members(resources, agent, agent.body.config.clone())?)?;
    let new_skills = agent.body.config.skills.iter().filter(|skill| !old_skills.contains(skill));
    warnings.extend(skills::check_references(resources, new_skills)?);
    Ok(warnings)
}

fn resolve_roster(
    resources: &Resources,
    own: AgentReference,
    params: MultiagentParams,
    stored: Option<&Multiagent<AgentReference>>,
) -> ApiResult<Box<Multiagent<AgentReference>>> {
    let roster = Roster { own, find: &|id, version| find_version(resources, id, version)?.as_subagent() };
    Ok(Box::new(roster.resolve(params, stored)?))
}

pub fn copy_for_session(resources: &Resources, choice: AgentChoice) -> ApiResult<(SessionAgent, Vec<String>)> {
    let (id, version, overrides) = choice.into_parts();
    let agent = find_version(resources, &id, version)?;
    if agent.is_archived() {
        return Err(ApiError::invalid(format_args!("agent {id} is archived and cannot be used to create a session")));
    }
    let config = match overrides {
        Some(changes) => Arc::new(agent.body.config.overridden(changes)?),
        None => agent.body.config.clone(),
    };
    let copy = with_members(resources, &agent, config)?;
    let warnings = review(&copy).map_err(|error| error.under("agent"))?;
    Ok((copy, warnings))
}

/// The agent as it would run with this configuration.
fn with_members(resources: &Resources, agent: &Record<Agent>, config: Arc<AgentConfig>) -> ApiResult<SessionAgent> {
    SessionAgent::new(ThreadAgent::saved(agent.reference(), config), agent.body.multiagent.as_deref(), |member| {
        Ok(find_version(resources, member.id.as_str(), Some(member.version))?.body.config)
    })
}

pub fn find_version(resources: &Resources, id: &str, version: Option<i64>) -> ApiResult<Record<Agent>> {
    check::version("agent.version", version)?;
    let missing = || ApiError::new(404, format_args!("agent.version: {} not found", version.unwrap_or_default()));
    resources.agents.get(id)?.version(version).ok_or_else(missing)
}
