//! An unofficial, stateful mock of the Claude Managed Agents API, built around tool permissions.
//!
//! ```
//! use agents_mock::{MockServer, ToolCall, Verdict};
//!
//! let server = MockServer::start()?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//!
//! // With a judge of your own for the `auto` policy:
//! let no_shell = |call: &ToolCall| (call.tool == "bash").then(Verdict::deny);
//! let server = MockServer::builder().seed(7).evaluator(no_shell).start()?;
//! # Ok::<(), std::io::Error>(())
//! ```

// Some parts serve only the commands. The build with them finds what is really unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod api;
#[cfg(feature = "cli")]
mod cli;
mod contract;
mod engine;
#[cfg(fuzzing)]
pub mod fuzzing;
mod http;
mod permission;
mod project;
mod runtime;
mod scenario;
mod server;
#[cfg(feature = "cli")]
mod transcript;
mod wire;

/// The entry point of the `agents-mock` binary.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use crate::cli::main as run_cli;
pub use crate::permission::auto::{Evaluator, ToolCall, Verdict};
pub use crate::server::{Builder, MockServer};
