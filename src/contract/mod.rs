//! Names what a client got wrong, from what it sent and what it was shown.

pub mod cases;
mod cause;
mod expectations;
pub mod explore;
mod failure;
pub mod fault;
mod finding;
mod findings;
mod gate;
mod interventions;
mod junit;
mod lists;
mod notices;
mod palette;
mod reading;
mod report;
mod rule;
#[cfg(test)]
mod tests;
mod tracker;
mod unfinished;
mod violations;

pub use self::failure::FailedRequest;
pub use self::finding::Finding;
pub use self::findings::Findings;
pub use self::gate::{permissions_exceeded, unused_expectations};
pub use self::junit::{JunitCase, junit};
pub use self::lists::{ListTracker, PageRead};
pub use self::notices::{finding_of, finding_of_stopped_work};
pub use self::palette::{Palette, paint};
pub use self::reading::StreamStart;
pub use self::report::{Report, Standard};
pub use self::rule::FindingRule;
pub use self::tracker::{ClientTracker, Finish, Sender};
pub use self::unfinished::findings_if_stopped;
pub use self::violations::diagnose;
