//! Release 0.1, and fixture format 1.

mod fixtures;
mod flags;
mod library;
mod routes;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/promises/0.1/fixtures");
