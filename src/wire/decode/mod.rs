//! Reads JSON into typed requests as strictly as the service does.
//!
//! Beyond plain serde: every struct refuses unknown fields and arrays, null is an empty list or
//! map, and an error knows its path, also inside a tagged enum.

mod error;
mod reader;
#[cfg(test)]
mod tests;

pub use self::reader::{decode, decode_listing_query, decode_query};
