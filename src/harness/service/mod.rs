//! A client that is a service: it runs on, with one key for all runs. A trigger, such as a `curl`, sets each task off.

mod client;
mod process;
mod task;

pub use self::client::ServiceClient;
pub use self::process::ServiceSetup;
