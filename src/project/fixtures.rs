//! What fixture files define.

use std::path::PathBuf;
use std::sync::Arc;

use super::source_file::FileError;
use super::stub::Stub;
use crate::api::agent::{Agent, SessionAgent, ThreadAgent};
use crate::api::environment::Environment;
use crate::api::record::{Record, Resource};
use crate::permission::auto::AutoRule;
use crate::scenario::Scenario;
use crate::wire::id::Id;

#[derive(Debug, Default)]
pub struct Fixtures {
    pub agents: Vec<Fixture<Agent>>,
    pub environments: Vec<Fixture<Environment>>,
    pub scenarios: Vec<Arc<Scenario>>,
    pub rules: Vec<AutoRule>,
    pub stubs: Vec<Arc<Stub>>,
    /// Of the skills that agents name by path.
    pub skill_ids: Vec<Id>,
    /// What the service would refuse. It loads all the same, because an earlier release took it.
    pub refusals: Vec<FileError>,
    /// Doubts, and keys that have no effect.
    pub warnings: Vec<FileError>,
}

#[derive(Debug)]
pub struct Fixture<T> {
    pub path: PathBuf,
    /// Its times are set when a workspace copies it.
    pub record: Record<T>,
}

impl Fixtures {
    /// The agent as a session would run it. If its roster names an agent that is not here, it has no roster.
    pub fn session_agent(&self, agent: &Record<Agent>) -> SessionAgent {
        let primary = ThreadAgent::saved(agent.reference(), agent.body.config.clone());
        let with_roster = SessionAgent::new(primary.clone(), agent.body.multiagent.as_deref(), |member| {
            let found = self.agents.iter().find(|fixture| fixture.record.id == member.id);
            Ok(found.ok_or_else(|| Agent::not_found(member.id.as_str()))?.record.body.config.clone())
        });
        with_roster.unwrap_or(SessionAgent { primary, multiagent: None })
    }
}
