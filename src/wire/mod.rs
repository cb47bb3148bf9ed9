//! What knows no resource: ids, time, errors, JSON, pages and the decoder. Nothing here keeps state or does I/O.

mod case_folding;
pub mod check;
pub mod chunks;
pub mod cost;
pub mod decode;
pub mod diagnostic;
pub mod error;
pub mod fault;
pub mod headers;
pub mod id;
pub mod json;
mod key_order;
pub mod limits;
pub mod page;
pub mod pattern;
pub mod redact;
pub mod route;
pub mod secrets;
pub mod shapes;
pub mod text;
pub mod time;
pub mod yaml;
