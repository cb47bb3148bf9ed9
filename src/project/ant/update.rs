//! What the service holds once `ant apply` has brought a new project over an old one.
//!
//! That can be looser than the new files say. `ant` sends nothing while a file is a subset of the service's copy, an
//! update keeps much of what it leaves out, and an agent that is not sent keeps its subagents' old versions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::plan::{remedy, remedy_of_any_edit, would_send};
use crate::api::agent::multiagent::{Multiagent, Roster};
use crate::api::agent::{Agent, AgentConfig, AgentReference, SessionAgent, ThreadAgent};
use crate::api::deployment::Deployment;
use crate::api::environment::Environment;
use crate::api::record::{Record, Resource};
use crate::gate::{AppliedProject, Reach};
use crate::project::draft::Fixture;
use crate::project::fixtures::Fixtures;
use crate::project::reference::VersionPin;
use crate::wire::decode::decode;
use crate::wire::diagnostic::{Diagnostic, Locate, Sentence, Severity};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::tree_of;
use crate::wire::time::Timestamp;

/// `ant` clears these when a file no longer has them. It leaves all others to the service, which keeps them.
const CLEARED_IN_AN_AGENT: [&str; 6] = ["description", "system", "tools", "mcp_servers", "multiagent", "skills"];
const CLEARED_IN_A_DEPLOYMENT: [&str; 3] = ["description", "resources", "vault_ids"];

/// It takes the service to hold just what the old files say.
pub fn apply(old: &Fixtures, new: &Fixtures) -> AppliedProject {
    let mut run = ApplyRun {
        old,
        new,
        created: HashSet::new(),
        updated: new.changes_since(old).skills.iter().map(|skill| skill.id).collect(),
        kept_configs: HashMap::new(),
        applied: AppliedProject { project: new.project(), remedies: HashMap::new(), diagnostics: Vec::new() },
    };
    run.pair(&old.memory_stores, &new.memory_stores);
    run.pair(&old.vaults, &new.vaults);
    for edit in run.pair(&old.environments, &new.environments) {
        run.update_environment(&edit);
    }
    let mut agents = run.pair(&old.agents, &new.agents);
    // Subagents come first, and have no rosters.
    agents.sort_by_key(|edit| edit.new.record.body.multiagent.is_some());
    for edit in agents {
        run.update_agent(&edit);
    }
    for edit in run.pair(&old.deployments, &new.deployments) {
        run.update_deployment(&edit);
    }
    run.applied
}

/// Two files that are one resource to `ant`.
struct FileEdit<'a, T> {
    old: &'a Fixture<T>,
    new: &'a Fixture<T>,
    /// Of the new file.
    request: Value,
    /// Among the new project's resources of its kind.
    index: usize,
}

impl<T: Clone> FileEdit<'_, T> {
    fn is_unchanged(&self) -> bool {
        self.old.request.json == self.new.request.json
    }

    fn leaves_out(&self, field: &str) -> bool {
        self.request.get(field).is_none()
    }

    /// What to write in the new file, if the service would hold something other than it says.
    fn remedy(&self, held: T, as_json: impl Fn(&Record<T>) -> Value) -> Option<Sentence> {
        let mut record = self.new.record.clone();
        record.body = held;
        remedy(&self.request, &as_json(&record), &as_json(&self.new.record))
    }
}

struct ApplyRun<'a> {
    old: &'a Fixtures,
    new: &'a Fixtures,
    created: HashSet<Id>,
    /// The agents and skills that get a new version.
    updated: HashSet<Id>,
    /// Of the agents whose configuration is not what their file says.
    kept_configs: HashMap<Id, Arc<AgentConfig>>,
    applied: AppliedProject,
}

