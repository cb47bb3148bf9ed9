//! What an environment opens beyond another.

use super::view::{Excess, Side, View};
use crate::api::environment::{Environment, Sandbox};
use crate::api::network::{Limited, Network};
use crate::gate::networking::{NetworkOpening, openings};
use crate::gate::project::Declared;
use crate::wire::diagnostic::{Diagnostic, Sentence};

pub fn compare_all(view: &View) -> Vec<Diagnostic> {
    view.compare(&view.this.environments, &view.other.environments, |this, other| excess_of(view, this, other))
}

pub fn excess_of(view: &View, this: &Declared<Environment>, other: Option<&Declared<Environment>>) -> Vec<Excess> {
    let closed = Sandbox::Cloud(Network::Limited(Limited::default()));
    let excess = |sentence, field: &str| Excess::new("networking", sentence, this.file.place(field));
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
    let can = |NetworkOpening { action, field }| excess(view.can().then(action), &field);
    openings(&network, &other_network).into_iter().map(can).collect()
}
