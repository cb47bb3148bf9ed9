//! A send: a batch of the client's events. It is checked whole, and then all of it is queued, or none.

mod accept;
mod check;
mod refusal;

pub use self::accept::{Accepted, accept, accept_initial, requeue};
pub use self::refusal::{Refusal, Violation};
