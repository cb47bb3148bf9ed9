//! Agent files, as the `ant apply` command takes them: a relative path can stand for an id or a tool.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::{FileError, Fixture, Fixtures, Source, identify, is_fixture_file, stem};
use crate::api::agent::multiagent::Roster;
use crate::api::agent::{Agent, AgentCreate, AgentReference};
use crate::api::record::{Record, Resource};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{Id, Prefix};
use crate::wire::time::Timestamp;

const SKILL_PREFIX: Prefix = Prefix::new("skill");

const ROSTERS: [&str; 3] =
    ["/multiagent/agents", "/multiagent/subagents/predefined_agents", "/multiagent/workflows/predefined_agents"];

impl Fixtures {
    pub fn load_agent(&mut self, source: &Source) -> Result<Id, FileError> {
        if let Some(loaded) = self.agents.iter().find(|agent| is_same_file(&agent.path, &source.path)) {
            return Ok(loaded.record.id);
        }
        let mut value = source.value.clone();
        for roster in ROSTERS {
            replace_paths(value.pointer_mut(roster), source, |path| {
                let member = Source::read(&path)?;
                if member.value.get("multiagent").is_some_and(|roster| !roster.is_null()) {
                    return Err(member.blame(&ApiError::field(
                        "multiagent",
                        "a subagent cannot have subagents; maximum depth is 1",
                    )));
                }
                Ok(json!(self.load_agent(&member)?))
            })?;
        }
        replace_paths(value.get_mut("tools"), source, |path| Ok(Source::read(&path)?.value))?;
        // Skills are not emulated, so the folder is not read.
        replace_paths(value.get_mut("skills"), source, |path| {
            Ok(json!({ "type": "custom", "skill_id": Id::derived(SKILL_PREFIX, stem(&path).as_bytes()) }))
        })?;
        let record = self.agent_record(&source.path, value).map_err(|error| source.blame(&error))?;
        let id = record.id;
        self.agents.push(Fixture { path: source.path.clone(), record });
        Ok(id)
    }

    fn agent_record(&self, path: &Path, value: Value) -> ApiResult<Record<Agent>> {
        let (id, create) = identify::<_, AgentCreate>(path, value, &self.agents)?;
        let (config, multiagent, metadata) = create.into_parts()?;
        // Fixtures have one version, which stands for whichever the file pins.
        let find = |text: &str, _| {
            let id = Agent::parse_id(text)?;
            match self.agents.iter().find(|agent| agent.record.id == id) {
                Some(agent) => agent.record.as_subagent(),
                None if self.trusts_roster_ids => Ok(AgentReference::new(id, 1)),
                None => Err(Agent::not_found(text).hint(format_args!("no fixture has the id {id}"))),
            }
        };
        let roster = Roster { own: AgentReference::new(id, 1), find: &find };
        let multiagent = multiagent.map(|params| roster.resolve(params, None).map(Box::new)).transpose()?;
        Record::new(id, Timestamp(0), metadata, Agent { config: Arc::new(config), multiagent, version: 1 })
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.file_name() == other.file_name()
        && one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// Replaces each path in a list. A replacement that is a list is spliced in.
fn replace_paths(
    list: Option<&mut Value>,
    source: &Source,
    mut replace: impl FnMut(PathBuf) -> Result<Value, FileError>,
) -> Result<(), FileError> {
    let Some(Value::Array(items)) = list else { return Ok(()) };
    for item in std::mem::take(items) {
        let path = item.as_str().map(Path::new).filter(|path| path.components().count() > 1 || is_fixture_file(path));
        match path.map(|path| replace(source.path.with_file_name(path))).transpose()? {
            Some(Value::Array(several)) => items.extend(several),
            replacement => items.push(replacement.unwrap_or(item)),
        }
    }
    Ok(())
}
