//! One project, set against the other.

use std::collections::HashMap;
use std::fmt::Display;

use serde_json::json;

use super::pairs::Pairs;
use crate::gate::project::{Declared, Project};
use crate::wire::diagnostic::{Diagnostic, Place, Sentence, Severity};
use crate::wire::id::Id;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Old,
    New,
    /// What the service holds once the new project is deployed. It is set against the new files.
    Deployed,
}

pub struct View<'a> {
    pub side: Side,
    pub this: &'a Project,
    pub other: &'a Project,
    pub pairs: Pairs,
    /// On the deployed side, only the resources that have one are compared.
    pub remedies: Option<&'a HashMap<Id, Sentence>>,
}

/// Something that this side has beyond the other.
pub struct Excess {
    pub rule: &'static str,
    pub tool: Option<String>,
    pub sentence: Sentence,
    pub place: Place,
    /// See [`Diagnostic::detail`].
    pub detail: String,
}

impl Excess {
    pub fn new(rule: &'static str, sentence: Sentence, place: Place) -> Self {
        Self { rule, tool: None, sentence, place, detail: String::new() }
    }
}

impl<'a> View<'a> {
    pub fn new(side: Side, this: &'a Project, other: &'a Project, named: Option<(&str, &str)>) -> Self {
        let mut pairs = Pairs::default();
        pairs.add(&this.agents, &other.agents, named);
        pairs.add(&this.environments, &other.environments, named);
        pairs.add(&this.deployments, &other.deployments, named);
        pairs.add(&this.attachable, &other.attachable, named);
        // What is renamed as well as moved goes by its settings.
        pairs.add_leftovers(&this.agents, &other.agents, |agent| {
            json!([agent.body.own.config.tools, agent.body.own.config.mcp_servers])
        });
        pairs.add_leftovers(&this.environments, &other.environments, |found| json!(found.body.sandbox().network()));
        pairs.add_leftovers(&this.deployments, &other.deployments, |found| {
            found.body.deployment.schedule.as_ref().map(|schedule| &schedule.expression)
        });
        Self { side, this, other, pairs, remedies: None }
    }

    /// Compares each resource with each of its counterparts, or with `None` if it has none.
    pub fn compare<T>(
        &self,
        these: &[Declared<T>],
        others: &[Declared<T>],
        excess_of: impl Fn(&Declared<T>, Option<&Declared<T>>) -> Vec<Excess>,
    ) -> Vec<Diagnostic> {
        let by_id: HashMap<_, _> = others.iter().map(|other| (other.id, other)).collect();
        let kind = match self.side {
            Side::New => Severity::Looser,
            Side::Old => Severity::Tighter,
            Side::Deployed => Severity::NotDeployed,
        };
        let mut diagnostics = Vec::new();
        for this in these.iter().filter(|this| self.remedies.is_none_or(|remedies| remedies.contains_key(&this.id))) {
            let remedy = self.remedies.and_then(|remedies| remedies.get(&this.id));
            let mut counterparts: Vec<_> = self.pairs.of(this.id).iter().map(|id| by_id.get(id).copied()).collect();
            if counterparts.is_empty() {
                counterparts.push(None);
            }
            for Excess { rule, tool, sentence, place, detail } in
                counterparts.into_iter().flat_map(|other| excess_of(this, other))
            {
                let sentence = remedy.into_iter().cloned().fold(sentence, Sentence::then);
                diagnostics.push(Diagnostic { tool, detail, ..this.diagnostic(kind, rule, sentence, place) });
            }
        }
        diagnostics
    }

    /// To be followed by a verb.
    pub fn can(&self) -> Sentence {
        let words = match self.side {
            Side::New => "can now ",
            Side::Old => "can no longer ",
            Side::Deployed => "can still ",
        };
        Sentence::new(words, [])
    }

    /// From the old value to the new one.
    pub fn goes(&self, this: &dyn Display, other: &dyn Display) -> Sentence {
        match self.side {
            Side::New => Sentence::new(" goes from {} to {}", [other, this]),
            Side::Old => Sentence::new(" goes from {} to {}", [this, other]),
            Side::Deployed => Sentence::new(" stays {}, and does not become {}", [this, other]),
        }
    }
}
