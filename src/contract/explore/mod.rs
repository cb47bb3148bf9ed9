//! Exploring: runs a case again with each fault at each point, and tells what made the client fail.
//!
//! Nothing here has I/O or a clock. An [`Explorer`] hands out runs, and takes their results.

mod cause;
mod disturbance;
mod explorer;
mod plan;
mod points;
mod story;
mod summary;
#[cfg(test)]
mod tests;

pub use self::disturbance::disturbance_names;
pub use self::explorer::{Batch, Explorer, Options, Run, Stage};
pub use self::story::Story;
pub use self::summary::Summary;