impl<'a> ApplyRun<'a> {
    /// `ant` knows a resource by its file's path, which the lock file ties to an id. A moved file is a new resource.
    fn pair<T>(&mut self, old: &'a [Fixture<T>], new: &'a [Fixture<T>]) -> Vec<FileEdit<'a, T>> {
        let by_key: HashMap<&str, &Fixture<T>> = old.iter().map(|old| (old.key.as_str(), old)).collect();
        let by_id: HashMap<Id, &Fixture<T>> =
            old.iter().filter(|old| old.is_id_given).map(|old| (old.record.id, old)).collect();
        let mut edits = Vec::new();
        for (index, new) in new.iter().enumerate() {
            match by_id.get(&new.record.id).or_else(|| by_key.get(new.key.as_str())) {
                Some(old) => edits.push(FileEdit { old, new, request: new.request.json.value(), index }),
                None => drop(self.created.insert(new.record.id)),
            }
        }
        let kept: HashSet<&str> = edits.iter().map(|edit| edit.old.key.as_str()).collect();
        let gone = old.iter().filter(|old| !kept.contains(old.key.as_str()));
        // Two files that the user set against each other are not a deletion.
        self.applied.diagnostics.extend(gone.filter(|_| self.new.named.is_none()).map(needs_pruning));
        edits
    }

    /// Whether a resource that it names gets a new id, or a new version that `ant` pins.
    fn has_new_pin<T>(&self, fixture: &Fixture<T>) -> bool {
        let is_new = |(id, pin): &(Id, VersionPin)| {
            self.created.contains(id) || (*pin == VersionPin::Followed && self.updated.contains(id))
        };
        fixture.request.references.iter().any(is_new)
    }

    fn is_sent<T: Clone>(&self, edit: &FileEdit<T>, as_json: impl Fn(&Record<T>) -> Value, cleared: &[&str]) -> bool {
        self.has_new_pin(edit.new)
            || (!edit.is_unchanged() && would_send(&edit.request, &as_json(&edit.old.record), cleared))
    }

    /// The old version of an agent that has a new one, if `fixture` goes on naming the old.
    fn outdated_agent<T>(&self, fixture: &Fixture<T>, is_sent: bool, id: Id) -> Option<&'a Fixture<Agent>> {
        let is_repinned =
            |(named, pin): &(Id, VersionPin)| self.new.current_id(*named) == id && *pin != VersionPin::Fixed;
        let is_current = is_sent && fixture.request.references.iter().any(is_repinned);
        let is_gone = self.new.agent(id).is_none();
        self.old.agent(id).filter(|_| !is_current && (is_gone || self.updated.contains(&id)))
    }

    fn note(&mut self, id: Id, remedies: impl IntoIterator<Item = Sentence>) {
        self.applied.remedies.extend(remedies.into_iter().reduce(Sentence::then).map(|remedy| (id, remedy)));
    }

    fn note_refusal<T>(&mut self, fixture: &Fixture<T>, error: &ApiError) {
        let field = error.field.as_deref().unwrap_or_default();
        let refusal = Sentence::new("the API would refuse this update: {}", [&error.cause()]);
        let remedy = match field {
            "config.packages" => Sentence::new(". It keeps the old packages, so write {}", [&"config.packages: {}"]),
            _ => Sentence::new(". To make a new resource in its place, rename the file", []),
        };
        let place = fixture.source_map.place(field);
        self.applied.diagnostics.push(Diagnostic::new(
            Severity::NotDeployed,
            "refused_update",
            refusal.then(remedy),
            place,
        ));
    }

    fn update_environment(&mut self, edit: &FileEdit<Environment>) {
        if edit.is_unchanged() {
            return;
        }
        let mut held = edit.old.record.body.clone();
        match decode(&edit.request).and_then(|update| held.change(update)) {
            Ok(()) => self.note(edit.new.record.id, edit.remedy(held.clone(), tree_of)),
            Err(error) => {
                held = edit.old.record.body.clone();
                self.note_refusal(edit.new, &error);
            }
        }
        self.applied.project.environments[edit.index].body = held;
    }

    fn update_agent(&mut self, edit: &FileEdit<Agent>) {
        let (old, new, id) = (&edit.old.record.body, &edit.new.record.body, edit.new.record.id);
        let as_json = |record: &Record<Agent>| tree_of(&record.view());
        let is_sent = self.is_sent(edit, as_json, &CLEARED_IN_AN_AGENT);
        let held = match is_sent {
            true => self.agent_after_update(edit),
            false if edit.is_unchanged() => Ok(new.clone()),
            false => Ok(Agent { version: new.version, ..old.clone() }),
        };
        let held = held.unwrap_or_else(|error| {
            self.note_refusal(edit.new, &error);
            new.clone()
        });
        self.updated.extend(is_sent.then_some(id));
        if held.config != new.config {
            self.kept_configs.insert(id, held.config.clone());
        }
        let members = held.multiagent.iter().flat_map(|roster| roster.members()).filter(|member| member.id != id);
        let members: Vec<Id> = members.map(|member| member.id).collect();
        let outdated: Vec<_> = members.iter().filter_map(|id| self.outdated_agent(edit.new, is_sent, *id)).collect();
        if held == *new && outdated.is_empty() && !members.iter().any(|id| self.kept_configs.contains_key(id)) {
            return;
        }
        let mut reach = self.reach_of(edit.new, &held, &outdated);
        reach.unseen.extend(edit.old.unseen.iter().filter(|_| held.multiagent != new.multiagent).cloned());
        self.applied.project.agents[edit.index].body = reach;
        let still_named = outdated.into_iter().filter(|member| self.is_named_by(edit.new, member.record.id));
        let remedies: Vec<_> = edit.remedy(held, as_json).into_iter().chain(still_named.map(follow_by_path)).collect();
        self.note(id, remedies);
    }

    fn is_named_by<T>(&self, fixture: &Fixture<T>, id: Id) -> bool {
        fixture.request.references.iter().any(|(named, _)| self.new.current_id(*named) == id)
    }

    fn agent_after_update(&self, edit: &FileEdit<Agent>) -> ApiResult<Agent> {
        let (old, mut held) = (&edit.old.record.body, edit.new.record.body.clone());
        if edit.leaves_out("execution_identity") && old.config.execution_identity != held.config.execution_identity {
            Arc::make_mut(&mut held.config).execution_identity = old.config.execution_identity.clone();
        }
        // Only this form of roster merges into the stored one.
        if let Some(stored @ Multiagent::Members { .. }) = old.multiagent.as_deref()
            && held.multiagent.is_some()
        {
            let find = |text: &str, _| {
                let id = self.new.current_id(Agent::parse_id(text)?);
                Ok(self.new.agent(id).map_or(AgentReference::new(id, 1), |agent| agent.record.reference()))
            };
            let roster = Roster { own: edit.new.record.reference(), find: &find };
            held.multiagent = Some(Box::new(roster.resolve(decode(&edit.request["multiagent"])?, Some(stored))?));
        }
        Ok(held)
    }

    fn reach_of(&self, fixture: &Fixture<Agent>, held: &Agent, outdated: &[&Fixture<Agent>]) -> Reach {
        let primary = ThreadAgent::saved(fixture.record.reference(), held.config.clone());
        let config_of = |member: AgentReference| {
            let config_in = |agent: &Fixture<Agent>| agent.record.body.config.clone();
            let old = outdated.iter().find(|agent| agent.record.id == member.id).map(|agent| config_in(agent));
            let current = || self.kept_configs.get(&member.id).cloned().or(self.new.agent(member.id).map(config_in));
            Ok(old.or_else(current).unwrap_or_default())
        };
        let agent = SessionAgent::new(primary.clone(), held.multiagent.as_deref(), config_of);
        let Reach { own, others, .. } = Reach::of(&agent.unwrap_or(SessionAgent { primary, multiagent: None }));
        Reach { own, others, ..self.new.reach(fixture) }
    }

    fn update_deployment(&mut self, edit: &FileEdit<Deployment>) {
        let (old, mut held) = (&edit.old.record.body, edit.new.record.body.clone());
        let as_json = |record: &Record<Deployment>| tree_of(&record.view(Timestamp(0)));
        let is_sent = self.is_sent(edit, as_json, &CLEARED_IN_A_DEPLOYMENT);
        if edit.leaves_out("schedule") {
            held.schedule = old.schedule.clone();
        }
        let keeps_resources = !is_sent && !edit.is_unchanged() && held.resources != old.resources;
        if keeps_resources {
            held.resources = old.resources.clone();
        }
        let outdated = self.outdated_agent(edit.new, is_sent, held.agent.id);
        let remedy = (held != edit.new.record.body).then(|| edit.remedy(held.clone(), as_json)).flatten();
        // A repository's token is never shown, so no difference can be seen.
        let remedy = remedy.or(keeps_resources.then(remedy_of_any_edit));
        self.note(edit.new.record.id, remedy.into_iter().chain(outdated.map(follow_by_path)));
        let deployed = &mut self.applied.project.deployments[edit.index].body;
        (deployed.deployment, deployed.outdated_agent) = (held, outdated.map(|agent| self.old.reach(agent)));
    }
}

fn follow_by_path(agent: &Fixture<Agent>) -> Sentence {
    let words = ". It keeps the old version of the agent \"{}\". To have that updated, name {} by its path alone, with no version";
    Sentence::new(words, [&agent.record.body.config.name, &agent.key])
}

fn needs_pruning<T>(gone: &Fixture<T>) -> Diagnostic {
    let cause = "this file is gone, and its resource stays deployed until `ant apply --prune` archives it";
    Diagnostic::warning(gone.path(), cause).with_rule(Severity::Warning, "needs_prune")
}
