//! One project, set against the other.

use std::collections::HashMap;
use std::fmt::Display;

use super::pairs::Pairs;
use crate::gate::project::{Declared, Project};
use crate::wire::diagnostic::{Diagnostic, Place, Sentence, Severity};

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Old,
    New,
}

pub struct View<'a> {
    pub side: Side,
    pub this: &'a Project,
    pub other: &'a Project,
    pub pairs: Pairs,
}

/// Something that this side has beyond the other.
pub struct Excess {
    pub rule: &'static str,
    pub tool: Option<String>,
    pub sentence: Sentence,
    pub place: Place,
}

impl Excess {
    pub fn new(rule: &'static str, sentence: Sentence, place: Place) -> Self {
        Self { rule, tool: None, sentence, place }
    }
}

impl<'a> View<'a> {
    pub fn new(side: Side, this: &'a Project, other: &'a Project, named: Option<(&str, &str)>) -> Self {
        let mut pairs = Pairs::default();
        pairs.add(&this.agents, &other.agents, named);
        pairs.add(&this.environments, &other.environments, named);
        pairs.add(&this.deployments, &other.deployments, named);
        pairs.add(&this.attachable, &other.attachable, named);
        Self { side, this, other, pairs }
    }

    /// Compares each resource with each of its counterparts, or with `None` if it has none.
    pub fn compare<T>(
        &self,
        these: &[Declared<T>],
        others: &[Declared<T>],
        excess_of: impl Fn(&Declared<T>, Option<&Declared<T>>) -> Vec<Excess>,
    ) -> Vec<Diagnostic> {
        let by_id: HashMap<_, _> = others.iter().map(|other| (other.id, other)).collect();
        let kind = if self.side == Side::New { Severity::Looser } else { Severity::Tighter };
        let mut diagnostics = Vec::new();
        for this in these {
            let mut counterparts: Vec<_> = self.pairs.of(this.id).iter().map(|id| by_id.get(id).copied()).collect();
            if counterparts.is_empty() {
                counterparts.push(None);
            }
            for Excess { rule, tool, sentence, place } in
                counterparts.into_iter().flat_map(|other| excess_of(this, other))
            {
                diagnostics.push(Diagnostic { tool, ..this.diagnostic(kind, rule, sentence, place) });
            }
        }
        diagnostics
    }

    /// To be followed by a verb.
    pub fn can(&self) -> Sentence {
        Sentence::new(if self.side == Side::New { "can now " } else { "can no longer " }, [])
    }

    /// From the old value to the new one.
    pub fn goes(&self, this: &dyn Display, other: &dyn Display) -> Sentence {
        Sentence::new(" goes from {} to {}", if self.side == Side::New { [other, this] } else { [this, other] })
    }
}
