//! What `ant apply`, Anthropic's tool for deploying a project, does with it. Only the gate needs to know.
//!
//! These rules follow the source of `ant`.

mod classify;
mod plan;
mod refusals;
mod scan;
mod update;

pub use self::refusals::refusals;
pub use self::scan::{Scanned, scan};
pub use self::update::apply;
