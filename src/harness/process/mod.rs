//! The process of a user's client: starting it, reading its output, and ending it with all that it started.

mod capture;
pub mod child;
#[cfg(unix)]
mod job_control;
pub mod reaper;
mod signals;

pub use self::capture::Capture;
pub use self::signals::{Purpose, Signals};
