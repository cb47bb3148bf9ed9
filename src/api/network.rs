//! An environment's `networking`: which hosts a session may reach.

use schemars::JsonSchema;
use serde::Serialize;

use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::shapes::tagged;

tagged!(
    pub enum NetworkParams {
        Unrestricted,
        Limited {
            allow_mcp_servers: Option<bool>,
            allow_package_managers: Option<bool>,
            allowed_hosts: Option<Vec<String>>,
        },
    }
);

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Network {
    #[default]
    Unrestricted,
    Limited(Limited),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Limited {
    pub allow_mcp_servers: bool,
    pub allow_package_managers: bool,
    pub allowed_hosts: Vec<String>,
}

impl Network {
    /// A field that is left out keeps its value.
    pub fn changed(&self, params: NetworkParams) -> Self {
        let NetworkParams::Limited { allow_mcp_servers, allow_package_managers, allowed_hosts } = params else {
            return Self::Unrestricted;
        };
        let kept = if let Self::Limited(kept) = self { kept.clone() } else { Limited::default() };
        Self::Limited(Limited {
            allow_mcp_servers: allow_mcp_servers.unwrap_or(kept.allow_mcp_servers),
            allow_package_managers: allow_package_managers.unwrap_or(kept.allow_package_managers),
            // Observed: they are stored in lower case.
            allowed_hosts: allowed_hosts
                .unwrap_or(kept.allowed_hosts)
                .iter()
                .map(|host| host.to_ascii_lowercase())
                .collect(),
        })
    }

    /// Documented: an entry matches one exact host, unless it starts with `*.`.
    pub fn allows_host(&self, host: &str) -> bool {
        let Self::Limited(limited) = self else { return true };
        limited.allowed_hosts.iter().any(|entry| match entry.strip_prefix("*.") {
            Some(parent) => is_at_or_below(host, parent) && !host.eq_ignore_ascii_case(parent),
            None => host.eq_ignore_ascii_case(entry),
        })
    }

    pub fn allows_mcp_host(&self, host: &str) -> bool {
        matches!(self, Self::Limited(Limited { allow_mcp_servers: true, .. })) || self.allows_host(host)
    }

    pub fn allows_packages(&self) -> bool {
        !matches!(self, Self::Limited(Limited { allow_package_managers: false, .. }))
    }

    pub fn review(&self) -> ApiResult<()> {
        let Self::Limited(limited) = self else { return Ok(()) };
        for (index, entry) in limited.allowed_hosts.iter().enumerate() {
            if let Some(problem) = problem_of_entry(entry) {
                let error = ApiError::invalid(format_args!("`allowed_hosts` entry {entry:?} {problem}"));
                return Err(error.at(format_args!("config.networking.allowed_hosts.{index}")));
            }
        }
        Ok(())
    }
}

pub fn problem_of_entry(entry: &str) -> Option<&'static str> {
    let rules = [
        (entry.contains("://"), "contains a URL scheme. Entries must be bare hostnames."),
        (entry.contains('/'), "contains a path. Entries must be bare hostnames."),
        (entry.contains(':'), "contains a port. Entries must be bare hostnames without ports."),
        (!check::is_bare_host(entry.strip_prefix("*.").unwrap_or(entry)), "is neither a hostname nor *.hostname."),
    ];
    rules.into_iter().find(|(is_broken, _)| *is_broken).map(|(_, problem)| problem)
}

/// Whether `host` is `domain` or one of its subdomains, in any case.
pub fn is_at_or_below(host: &str, domain: &str) -> bool {
    let (host, domain) = (host.trim_end_matches('.').to_ascii_lowercase(), domain.to_ascii_lowercase());
    host.strip_suffix(&domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
