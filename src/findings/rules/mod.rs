//! The rules that turn the record of a client, and the state of its sessions, into findings. None changes anything.

mod cause;
mod expectations;
mod permissions;
mod unfinished;
mod violations;
mod warnings;

pub use self::permissions::{permissions_exceeded, unused_expectations};
pub use self::unfinished::{Circumstances, findings_if_stopped, unfinished_lists};
pub use self::violations::diagnose;
pub use self::warnings::{finding_of, finding_of_stopped_work};
