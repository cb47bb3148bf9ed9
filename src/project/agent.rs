//! Agent files, as the `ant apply` command takes them: a relative path can stand for an id or a tool.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::discover::{is_fixture_file, stem};
use super::fixtures::{Fixture, Fixtures};
use super::identity::identify;
use super::source_file::{FileError, SourceFile};
use crate::api::agent::multiagent::Roster;
use crate::api::agent::{Agent, AgentCreate, AgentReference, review};
use crate::api::record::{Record, Resource};
use crate::api::skill::Skill;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

const ROSTERS: [&str; 3] =
    ["/multiagent/agents", "/multiagent/subagents/predefined_agents", "/multiagent/workflows/predefined_agents"];

/// What becomes of an id in a roster that no fixture has.
#[derive(Clone, Copy, PartialEq)]
pub enum UnknownMembers {
    Refused,
    /// For a file that is read alone, whose roster may name agents that are kept elsewhere.
    Trusted,
}

/// Adds the agent, after those that its roster names by path.
pub fn load_agent(
    fixtures: &mut Fixtures,
    source: &SourceFile,
    unknown: UnknownMembers,
) -> Result<Record<Agent>, FileError> {
    if let Some(loaded) = fixtures.agents.iter().find(|agent| is_same_file(&agent.path, &source.path)) {
        return Ok(loaded.record.clone());
    }
    let mut value = source.value.clone();
    for roster in ROSTERS {
        replace_paths(value.pointer_mut(roster), source, |path| load_subagent(fixtures, &path, unknown))?;
    }
    replace_paths(value.get_mut("tools"), source, |path| Ok(SourceFile::read(&path)?.value))?;
    // The folder is not read.
    replace_paths(value.get_mut("skills"), source, |path| {
        let id = Id::derived(Skill::PREFIX, stem(&path).as_bytes());
        fixtures.skill_ids.push(id);
        Ok(json!({ "type": "custom", "skill_id": id }))
    })?;
    let record = agent_record(&fixtures.agents, &source.path, value, unknown).map_err(|error| source.locate(&error))?;
    note_review(fixtures, &record, source);
    fixtures.agents.push(Fixture { path: source.path.clone(), record: record.clone() });
    Ok(record)
}

fn note_review(fixtures: &mut Fixtures, record: &Record<Agent>, source: &SourceFile) {
    match review(&fixtures.session_agent(record)) {
        Ok(doubts) => fixtures.warnings.extend(doubts.iter().map(|doubt| FileError::new(&source.path, doubt))),
        Err(error) => fixtures.refusals.push(source.locate(&error)),
    }
}

/// Gives its id.
fn load_subagent(fixtures: &mut Fixtures, path: &Path, unknown: UnknownMembers) -> Result<Value, FileError> {
    let source = SourceFile::read(path)?;
    if source.value.get("multiagent").is_some_and(|roster| !roster.is_null()) {
        let error = ApiError::field("multiagent", "a subagent cannot have subagents; maximum depth is 1");
        return Err(source.locate(&error));
    }
    Ok(json!(load_agent(fixtures, &source, unknown)?.id))
}

fn agent_record(
    loaded: &[Fixture<Agent>],
    path: &Path,
    value: Value,
    unknown: UnknownMembers,
) -> ApiResult<Record<Agent>> {
    let (id, create): (_, AgentCreate) = identify(path, value, loaded)?;
    let (config, multiagent, metadata) = create.into_parts()?;
    // Fixtures have one version, which stands for whichever the file pins.
    let find = |text: &str, _| {
        let id = Agent::parse_id(text)?;
        match loaded.iter().find(|agent| agent.record.id == id) {
            Some(agent) => agent.record.as_subagent(),
            None if unknown == UnknownMembers::Trusted => Ok(AgentReference::new(id, 1)),
            None => Err(Agent::not_found(text).hint(format_args!("no fixture has the id {id}"))),
        }
    };
    let roster = Roster { own: AgentReference::new(id, 1), find: &find };
    let multiagent = match multiagent {
        Some(params) => Some(Box::new(roster.resolve(params, None)?)),
        None => None,
    };
    Record::new(id, Timestamp(0), metadata, Agent { config: Arc::new(config), multiagent, version: 1 })
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.file_name() == other.file_name()
        && one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// Replaces each path in a list. A replacement that is a list is spliced in.
fn replace_paths(
    list: Option<&mut Value>,
    source: &SourceFile,
    mut replace: impl FnMut(PathBuf) -> Result<Value, FileError>,
) -> Result<(), FileError> {
    let Some(Value::Array(items)) = list else { return Ok(()) };
    for item in std::mem::take(items) {
        let path = item.as_str().map(Path::new).filter(|path| path.components().count() > 1 || is_fixture_file(path));
        let Some(path) = path else {
            items.push(item);
            continue;
        };
        match replace(source.path.with_file_name(path))? {
            Value::Array(several) => items.extend(several),
            replacement => items.push(replacement),
        }
    }
    Ok(())
}
