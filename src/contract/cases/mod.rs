//! Cases: situations that a client must get through, and whether it did.

mod built_in;
mod document;
mod group;
mod select;
#[cfg(test)]
mod tests;
mod trace;
mod verdict;

pub use self::built_in::{BUILT_IN, built_in, names};
pub use self::document::{Case, ListedCase, Origin};
pub use self::group::Group;
pub use self::select::{is_known, read_file, select};
pub use self::trace::{Mark, Reply, Trace, TracedEvent, TracedRequest};
pub use self::verdict::{ClientExit, Evidence, RunResult, Verdict};
