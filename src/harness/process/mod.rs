//! The process of a user's client: starting it, reading its output, and ending it with all that it started.

mod capture;
mod captured;
pub mod child;
#[cfg(unix)]
mod job_control;
mod port;
pub mod reaper;
mod signals;
mod tree;

pub use self::capture::OutputTail;
pub use self::captured::CapturedProcess;
pub use self::port::unused_address;
pub use self::signals::{Purpose, Signals};
pub use self::tree::in_a_shell;
