//! Agent files, and the agents that other files name.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::draft::{Draft, Fixture};
use super::fixtures::Fixtures;
use crate::api::agent::model::Model;
use crate::api::agent::multiagent::{MultiagentParams, Roster};
use crate::api::agent::tools::misconfigured;
use crate::api::agent::{Agent, AgentConfig, AgentCreate, AgentReference, review};
use crate::api::record::{Metadata, Record, Resource};
use crate::api::skill::Skill;
use crate::wire::diagnostic::Diagnostic;
use crate::wire::error::{ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

/// Far above any real one, and far from overflowing.
const MAX_LOCKED_VERSION: i64 = 1_000_000;

/// Adds the agent without its roster, which has to wait until all agents are there.
pub fn add_agent(fixtures: &mut Fixtures, draft: Draft) -> Result<Option<MultiagentParams>, Diagnostic> {
    let (config, roster, metadata) = draft.located(draft.body.decode::<AgentCreate>()?.into_parts())?;
    // Applications pin the version that they read from the lock file.
    let locked = draft.declaration.locked.as_ref().and_then(|locked| locked.version.as_ref()?.parse().ok());
    let version = locked.filter(|version| (1..=MAX_LOCKED_VERSION).contains(version)).unwrap_or(1);
    let fixture = draft.into_fixture(Agent { config: Arc::new(config), multiagent: None, version }, metadata)?;
    fixtures.agent_indexes.insert(fixture.record.id, fixtures.agents.len());
    fixtures.agents.push(fixture);
    Ok(roster)
}

/// Pins the agents that one file names, and notes those that the files do not show.
pub struct AgentFinder<'a> {
    fixtures: &'a Fixtures,
    /// The ids of all the files, also of those that did not load.
    declared: &'a HashSet<Id>,
    unseen: RefCell<Vec<String>>,
    outside: RefCell<Vec<Id>>,
}

impl<'a> AgentFinder<'a> {
    pub fn new(fixtures: &'a Fixtures, declared: &'a HashSet<Id>) -> Self {
        Self { fixtures, declared, unseen: RefCell::default(), outside: RefCell::default() }
    }

    pub fn find(&self, text: &str, version: Option<i64>) -> ApiResult<AgentReference> {
        let id = self.fixtures.current_id(Agent::parse_id(text)?);
        let agent = self.fixtures.agent(id).map(|agent| agent.record.reference());
        if agent.is_none() {
            ensure(!self.declared.contains(&id), || Agent::not_found(text).hint("its file did not load"))?;
            self.outside.borrow_mut().push(id);
        }
        match (agent, version) {
            (None, None) => self.unseen.borrow_mut().push(id.to_string()),
            (_, Some(pinned)) if agent.is_none_or(|agent| agent.version != pinned) => {
                self.unseen.borrow_mut().push(format!("{id} at version {pinned}"));
            }
            _ => {}
        }
        // A fixture has one version, which stands for whichever a file pins.
        Ok(agent.unwrap_or(AgentReference::new(id, 1)))
    }

    /// Those that the files do not show, and those of them that need a stand-in.
    pub fn finish(self) -> (Vec<String>, Vec<Id>) {
        (self.unseen.into_inner(), self.outside.into_inner())
    }
}

/// `coordinators` are the agents that have a roster.
pub fn set_roster(
    fixtures: &mut Fixtures,
    id: Id,
    params: MultiagentParams,
    declared: &HashSet<Id>,
    coordinators: &HashSet<Id>,
) -> Result<(), Diagnostic> {
    let Some(&index) = fixtures.agent_indexes.get(&id) else { return Ok(()) };
    let (agent, finder) = (&fixtures.agents[index], AgentFinder::new(fixtures, declared));
    let roster = Roster { own: agent.record.reference(), find: &|text, version| finder.find(text, version) };
    let roster = roster.resolve(params, None).map_err(|error| agent.source_map.locate(&error))?;
    let nested = roster.members().into_iter().find(|member| member.id != id && coordinators.contains(&member.id));
    let refusal = nested.and_then(|member| fixtures.agent(member.id)).map(|member| {
        let problem = format!("the subagent in {} has its own subagents; maximum depth is 1", member.key);
        agent.source_map.locate(&misconfigured(problem).at("multiagent"))
    });
    let (model, path) = (agent.record.body.config.model.clone(), agent.path().to_owned());
    let (unseen, outside) = finder.finish();
    for member in outside {
        add_stand_in(fixtures, member, &model, &path);
    }
    // It has its roster even if that is refused, so that `check` can say all that is wrong at once.
    let Fixture { record, unseen: own_unseen, .. } = &mut fixtures.agents[index];
    (record.body.multiagent, *own_unseen) = (Some(Box::new(roster)), unseen);
    refusal.map_or(Ok(()), Err)
}

pub fn add_stand_in(fixtures: &mut Fixtures, id: Id, model: &Model, named_in: &Path) {
    let warning = format!("no file has the id {id}, so an agent with no tools stands in for it");
    fixtures.diagnostics.push(Diagnostic::warning(named_in, warning));
    let mut config = AgentConfig::default();
    (config.name, config.model) = (id.to_string(), model.clone());
    let agent = Agent { config: Arc::new(config), multiagent: None, version: 1 };
    fixtures.stand_ins.agents.extend(Record::new(id, Timestamp(0), Metadata::new(), agent).map(|record| (id, record)));
}

/// Notes what the service would refuse or may refuse, and the skills that have to be taken on trust.
pub fn review_agents(fixtures: &mut Fixtures) {
    for agent in &fixtures.agents {
        agent.note_review(review(&fixtures.session_agent(&agent.record)), &mut fixtures.diagnostics);
        let skills = agent.record.body.config.skills.iter();
        fixtures.stand_ins.skills.extend(skills.filter_map(|skill| Id::parse(Skill::PREFIX, skill.id())));
    }
}
