//! What the inspector shows, live or in a saved page. Nothing here changes a session, or shows anything to its client.

pub mod capture;
mod cursor;
pub mod list;
mod parts;
mod rows;
pub mod shown;
pub mod snapshots;
pub mod summary;
pub mod timeline;
