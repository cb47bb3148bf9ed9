//! A project as the gate sees it.

use std::collections::HashMap;
use std::sync::Arc;

use super::reach::{Reach, ReachableAgent, Route};
use crate::api::deployment::Deployment;
use crate::api::environment::Environment;
use crate::permission::ToolKey;
use crate::wire::diagnostic::{Diagnostic, Locate, Place, Sentence, Severity, Subject};
use crate::wire::id::Id;

pub struct Project {
    pub agents: Vec<Declared<Reach>>,
    pub environments: Vec<Declared<Environment>>,
    pub deployments: Vec<Declared<Deployed>>,
    /// Memory stores and vaults. Only a deployment gives access to one.
    pub attachable: Vec<Declared<()>>,
    agent_indexes: HashMap<Id, usize>,
}

/// What the service holds once a project has been deployed over an earlier one.
pub struct AppliedProject {
    /// It has the resources of the project that was deployed, in their order.
    pub project: Project,
    /// For each resource that is not as its file says, the end of a sentence that tells what to write.
    pub remedies: HashMap<Id, Sentence>,
    /// About the updates that fail, and the resources that are left over.
    pub diagnostics: Vec<Diagnostic>,
}

/// A resource that a file declares.
pub struct Declared<T> {
    pub id: Id,
    /// The file or the lock file gives the id. A derived one says nothing about which resource this is.
    pub is_id_given: bool,
    /// The file's path within the project.
    pub key: String,
    pub subject: Subject,
    pub file: Arc<dyn Locate>,
    pub body: T,
}

pub struct Deployed {
    pub deployment: Deployment,
    /// Set if no file shows the agent, or not in the version that is deployed.
    pub unseen_agent: Option<String>,
    /// Set if it goes on running an earlier version of its agent than the files show.
    pub outdated_agent: Option<Reach>,
}

impl Project {
    pub fn new(
        agents: Vec<Declared<Reach>>,
        environments: Vec<Declared<Environment>>,
        deployments: Vec<Declared<Deployed>>,
        attachable: Vec<Declared<()>>,
    ) -> Self {
        let agent_indexes = agents.iter().enumerate().map(|(index, agent)| (agent.id, index)).collect();
        Self { agents, environments, deployments, attachable, agent_indexes }
    }

    pub(super) fn agent(&self, id: Id) -> Option<&Declared<Reach>> {
        self.agents.get(*self.agent_indexes.get(&id)?)
    }

    /// In the file of the agent that has the tool.
    pub(super) fn place_of_level(&self, agent: &Declared<Reach>, reachable: &ReachableAgent, tool: ToolKey) -> Place {
        self.place_in(agent, reachable, &tool.field_in(&reachable.config))
    }

    pub(super) fn place_in(&self, agent: &Declared<Reach>, reachable: &ReachableAgent, field: &str) -> Place {
        reachable.id.and_then(|id| self.agent(id)).unwrap_or(agent).file.place(field)
    }
}

impl<T> Declared<T> {
    pub(super) fn with_body(&self, body: T) -> Self {
        let Self { id, is_id_given, key, subject, file, .. } = self;
        Self {
            id: *id,
            is_id_given: *is_id_given,
            key: key.clone(),
            subject: subject.clone(),
            file: file.clone(),
            body,
        }
    }

    pub(super) fn diagnostic(&self, kind: Severity, rule: &str, sentence: Sentence, place: Place) -> Diagnostic {
        Diagnostic { subject: Some(self.subject.clone()), ..Diagnostic::new(kind, rule, sentence, place) }
    }
}

/// The tool as a sentence starts with it.
pub(super) fn naming(tool: ToolKey) -> Sentence {
    match tool {
        ToolKey::OtherMcp { .. } => Sentence::new("{} (any tool with no entry, also one added later)", [&tool]),
        ToolKey::Custom(_) => Sentence::new("the custom tool {}", [&tool]),
        ToolKey::Builtin(_) | ToolKey::Mcp { .. } => Sentence::new("{}", [&tool]),
    }
}

/// The end of a sentence about a tool. It is empty for the agent's own.
pub(super) fn through(reachable: &ReachableAgent) -> Sentence {
    let name = &reachable.config.name;
    match reachable.route {
        Route::Own => Sentence::new("", []),
        Route::Subagent => Sentence::new(", through the subagent \"{}\"", [name]),
        Route::Workflow => Sentence::new(", through the workflow agent \"{}\"", [name]),
        Route::InlineSubagent | Route::InlineWorkflow => Sentence::new(", through an inline agent", []),
    }
}
