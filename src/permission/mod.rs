//! Tool permissions: which policy applies to a call, and what it decides.

pub mod auto;
mod resolve;

pub use self::resolve::{Resolution, ToolKind, ToolName, resolve};
