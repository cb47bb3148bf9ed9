//! What one environment's networking opens beyond another's.

use crate::api::network::Network;
use crate::wire::diagnostic::Sentence;

pub struct NetworkOpening {
    /// It starts with a verb.
    pub action: Sentence,
    /// Of the environment.
    pub field: String,
}

pub fn openings(network: &Network, other: &Network) -> Vec<NetworkOpening> {
    let opening = |action, field: &str| NetworkOpening { action, field: format!("config.networking.{field}") };
    let Network::Limited(other_limits) = other else { return Vec::new() };
    let Network::Limited(limits) = network else { return vec![opening(Sentence::new("reach any host", []), "type")] };
    let mut found = Vec::new();
    for (index, host) in limits.allowed_hosts.iter().enumerate() {
        // As a host, `*.a.example` is matched by just those entries that match all that it stands for.
        if !other.allows_host(host) {
            found.push(opening(Sentence::new("reach {}", [host]), &format!("allowed_hosts.{index}")));
        }
    }
    if limits.allow_package_managers && !other_limits.allow_package_managers {
        found.push(opening(Sentence::new("reach the package managers' hosts", []), "allow_package_managers"));
    }
    if limits.allow_mcp_servers && !other_limits.allow_mcp_servers {
        found.push(opening(Sentence::new("reach an MCP server on any host", []), "allow_mcp_servers"));
    }
    found
}
