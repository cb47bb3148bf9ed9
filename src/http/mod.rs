//! The HTTP layer. One table of operations gives both the router and the OpenAPI description.

mod app;
mod arrival;
mod body;
mod connection;
mod control;
mod extract;
mod form;
mod gates;
mod handling;
mod incoming;
mod inspector;
pub mod listener;
mod openapi;
mod operation;
mod origin;
mod pipeline;
mod reply;
mod request;
mod response;
mod router;
mod routes;
mod stubbing;
mod unrouted;

pub use self::app::AppState;
pub use self::inspector::inspector_path;
pub use self::origin::parse_origin;
pub use self::router::router;
pub use self::routes::{PATTERNS, check_stub};
