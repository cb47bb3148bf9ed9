//! One key's state: its clock, sessions, resources, webhooks, faults, and the record of its client.
//!
//! A [`Workspace`] is plain data, and has no locks. Its executor owns it, and lends it to one job at a time on a thread
//! that serves no connection. So a job may take as long as it likes, and only that workspace waits. Everything else
//! reaches a workspace through its [`WorkspaceHandle`].

mod checkpoint;
mod clock;
mod closed;
pub mod deployments;
pub mod dreams;
mod effects;
mod executor;
pub mod faults;
mod handle;
pub mod heap;
mod key;
mod meter;
mod other_keys;
mod outbound;
mod registry;
mod report;
pub mod resources;
mod run_router;
pub mod sessions;
mod setup;
mod shared;
mod state;
mod stubs;
mod unscripted;
mod webhooks;

pub use self::checkpoint::WorkspaceTemplate;
#[cfg(feature = "cli")]
pub use self::effects::effect_url;
pub use self::handle::{Visit, WorkspaceHandle};
pub use self::key::session_token;
pub use self::meter::Meter;
#[cfg(feature = "cli")]
pub use self::outbound::HttpClient;
pub use self::outbound::{Endpoint, EndpointParams, NewEndpoint};
pub use self::registry::{Caller, DEFAULT_STATE_MB, ServerConfig, WorkspaceRegistry};
pub use self::run_router::{RoutedRequest, RoutedRun, RunRouter};
pub use self::shared::Outbound;
pub use self::state::Workspace;
