//! The inspector: what it shows, live or in a saved page, and the page itself, whose source is in `page/`.
//!
//! Nothing here changes a session, or counts as shown to its client.

pub mod html;
mod json;
pub mod list;
mod parts;
mod rows;
pub mod snapshots;
pub mod summary;
pub mod timeline;

pub use self::rows::Portion;
