//! Sessions: their threads, events, mounts and usage.

pub mod client_event;
pub mod content;
pub mod deltas;
pub mod event;
pub mod event_type;
pub mod fit;
pub mod logged;
pub mod mount;
mod object;
mod params;
pub mod usage;
pub mod workflow;

pub use self::object::{
    OUTCOME_PREFIX, OutcomeEvaluation, OutcomeResult, SessionSpec, SessionView, Stats, Status, ThreadView,
};
pub use self::params::{AgentChoice, SessionCreate, SessionUpdate, ToolsUpdate, check_initial_events};
