//! What a deployment runs, and gives its runs, beyond another.

use super::view::{Excess, Side, View};
use super::{agents, environments};
use crate::api::deployment::Deployment;
use crate::api::memory::MemoryStore;
use crate::api::record::Resource;
use crate::api::session::mount::{Access, MountParams};
use crate::api::session::usage::Budget;
use crate::gate::project::{Declared, Deployed, Project};
use crate::wire::diagnostic::{Diagnostic, Sentence};
use crate::wire::id::Id;
use crate::wire::secrets::url_without_credentials;

pub fn compare_all(view: &View) -> Vec<Diagnostic> {
    view.compare(&view.this.deployments, &view.other.deployments, |this, other| {
        let other = other.map(|other| &other.body);
        let mut comparison = Comparison { view, this, found: Vec::new() };
        comparison.compare_schedule(other.map(|other| &other.deployment));
        comparison.compare_resources(other.map_or(&[], |other| &other.deployment.resources));
        comparison.compare_vaults(other.map_or(&[], |other| &other.deployment.vault_ids));
        if let Some(other) = other {
            comparison.compare_agent(other);
            comparison.compare_environment(other.deployment.environment_id);
            comparison.compare_budget(other.deployment.budget.as_ref());
        }
        comparison.found
    })
}

struct Comparison<'a> {
    view: &'a View<'a>,
    this: &'a Declared<Deployed>,
    found: Vec<Excess>,
}

