//! Plays a transcript's client against the engine, and finds where the engine's events differ from the recorded ones.

mod fields;
mod missing_reply;
mod newer;
mod pairing;
mod replay;
mod result;

pub use self::pairing::compare;
pub use self::result::Comparison;
