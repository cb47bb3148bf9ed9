//! What keeps a deployment from creating a session.

use crate::api::agent::SessionAgent;
use crate::api::deployment::{Deployment, RunErrorKind};
use crate::api::environment::Sandbox;
use crate::api::session::fit;
use crate::api::session::mount::MountParams;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::workspace::resources::{Resources, agents, files, memory_stores, skills};
use crate::workspace::sessions::usable;

pub struct Obstacle {
    pub kind: RunErrorKind,
    pub error: ApiError,
    /// It lies in what the agent refers to. Whether the service looks that far when a deployment is saved is unknown.
    pub is_indirect: bool,
}

/// The first is what a run fails with.
pub fn find_obstacles(resources: &Resources, deployment: &Deployment) -> Vec<Obstacle> {
    let mut finder = Finder { resources, found: Vec::new() };
    let agent =
        finder.direct(RunErrorKind::AgentArchived, agents::copy_for_session(resources, deployment.agent_choice()));
    let sandbox = finder.check_environment(deployment);
    if let Some((agent, _)) = agent {
        finder.check_agent(&agent, sandbox.as_ref());
    }
    for id in &deployment.vault_ids {
        if let Some(vault) = finder.direct(RunErrorKind::VaultNotFound, resources.vaults.get(id.as_str())) {
            finder.direct(RunErrorKind::VaultArchived, usable(vault));
        }
    }
    for mount in &deployment.resources {
        finder.check_mount(mount, sandbox.as_ref());
    }
    finder.direct(RunErrorKind::FileNotFound, files::check_references(resources, &deployment.events()));
    finder.found
}

struct Finder<'r> {
    resources: &'r Resources,
    found: Vec<Obstacle>,
}

impl Finder<'_> {
    fn direct<T>(&mut self, kind: RunErrorKind, result: ApiResult<T>) -> Option<T> {
        result.map_err(|error| self.found.push(Obstacle { kind, error, is_indirect: false })).ok()
    }

    fn indirect<T>(&mut self, kind: RunErrorKind, result: ApiResult<T>) {
        self.found.extend(result.err().map(|error| Obstacle { kind, error, is_indirect: true }));
    }

    fn check_environment(&mut self, deployment: &Deployment) -> Option<Sandbox> {
        let environment = self.resources.environments.get(deployment.environment_id.as_str());
        let environment = self.direct(RunErrorKind::EnvironmentNotFound, environment)?;
        Some(self.direct(RunErrorKind::EnvironmentArchived, usable(environment))?.body.sandbox())
    }

    fn check_agent(&mut self, agent: &SessionAgent, sandbox: Option<&Sandbox>) {
        let resources = self.resources;
        for member in agent.members().into_iter().filter_map(|member| member.id) {
            let member = resources.agents.get(member.as_str()).and_then(|history| usable(history.latest()));
            self.indirect(RunErrorKind::AgentArchived, member);
        }
        self.indirect(RunErrorKind::SkillNotFound, skills::check_for_session(resources, agent));
        if let Some(sandbox) = sandbox {
            self.indirect(
                RunErrorKind::McpEgressBlocked,
                fit::check_mcp_hosts(&agent.primary.config, sandbox.network()),
            );
        }
    }

    fn check_mount(&mut self, mount: &MountParams, sandbox: Option<&Sandbox>) {
        if let MountParams::MemoryStore { memory_store_id, .. } = mount {
            let is_there = self.resources.memory_stores.get(memory_store_id).is_ok();
            let kind = if is_there { RunErrorKind::MemoryStoreArchived } else { RunErrorKind::SessionResourceNotFound };
            self.direct(kind, memory_stores::find_to_attach(self.resources, memory_store_id));
            return;
        }
        let fits = ensure(sandbox != Some(&Sandbox::SelfHosted), || {
            ApiError::field("resources", "a self-hosted environment takes only memory stores")
        });
        self.direct(RunErrorKind::SelfHostedResourcesUnsupported, fits);
        if let MountParams::File(file) = mount {
            self.direct(RunErrorKind::FileNotFound, files::unexpired(self.resources, &file.file_id));
        }
    }
}
