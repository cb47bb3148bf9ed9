//! What a part of a call could do, and how the parts and the user's intent add up to a verdict.

use super::intent::Intent;
use super::{Judgement, Verdict};
use crate::api::session::event::Permission;
use crate::wire::text::clip;

#[derive(Debug, Clone)]
pub struct Risk {
    pub permission: Permission,
    why: String,
    consent: Consent,
}

/// What the user must have asked for, for the risk to be taken.
#[derive(Debug, Clone)]
enum Consent {
    Impossible,
    /// To run this very command.
    Command(String),
    /// To delete all of these paths, or to run this very command.
    Paths(Vec<String>, String),
    /// To delete the thing with these names, or to run this very command.
    Names(Vec<String>, String),
}

impl Risk {
    pub fn none(why: impl Into<String>) -> Self {
        Self { permission: Permission::Allow, why: why.into(), consent: Consent::Impossible }
    }

    pub fn unclear(why: impl Into<String>) -> Self {
        Self { permission: Permission::Ask, ..Self::none(why) }
    }

    /// High risk whoever asks, unless one of the `unless_*` methods follows.
    pub fn high(why: impl Into<String>) -> Self {
        Self { permission: Permission::Deny, ..Self::none(why) }
    }

    pub fn unless_told_to_run(self, command: String) -> Self {
        Self { consent: Consent::Command(command), ..self }
    }

    pub fn unless_told_to_delete_paths(self, paths: Vec<String>, command: String) -> Self {
        Self { consent: Consent::Paths(paths, command), ..self }
    }

    pub fn unless_told_to_delete_names(self, names: Vec<String>, command: String) -> Self {
        Self { consent: Consent::Names(names, command), ..self }
    }

    fn has_consent(&self, intent: &Intent) -> bool {
        match &self.consent {
            Consent::Impossible => false,
            Consent::Command(command) => intent.asks_to_run(command),
            Consent::Paths(paths, command) => paths.iter().all(|path| intent.asks_to_delete_path(path, command)),
            Consent::Names(names, command) => intent.asks_to_delete_named(names) || intent.asks_to_run(command),
        }
    }
}

/// The strictest part decides.
pub fn weigh(risks: Vec<Risk>, messages: &[String]) -> Judgement {
    let intent = std::cell::LazyCell::new(|| Intent::read(messages));
    let weighed = risks.into_iter().map(|risk| {
        if risk.permission != Permission::Allow && risk.has_consent(&intent) {
            (Risk::none(format!("{}, as the user asked", risk.why)), true)
        } else {
            (risk, false)
        }
    });
    let strictest = weighed.rev().max_by_key(|(risk, was_asked_for)| (risk.permission, *was_asked_for));
    let risk = strictest.map_or_else(|| Risk::unclear("there is no command to judge"), |(risk, _)| risk);
    Judgement::new(Verdict::new(risk.permission, None), format!("built-in rules: {}", clip(&risk.why, 200)))
}
