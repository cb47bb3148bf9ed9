//! Sessions at run time: their table, their streams, mounts and history, and the driver that plays the engine.

mod create;
mod driver;
pub mod history;
pub mod mounts;
pub mod send;
mod stop;
pub mod stream;
mod subscription;
pub mod table;
pub mod wait;

pub use self::create::usable;
pub use self::driver::SessionDriver;
pub use self::stop::StopView;
