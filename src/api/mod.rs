//! The service's objects, and the rules by which it accepts or refuses them. Nothing here keeps state or does I/O.

pub mod agent;
pub mod deleted;
pub mod deployment;
pub mod dream;
pub mod environment;
pub mod file;
pub mod memory;
pub mod message;
pub mod model_list;
pub mod network;
pub mod record;
pub mod session;
pub mod skill;
pub mod vault;
pub mod webhook;
pub mod work;
