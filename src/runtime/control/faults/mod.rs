//! Faults that a test asks for. They are counted, never random.

mod fault;
mod list;
mod spec;
mod target;
#[cfg(test)]
mod tests;

pub use self::fault::{FaultView, RequestFault, StreamFault};
pub use self::list::Faults;
pub use self::spec::FaultSpec;
