//! The single moves that `advance` is made of, for a caller that must choose their order.

pub use super::send::requeue;
pub use super::turn::{Progress, announce_session_idle, move_run, move_thread, take_in_events};
