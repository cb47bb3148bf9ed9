//! The permission gate: what a project's agents can reach, and whether that is more than was expected or agreed.

mod audit;
mod diff;
mod expectation;
mod glob;
mod hold;
mod hosts;
mod networking;
mod project;
mod reach;
mod sites;

pub use self::audit::{AuditRule, audit};
pub use self::diff::{ProjectRevision, diff};
pub use self::expectation::{EntrySpec, Expectations};
pub use self::hold::{breaches_in_session, hold};
pub use self::hosts::breaches_of_hosts;
pub use self::project::{AppliedProject, Declared, Deployed, Project};
pub use self::reach::{Reach, ReachableAgent, Route};
