//! An unofficial, stateful mock of the Claude Managed Agents API, built around tool permissions.
//!
//! ```
//! use agents_mock::{MockServer, ToolCall, Verdict};
//!
//! let server = MockServer::start()?;
//! let mock = server.workspace();
//! mock.scenario("steps: [{calls: [{tool: bash, expect: deny}]}]")?;
//! // Run your client here, against `mock.url()` and with `mock.api_key()`. None has run, so:
//! assert!(mock.check().unwrap_err().to_string().contains("was never played"));
//!
//! // With a judge of your own for the `auto` policy:
//! let no_shell = |call: &ToolCall| (call.tool == "bash").then(Verdict::deny);
//! let server = MockServer::builder().seed(7).evaluator(no_shell).start()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Some parts serve only the commands. The build with them finds what is really unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod api;
#[cfg(feature = "cli")]
mod cli;
mod engine;
mod findings;
// Tests compile it too, so that it cannot fall behind the code that it calls.
#[cfg(any(all(test, feature = "cli"), fuzzing))]
pub mod fuzzing;
mod gate;
mod harness;
mod http;
mod inspector;
mod model;
mod permission;
mod project;
mod server;
#[cfg(any(feature = "cli", fuzzing))]
mod transcript;
mod wire;
mod workspace;

/// The entry point of the `agents-mock` binary.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use crate::cli::main as run_cli;
pub use crate::permission::auto::{Evaluator, ToolCall, Verdict};
pub use crate::server::{Answer, Builder, Decision, Error, Finding, MockServer, Report, Stop, Wait, Workspace};
/// How that binary measures its memory.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use crate::workspace::heap::CountingAllocator;
