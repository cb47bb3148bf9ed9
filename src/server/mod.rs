//! The mock as a library, for tests written in Rust.

mod control;
mod start;
mod views;
mod workspace;

pub use self::control::Error;
pub use self::start::{Builder, MockServer};
pub use self::views::{Answer, Decision, Finding, Report, Stop};
pub use self::workspace::{Wait, Workspace};
