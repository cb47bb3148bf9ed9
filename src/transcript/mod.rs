//! Transcripts: the events of real sessions. `import` turns one into fixtures, and `compare` holds the engine to it.
//!
//! `read` and `tidy` make a [`Transcript`] of a file. `script/` works out what the model attempted, `agents` which agents
//! it ran, and `client` what the client did. `compare/` plays all three against the engine.

mod agents;
mod client;
mod clues;
mod compare;
mod event;
mod import;
mod read;
mod recording;
mod script;
#[cfg(test)]
mod tests;
mod thread_key;
mod tidy;

pub use self::compare::{Comparison, compare};
pub use self::import::Import;
pub use self::recording::Transcript;
