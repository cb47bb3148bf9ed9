//! Memory stores, their memories, and the versions that record each change.

mod object;
pub mod path;
mod store;
mod text;
mod version;

pub use self::object::{ListedMemory, Memory, MemoryCreate, MemoryUpdate, MemoryView};
pub use self::store::{MOUNT_ROOT, MemoryStore, MemoryStoreCreate, MemoryStoreUpdate, MemoryStoreView};
pub use self::text::{Detail, Text};
pub use self::version::{Actor, Change, MemoryVersion, MemoryVersionView};
