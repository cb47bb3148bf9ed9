//! What fixture files define.

use std::path::PathBuf;
use std::sync::Arc;

use crate::api::agent::Agent;
use crate::api::environment::Environment;
use crate::api::record::Record;
use crate::permission::auto::AutoRule;
use crate::scenario::Scenario;

#[derive(Debug, Default)]
pub struct Fixtures {
    pub agents: Vec<Fixture<Agent>>,
    pub environments: Vec<Fixture<Environment>>,
    pub scenarios: Vec<Arc<Scenario>>,
    pub rules: Vec<AutoRule>,
}

#[derive(Debug)]
pub struct Fixture<T> {
    pub path: PathBuf,
    /// Its times are set when a workspace copies it.
    pub record: Record<T>,
}
