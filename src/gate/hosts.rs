//! The expectations that bound where environments can connect.

use std::sync::atomic::{AtomicBool, Ordering};

use schemars::JsonSchema;
use serde::Deserialize;

use super::glob::Glob;
use super::networking::{NetworkOpening, openings};
use crate::api::environment::{Environment, Sandbox};
use crate::api::network::{Limited, Network, problem_of_entry};
use crate::wire::diagnostic::{Place, Sentence};
use crate::wire::error::{ApiError, ApiResult};

#[derive(Deserialize, JsonSchema)]
pub struct HostsSpec {
    /// A glob over environments' names. By default, every environment.
    environment: Option<String>,
    /// All that it may reach, each written as in `allowed_hosts`.
    hosts: Vec<String>,
    /// It may also open the package managers' hosts.
    #[serde(default)]
    allow_package_managers: bool,
    /// It may also reach MCP servers on any host.
    #[serde(default)]
    allow_mcp_servers: bool,
    /// Shown when it is broken.
    because: Option<String>,
    /// The environment is made in code, so no file needs to match.
    #[serde(default)]
    in_code: bool,
}

#[derive(Debug)]
pub struct HostsExpectation {
    pub place: Place,
    pub(super) environment: Option<Glob>,
    /// The loosest networking that keeps to it.
    pub(super) bound: Network,
    pub(super) is_for_code: bool,
    because: Option<String>,
    has_matched: AtomicBool,
}

impl HostsExpectation {
    pub(super) fn new(spec: HostsSpec, place: Place) -> ApiResult<Self> {
        let HostsSpec { environment, hosts, allow_package_managers, allow_mcp_servers, because, in_code } = spec;
        if let Some((index, problem)) =
            hosts.iter().enumerate().find_map(|(index, host)| Some((index, problem_of_entry(host)?)))
        {
            return Err(ApiError::field(format_args!("hosts.{index}"), problem.trim_end_matches('.')));
        }
        Ok(Self {
            place,
            environment: Glob::parse_optional("environment", environment)?,
            bound: Network::Limited(Limited { allow_mcp_servers, allow_package_managers, allowed_hosts: hosts }),
            is_for_code: in_code,
            because,
            has_matched: AtomicBool::new(false),
        })
    }

    /// Whether it has been held against some environment.
    pub fn has_matched(&self) -> bool {
        self.has_matched.load(Ordering::Relaxed)
    }

    /// Each with the field of the environment that breaks it.
    pub(super) fn breaches(&self, environment: &Environment) -> Vec<(Sentence, String)> {
        if !self.environment.as_ref().is_none_or(|glob| glob.is_match(&environment.name)) {
            return Vec::new();
        }
        self.has_matched.store(true, Ordering::Relaxed);
        let found = match environment.sandbox() {
            Sandbox::Cloud(network) => openings(&network, &self.bound),
            Sandbox::SelfHosted => {
                let action = Sentence::new("reach whatever your own machines reach", []);
                vec![NetworkOpening { action, field: "config.type".into() }]
            }
        };
        let describe = |NetworkOpening { action, field }| {
            let sentence = Sentence::new("it can ", [])
                .then(action)
                .then(Sentence::new(", which {} does not allow", [&self.place]));
            (
                self.because.iter().fold(sentence, |sentence, reason| sentence.then(Sentence::new(": {}", [reason]))),
                field,
            )
        };
        found.into_iter().map(describe).collect()
    }
}

/// One sentence for each thing that a session's environment opens, and should not.
pub fn breaches_of_hosts(environment: &Environment, expectations: &[HostsExpectation]) -> Vec<String> {
    let breaches = expectations.iter().flat_map(|expectation| expectation.breaches(environment));
    breaches.map(|(sentence, _)| format!("For the environment {:?}, {sentence}.", environment.name)).collect()
}
