//! Names what a client got wrong, from what it sent and what it was shown.

pub mod cases;
mod finding;
mod report;
mod watch;

pub use self::finding::{Finding, Findings, Rule};
pub use self::report::{Report, junit};
pub use self::watch::{Sender, Watch};
