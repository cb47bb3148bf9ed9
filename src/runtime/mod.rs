//! Workspaces, locks, time, streams and calls out. This layer drives the engine.
//!
//! No lock is held across an await. The order of locks is: the clock's turn to fire, the key table, a workspace's
//! session table, one session, the resources, a work queue, and then any one of the others.

pub mod cases;
pub mod clock;
pub mod control;
pub mod deployments;
pub mod dreams;
mod ids;
mod key;
mod meter;
mod mock;
pub mod outbound;
pub mod resources;
pub mod session;
mod workspace;

pub use self::key::session_token;
pub use self::mock::{Caller, DEFAULT_STATE_MB, Mock, ServerConfig};
pub use self::workspace::Workspace;
