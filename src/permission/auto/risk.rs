//! What a part of a call could do.

use crate::api::session::event::Permission;

#[derive(Debug, Clone)]
pub struct Risk {
    pub permission: Permission,
    pub why: String,
    pub consent: Consent,
}

/// What the user must have asked for, for the risk to be taken.
#[derive(Debug, Clone)]
pub enum Consent {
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
}
