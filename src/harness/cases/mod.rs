//! Cases: situations that a client must get through, and whether it did.

mod built_in;
mod document;
mod refused;
mod result;
mod select;
mod summary;
#[cfg(test)]
mod tests;

pub use self::built_in::{BUILT_IN, built_in, names};
pub use self::document::{Case, CaseSource, Group, ListedCase};
pub use self::refused::RefusedCall;
pub use self::result::RunResult;
#[cfg(feature = "cli")]
pub use self::result::quoted_output;
pub use self::select::{add_files_at, files_at, is_known, select, select_named};
pub use self::summary::{Totals, group_by_cause};
