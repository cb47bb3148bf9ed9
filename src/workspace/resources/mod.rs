//! A workspace's resources other than sessions. `stored` has what all kinds share, and each kind has a file.

mod agent_history;
pub mod agents;
mod collection;
pub mod deployments;
pub mod dreams;
pub mod environments;
pub mod files;
mod memories;
pub mod memory_stores;
pub mod skills;
mod state;
pub mod stored;
pub mod vaults;
mod work_queue;

pub use self::agent_history::AgentHistory;
pub use self::collection::{Collection, Item, Shown};
pub use self::memories::{Memories, Writer};
pub use self::state::{Checkpoint, Resources};
pub use self::work_queue::WorkQueue;
