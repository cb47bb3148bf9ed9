//! The session state machine. It has no I/O, locks, clock or randomness: the same inputs give the
//! same events.
//!
//! The caller hands something in ([`accept`], [`handle_verdict`], or a function of [`lifecycle`]), calls
//! [`advance`] to play it, and then carries out the [`Effect`]s left in the [`Context`].
//!
//! `parts/` holds the state, each part with the methods that keep it consistent. `send/` and `turn/` hold the
//! rules that span several parts.

mod context;
pub mod holds;
pub mod lifecycle;
pub mod moves;
mod parts;
mod send;
mod session;
mod setup;
#[cfg(test)]
pub mod tests;
mod turn;
pub mod view;

pub use self::context::{Context, CredentialState, Effect, EngineWarning, EvaluatorRequest, Host};
pub use self::parts::{
    Answer, AnswerKind, Author, Call, CallProgress, Entry, Executor, INTERRUPTED, PRIMARY, Role, ThreadIndex,
};
pub use self::send::{Accepted, Refusal, Violation, accept, accept_initial};
pub use self::session::Session;
pub use self::setup::{Settings, Setup};
pub use self::turn::{advance, handle_verdict};
