//! The engine's tests. Most play a turn through the [`Harness`] and compare its transcript with a reviewed snapshot.

mod advisors;
mod harness;
mod interrupts;
mod lifecycle;
mod permissions;
pub mod property;
mod subagents;
mod transcript;
mod turns;
mod workflows;

pub use self::harness::{Harness, Plan, message, outcome};
