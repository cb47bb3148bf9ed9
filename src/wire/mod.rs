//! The API's types, their validation, ids and errors. Nothing here keeps state or does I/O.

pub mod agent;
pub mod check;
pub mod content;
pub mod decode;
pub mod environment;
pub mod error;
pub mod event;
pub mod file;
pub mod id;
pub mod input;
pub mod json;
pub mod limits;
pub mod model;
pub mod mount;
pub mod multiagent;
pub mod page;
pub mod record;
pub mod session;
pub mod shapes;
pub mod text;
pub mod time;
pub mod tools;
pub mod usage;
pub mod vault;
pub mod web_tools;
pub mod work;
