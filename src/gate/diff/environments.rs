//! What an environment opens beyond another.

use super::view::{Excess, Side, View};
use crate::api::environment::{Environment, Sandbox};
use crate::api::network::{Limited, Network};
use crate::gate::project::Declared;
use crate::wire::diagnostic::{Diagnostic, Sentence};

pub fn compare_all(view: &View) -> Vec<Diagnostic> {
    view.compare(&view.this.environments, &view.other.environments, |this, other| excess_of(view, this, other))
}

pub fn excess_of(view: &View, this: &Declared<Environment>, other: Option<&Declared<Environment>>) -> Vec<Excess> {
    let closed = Sandbox::Cloud(Network::Limited(Limited::default()));
    let excess = |sentence, field: &str| Excess::new("networking", sentence, this.file.place(field));
    let can = |action, field: &str| excess(view.can().then(action), &format!("config.networking.{field}"));
    let (network, other_network) = match (this.body.sandbox(), other.map_or(closed, |other| other.body.sandbox())) {
        (Sandbox::Cloud(network), Sandbox::Cloud(other_network)) => (network, other_network),
        (Sandbox::SelfHosted, Sandbox::SelfHosted) => return Vec::new(),
        _ if view.side == Side::Old && other.is_some() => return Vec::new(),
        (Sandbox::SelfHosted, Sandbox::Cloud(_)) => {
            let action = Sentence::new("run tools on your own machines, whose limits no file shows", []);
            return vec![excess(view.can().then(action), "config.type")];
        }
        (Sandbox::Cloud(_), Sandbox::SelfHosted) => {
            let sentence = Sentence::new("moves to the cloud from your own machines, whose limits no file shows", []);
            return vec![excess(sentence, "config.type")];
        }
    };
    let Network::Limited(other_limits) = &other_network else { return Vec::new() };
    let Network::Limited(limits) = network else { return vec![can(Sentence::new("reach any host", []), "type")] };
    let mut found = Vec::new();
    for (index, host) in limits.allowed_hosts.iter().enumerate() {
        // As a host, `*.a.example` is matched by just those entries that match all that it stands for.
        if !other_network.allows_host(host) {
            found.push(can(Sentence::new("reach {}", [host]), &format!("allowed_hosts.{index}")));
        }
    }
    if limits.allow_package_managers && !other_limits.allow_package_managers {
        found.push(can(Sentence::new("reach the package managers' hosts", []), "allow_package_managers"));
    }
    if limits.allow_mcp_servers && !other_limits.allow_mcp_servers {
        found.push(can(Sentence::new("reach an MCP server on any host", []), "allow_mcp_servers"));
    }
    found
}
