//! Exploring: runs a case again with each fault at each point, and tells what made the client fail.
//!
//! Nothing here has I/O or a clock. An [`Explorer`] hands out runs, and takes their results.

mod attempt;
mod cause;
mod explorer;
mod gaps;
mod injection;
mod plan;
mod points;
mod report;
#[cfg(test)]
mod tests;

pub use self::attempt::Stage;
pub use self::explorer::{Explorer, Options, PlannedRun, StartingCases};
pub use self::injection::injection_names;
pub(super) use self::injection::{FAULTS, InjectedFault, Injection, STALE_IDLES};
pub(super) use self::points::{FaultTarget, Point};
