//! Workspaces, locks, time, streams and calls out. This layer drives the engine.
//!
//! Whatever touches a workspace runs on its [strand](strand::Strand), and never through `tokio::spawn`.
//!
//! No lock is held across an await. The order of locks is: the clock's turn to fire, a workspace's
//! session table, one session, the resources, a work queue, and then any one of the others. The threads
//! that serve connections read the key table, so nothing slow happens under its lock.

pub mod cases;
pub mod clock;
pub mod control;
pub mod deployments;
pub mod dreams;
mod former;
pub mod heap;
mod ids;
pub mod inspection;
mod key;
mod latest;
mod meter;
mod mock;
pub mod outbound;
mod reloadable;
pub mod resources;
pub mod session;
pub mod strand;
mod usage;
mod workspace;

pub use self::key::session_token;
pub use self::meter::Meter;
pub use self::mock::{Caller, DEFAULT_STATE_MB, Mock, ServerConfig};
pub use self::usage::Visit;
pub use self::workspace::Workspace;
