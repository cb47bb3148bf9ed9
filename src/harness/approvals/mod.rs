//! `approvals`: learns what a client allows and refuses, and then looks for a refused call that gets through.
//!
//! `search` has the stages. Nothing here starts a client: a [`Runner`] does that. Nothing here runs a command either.

mod call;
mod disguise;
mod failure;
mod gaps;
mod offer;
mod policy;
mod runs;
mod samples;
mod screening;
mod search;
mod situation;
mod suspects;
mod tools;

pub use self::runs::Runner;
pub use self::search::{ApprovalsOptions, ApprovalsTest};