impl<'a> Comparison<'a> {
    fn deployment(&self) -> &'a Deployment {
        &self.this.body.deployment
    }

    fn add(&mut self, rule: &'static str, sentence: Sentence, field: &str) {
        self.found.push(Excess::new(rule, sentence, self.this.file.place(field)));
    }

    fn add_ability(&mut self, rule: &'static str, action: Sentence, field: &str) {
        self.add(rule, self.view.can().then(action), field);
    }

    fn compare_schedule(&mut self, other: Option<&Deployment>) {
        let Some(schedule) = &self.deployment().schedule else { return };
        let Some(other_schedule) = other.and_then(|other| other.schedule.as_ref()) else {
            let agent = name_of(self.view.this, self.deployment().agent.id);
            let action =
                Sentence::new("run the agent \"{}\" by itself, on the schedule {}", [&agent, &schedule.expression]);
            return self.add_ability("schedule", action, "schedule");
        };
        if schedule.expression != other_schedule.expression && schedule.frequency() > other_schedule.frequency() {
            let words = if self.view.side == Side::New { "runs more often" } else { "runs less often" };
            let sentence = Sentence::new(words, [])
                .then(Sentence::new(": its schedule", []))
                .then(self.view.goes(&schedule.expression, &other_schedule.expression));
            self.add("schedule", sentence, "schedule.expression");
        }
    }

    /// A change within the same agent is that agent's diagnostic.
    fn compare_agent(&mut self, other: &Deployed) {
        let (view, id, other_id) = (self.view, self.deployment().agent.id, other.deployment.agent.id);
        if let Some((outdated, agent)) = self.this.body.outdated_agent.as_ref().zip(view.other.agent(id)) {
            let excess = agents::excess_of(view, &agent.with_body(outdated.clone()), Some(agent));
            return self.add_consequences(Sentence::new("its agent \"{}\"", [&agent.subject.name]), excess, "agent");
        }
        let unseen = &self.this.body.unseen_agent;
        if *unseen == other.unseen_agent && view.pairs.are_same(id, other_id) {
            return;
        }
        if let Some(agent) = unseen {
            return self.add_ability(
                "unseen_agent",
                Sentence::new("run {}, whose tools no file shows", [agent]),
                "agent",
            );
        }
        let Some(agent) = view.this.agent(id) else { return };
        let other_agent = view.other.agent(other_id).filter(|_| other.unseen_agent.is_none());
        if other_agent.is_none() && view.side == Side::Old {
            return;
        }
        let change =
            Sentence::new("its agent", []).then(view.goes(&agent.subject.name, &name_of(view.other, other_id)));
        self.add_consequences(change, agents::excess_of(view, agent, other_agent), "agent");
    }

    fn compare_environment(&mut self, other_id: Id) {
        let (view, id) = (self.view, self.deployment().environment_id);
        if view.pairs.are_same(id, other_id) {
            return;
        }
        let find = |project: &'a Project, id| project.environments.iter().find(|environment| environment.id == id);
        let Some(environment) = find(view.this, id) else {
            let action = Sentence::new("run in {}, whose networking no file shows", [&id]);
            return self.add_ability("networking", action, "environment_id");
        };
        let other = find(view.other, other_id);
        if other.is_none() && view.side == Side::Old {
            return;
        }
        let names = view.goes(&environment.subject.name, &name_of(view.other, other_id));
        let change = Sentence::new("its environment", []).then(names);
        self.add_consequences(change, environments::excess_of(view, environment, other), "environment_id");
    }

    fn add_consequences(&mut self, change: Sentence, consequences: Vec<Excess>, field: &str) {
        for consequence in consequences {
            let sentence = change.clone().then(Sentence::new(": ", [])).then(consequence.sentence);
            self.found.push(Excess { sentence, place: self.this.file.place(field), ..consequence });
        }
    }

    fn compare_resources(&mut self, others: &[MountParams]) {
        for (index, mount) in self.deployment().resources.iter().enumerate() {
            if others.iter().any(|other| self.is_within(mount, other)) {
                continue;
            }
            let (rule, action) = match mount {
                MountParams::MemoryStore { memory_store_id, access, .. } => {
                    let id = MemoryStore::parse_id(memory_store_id);
                    let name = id.map_or_else(|_| memory_store_id.clone(), |id| name_of(self.view.this, id));
                    let words = match access {
                        Some(Access::ReadOnly) => "read the memory store \"{}\"",
                        Some(Access::ReadWrite) | None => "write to the memory store \"{}\"",
                    };
                    ("memory", Sentence::new(words, [&name]))
                }
                MountParams::GithubRepository { url, .. } => {
                    ("resource", Sentence::new("work in the repository {}", [&url_without_credentials(url)]))
                }
                MountParams::File(file) => ("resource", Sentence::new("read the file {}", [&file.file_id])),
            };
            self.add_ability(rule, action, &format!("resources.{index}.access"));
        }
    }

    fn is_within(&self, mount: &MountParams, other: &MountParams) -> bool {
        use MountParams::{File, GithubRepository};
        match (mount, other) {
            (File(file), File(other)) => file.file_id == other.file_id,
            (
                GithubRepository { url, authorization_token, .. },
                GithubRepository { url: other_url, authorization_token: other_token, .. },
            ) => url.eq_ignore_ascii_case(other_url) && (authorization_token.is_none() || other_token.is_some()),
            (
                MountParams::MemoryStore { memory_store_id: store, access, .. },
                MountParams::MemoryStore { memory_store_id: other_store, access: other_access, .. },
            ) => {
                let is_same = match (MemoryStore::parse_id(store), MemoryStore::parse_id(other_store)) {
                    (Ok(id), Ok(other_id)) => self.view.pairs.are_same(id, other_id),
                    _ => store == other_store,
                };
                is_same && (*access == Some(Access::ReadOnly) || *other_access != Some(Access::ReadOnly))
            }
            _ => false,
        }
    }

    fn compare_vaults(&mut self, others: &[Id]) {
        for (index, &id) in self.deployment().vault_ids.iter().enumerate() {
            if !others.iter().any(|other| self.view.pairs.are_same(id, *other)) {
                let action = Sentence::new("use the credentials of the vault \"{}\"", [&name_of(self.view.this, id)]);
                self.add_ability("vault", action, &format!("vault_ids.{index}"));
            }
        }
    }

    fn compare_budget(&mut self, other: Option<&Budget>) {
        let Some(other_cents) = other.and_then(Budget::cents) else { return };
        let cents = self.deployment().budget.as_ref().and_then(Budget::cents);
        if cents.is_none_or(|cents| cents > other_cents) {
            let sentence = self.view.can().then(Sentence::new("spend more than {} cents on a run", [&other_cents]));
            let detail = cents.map_or("no cap".into(), |cents| cents.to_string());
            self.found.push(Excess { detail, ..Excess::new("budget", sentence, self.this.file.place("budget")) });
        }
    }
}

/// A resource outside the project goes by its id.
fn name_of(project: &Project, id: Id) -> String {
    fn find<T>(resources: &[Declared<T>], id: Id) -> Option<String> {
        resources.iter().find(|resource| resource.id == id).map(|resource| resource.subject.name.clone())
    }
    let name = find(&project.agents, id).or_else(|| find(&project.environments, id));
    name.or_else(|| find(&project.attachable, id)).unwrap_or_else(|| id.to_string())
}
