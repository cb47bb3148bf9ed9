//! Tool permissions: which policy applies to a call, and what it decides.

pub mod auto;
mod decide;
mod level;
mod overview;
mod resolve;
mod unknown;

pub use self::decide::{Attempt, Decision, Fallback, decide};
pub use self::level::{Level, ToolKey};
pub use self::overview::{Overview, ToolPolicy};
pub use self::resolve::{Resolution, ToolKind, ToolName, resolve};
pub use self::unknown::{near_mcp_entry, why_misspelt, why_unknown};
