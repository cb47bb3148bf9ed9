//! What a file can define, and what its `type` and its path say about that.

use std::path::Path;

use serde_json::Value;

use super::paths::{file_name, folder_name, is_yaml_or_json, stem};
use crate::api::agent::Agent;
use crate::api::deployment::Deployment;
use crate::api::environment::Environment;
use crate::api::memory::MemoryStore;
use crate::api::record::Resource;
use crate::api::skill::Skill;
use crate::api::vault::Vault;
use crate::wire::error::ApiError;
use crate::wire::id::Prefix;

/// Each comes after those that it can refer to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FixtureKind {
    Skill,
    Environment,
    MemoryStore,
    Vault,
    Agent,
    Deployment,
    Scenario,
    Rules,
    Stubs,
    Settings,
    Expectations,
}

impl FixtureKind {
    /// The resources that are one file each.
    pub(super) const IN_A_FILE: [Self; 5] =
        [Self::Agent, Self::Environment, Self::MemoryStore, Self::Deployment, Self::Vault];
    /// A folder of each at the top of a project, such as `agents/`, gives its kind to files at any depth below it.
    pub(super) const WITH_A_TOP_FOLDER: [Self; 4] = [Self::Agent, Self::Environment, Self::Scenario, Self::Rules];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Skill => Skill::TYPE,
            Self::Environment => Environment::TYPE,
            Self::MemoryStore => MemoryStore::TYPE,
            Self::Vault => Vault::TYPE,
            Self::Agent => Agent::TYPE,
            Self::Deployment => Deployment::TYPE,
            Self::Scenario => "scenario",
            Self::Rules => "evaluator",
            Self::Stubs => "stubs",
            Self::Settings => "settings",
            Self::Expectations => "expectations",
        }
    }

    /// As in "this is …".
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Skill => "a skill",
            Self::Environment => "an environment",
            Self::MemoryStore => "a memory store",
            Self::Vault => "a vault",
            Self::Agent => "an agent",
            Self::Deployment => "a deployment",
            Self::Scenario => "a scenario",
            Self::Rules => "a list of rules",
            Self::Stubs => "a list of stubs",
            Self::Settings => "a set of settings",
            Self::Expectations => "a list of expectations",
        }
    }

    /// `None` for what is no resource of the API.
    pub(super) fn prefix(self) -> Option<Prefix> {
        match self {
            Self::Skill => Some(Skill::PREFIX),
            Self::Environment => Some(Environment::PREFIX),
            Self::MemoryStore => Some(MemoryStore::PREFIX),
            Self::Vault => Some(Vault::PREFIX),
            Self::Agent => Some(Agent::PREFIX),
            Self::Deployment => Some(Deployment::PREFIX),
            Self::Scenario | Self::Rules | Self::Stubs | Self::Settings | Self::Expectations => None,
        }
    }

    pub(super) fn refusal_of_prose(self) -> ApiError {
        ApiError::invalid(format_args!("{} takes no text below its front matter", self.noun()))
    }

    pub(super) fn folder(self) -> String {
        format!("{}s", self.name())
    }

    pub(super) fn resources() -> impl Iterator<Item = Self> {
        Self::IN_A_FILE.into_iter().chain([Self::Skill])
    }

    pub(super) fn by_type(value: &Value) -> Option<Self> {
        Self::IN_A_FILE.into_iter().find(|kind| value["type"].as_str().map(str::trim) == Some(kind.name()))
    }

    /// Of the folder that the file lies directly in.
    pub(super) fn by_folder(file: &Path) -> Option<Self> {
        let folder = folder_name(file).to_lowercase();
        Self::IN_A_FILE.into_iter().find(|kind| kind.folder() == folder)
    }

    /// For the kinds that are one file with the kind's name.
    pub(super) fn by_whole_name(file: &Path) -> Option<Self> {
        [Self::Stubs, Self::Settings].into_iter().find(|kind| stem(file) == kind.name() && is_yaml_or_json(file))
    }

    pub(super) fn by_name(file: &Path) -> Option<Self> {
        Self::split_name(file).map(|(kind, _)| kind)
    }

    /// The kind that begins the name, and the rest. Not a vault: `vault.yml` is often another tool's secrets.
    pub(super) fn split_name(file: &Path) -> Option<(Self, String)> {
        let stem = stem(file);
        Self::IN_A_FILE.into_iter().filter(|kind| *kind != Self::Vault).find_map(|kind| {
            let (start, rest) = stem.split_at_checked(kind.name().len())?;
            let rest = if rest.is_empty() { rest } else { rest.strip_prefix(['_', '-', '.'])? };
            start.eq_ignore_ascii_case(kind.name()).then(|| (kind, rest.into()))
        })
    }

    pub(super) fn of_top_folder(folder: &Path) -> Option<Self> {
        Self::WITH_A_TOP_FOLDER.into_iter().find(|kind| kind.folder() == file_name(folder))
    }
}
