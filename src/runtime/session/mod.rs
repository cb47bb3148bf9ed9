//! Sessions at run time: each behind its own lock, with its streams, mounts and history.

mod create;
pub mod history;
mod live;
pub mod mounts;
mod preview;
pub mod send;
mod services;
pub mod sidelines;
mod stop;
mod stores;
pub mod stream;
mod table;
pub mod wait;

pub use self::create::usable;
pub use self::live::LiveSession;
pub use self::services::Services;
pub use self::stop::StopView;
pub use self::table::Sessions;
