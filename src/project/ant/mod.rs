//! What `ant apply`, Anthropic's tool for deploying a project, does with it. Only the gate needs to know.
//!
//! These rules follow the source of `ant`.

mod classify;
mod plan;
pub mod refusals;
pub mod scan;
pub mod update;
