//! Agents: their model, tools and rosters.

mod builtin;
mod config;
pub mod model;
pub mod multiagent;
mod object;
mod params;
mod reference;
pub mod tools;
mod web_tools;

pub use self::builtin::Builtin;
pub use self::config::{AgentConfig, ConfigChanges, Skill};
pub use self::object::{Agent, AgentView, SessionAgent, ThreadAgent};
pub use self::params::{AgentCreate, AgentUpdate};
pub use self::reference::AgentReference;
