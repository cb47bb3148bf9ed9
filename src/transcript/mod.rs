//! Transcripts: the events of real sessions. `import` turns one into fixtures, and `compare` holds the engine to it.
//!
//! `read` and `tidy` make a [`Transcript`] of a file. `script/` works out what the model attempted, `cast` which agents
//! it ran, and `client` what the client did. `compare/` plays all three against the engine.

mod cast;
mod client;
mod clues;
mod compare;
mod event;
mod import;
mod lane;
mod read;
mod recording;
mod script;
#[cfg(test)]
mod tests;
mod tidy;

pub use self::compare::{Comparison, compare};
pub use self::import::Import;
pub use self::recording::Transcript;
