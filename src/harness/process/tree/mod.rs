//! A command and all that it starts, which end when this is dropped. Each system's file has the same items.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use self::unix::{ProcessTree, in_a_shell, program_named};
#[cfg(windows)]
pub use self::windows::{ProcessTree, in_a_shell, program_named};
