//! The parts of its workspace that a session uses.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::runtime::clock::Clock;
use crate::runtime::control::{Faults, FindingLog, Recorder, SetupStore};
use crate::runtime::meter::Meter;
use crate::runtime::outbound::{Evaluators, Webhooks};
use crate::runtime::resources::Resources;

pub struct Services {
    pub clock: Arc<Clock>,
    pub setup: Arc<SetupStore>,
    pub faults: Arc<Mutex<Faults>>,
    pub findings: Arc<FindingLog>,
    pub webhooks: Arc<Webhooks>,
    pub resources: Arc<Mutex<Resources>>,
    pub evaluators: Evaluators,
    pub meter: Arc<Meter>,
    /// Set during a run of a case.
    pub recorder: OnceLock<Arc<Recorder>>,
    /// Wakes the tests that wait for a pause or an ending.
    pub any_session_changed: Notify,
}
