//! Faults, as tests and cases write them. They are counted, never random.

mod kinds;
mod spec;
mod target;

pub use self::kinds::{Fault, FaultKind, FaultView, RequestFault, StreamFault};
pub use self::spec::{FaultSpec, parse};
pub use self::target::{sent_types, warning_for_event, warning_for_route};
