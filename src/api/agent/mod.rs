//! Agents: their model, tools and rosters.

mod builtin;
mod config;
pub mod domains;
pub mod model;
pub mod model_table;
pub mod multiagent;
mod object;
mod params;
mod reference;
mod review;
pub mod tools;
mod web_tools;

pub use self::builtin::Builtin;
pub use self::config::{AgentConfig, ConfigChanges, ExecutionIdentity, Skill};
pub use self::object::{Agent, AgentView, SessionAgent, ThreadAgent};
pub use self::params::{AgentCreate, AgentUpdate};
pub use self::reference::AgentReference;
pub use self::review::review;
pub use self::web_tools::WebOptions;
