//! The rules that turn the record of a client, and the state of its sessions, into findings. None changes anything.

mod cause;
mod excuses;
mod expectations;
mod permissions;
mod stopping;
mod unfinished;
mod violations;
mod warnings;

pub use self::cause::Circumstances;
pub use self::permissions::{hosts_exceeded, permissions_exceeded, unused_expectations};
pub use self::unfinished::{findings_if_stopped, unfinished_lists};
pub use self::violations::{diagnose, innocent_refusal};
pub use self::warnings::{finding_of, finding_of_stopped_work};
