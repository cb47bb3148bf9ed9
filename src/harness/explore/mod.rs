//! Exploring: runs a case again with each fault at each point, and tells what made the client fail.
//!
//! Nothing here has I/O or a clock. An [`Explorer`] hands out runs, and takes their results.

mod attempt;
mod cause;
mod explorer;
mod injection;
mod plan;
mod points;
mod report;
mod summary;
#[cfg(test)]
mod tests;

pub use self::attempt::Stage;
pub use self::explorer::{Batch, Explorer, Options, PlannedRun, StartingCases};
pub use self::injection::injection_names;
pub use self::report::FailureReport;
pub use self::summary::Summary;
