//! The faults that a test or a case has asked for. They are counted, never random.

mod list;
mod spec;
#[cfg(test)]
mod tests;

pub use self::list::Faults;
pub use self::spec::{FaultSpec, FaultView, parse_fault};
