//! What a workspace starts from besides the fixtures: a checkpoint, or a template for the runs of an exploration.

use std::collections::VecDeque;
use std::sync::Arc;

use url::Url;

use super::outbound::Endpoint;
use super::resources::Checkpoint;
use super::state::Workspace;
use super::stubs::Stubs;
use crate::model::DreamScript;
use crate::permission::auto::AutoRule;
use crate::wire::id::IdSource;
use crate::workspace::deployments;

/// A workspace's resources, evaluator, stubs, dream scripts and webhook endpoints, and nothing else.
#[derive(Clone)]
pub struct WorkspaceTemplate {
    pub(super) label: String,
    name: Option<String>,
    resources: Checkpoint,
    /// Not those that made the resources, as a seed would give again.
    pub(super) ids: IdSource,
    evaluator: (Vec<AutoRule>, Option<Url>),
    stubs: Stubs,
    dream_scripts: VecDeque<Arc<DreamScript>>,
    endpoints: Vec<Arc<Endpoint>>,
}

impl Workspace {
    /// Call it ahead of a request. Sessions go on, each with the agent that it started with.
    pub fn take_up_latest_fixtures(&mut self) {
        let latest = self.shared.fixtures.latest();
        if !Arc::ptr_eq(&latest, &self.setup.fixtures) {
            self.setup.replace_fixtures(&latest);
            self.stubs.replace_fixtures(&latest);
            self.resources.replace_fixtures(&latest);
            deployments::set_all_timers(self);
        }
    }

    pub fn set_checkpoint(&mut self) {
        // With no request, it is still what a reset would make of it.
        if self.has_had_a_request() {
            self.checkpoint = Some(self.resources.checkpoint());
        }
    }

    pub fn clear_checkpoint(&mut self) {
        self.checkpoint = None;
    }

    pub(super) fn restore(&mut self, checkpoint: Checkpoint, ids: IdSource) {
        self.resources.restore(checkpoint, ids);
        deployments::set_all_timers(self);
    }

    pub fn template(&mut self) -> WorkspaceTemplate {
        WorkspaceTemplate {
            label: self.label.clone(),
            name: self.name.clone(),
            resources: self.resources.checkpoint(),
            ids: self.resources.fork_ids(),
            evaluator: (self.setup.posted_rules().to_vec(), self.setup.evaluator_url.clone()),
            stubs: self.stubs.clone(),
            dream_scripts: self.resources.dream_scripts.clone(),
            endpoints: self.webhooks.endpoints.clone(),
        }
    }

    pub(super) fn apply_template(&mut self, template: WorkspaceTemplate) {
        let WorkspaceTemplate {
            name, resources, ids, evaluator: (rules, url), stubs, dream_scripts, endpoints, ..
        } = template;
        self.restore(resources, ids);
        self.setup.set_evaluator(rules, url);
        (self.name, self.stubs, self.webhooks.endpoints) = (name, stubs, endpoints);
        self.stubs.replace_fixtures(&self.setup.fixtures);
        // A run need not get as far as a stub.
        self.stubs.count_all_as_used();
        self.resources.dream_scripts = dream_scripts;
    }

    /// What the test arranged is played in the copies, so it is not unused here.
    pub fn note_explored(&mut self) {
        (self.was_explored, self.requests_when_arranged) = (true, None);
        self.setup.count_all_as_played();
        self.stubs.count_all_as_used();
        self.faults.clear();
        self.resources.dream_scripts.clear();
    }
}
