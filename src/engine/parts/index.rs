//! How the parts refer to each other. Threads and calls are never removed, so an index stays valid.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ThreadIndex(pub(super) usize);

/// The thread that the client talks to. Its log is the session's.
pub const PRIMARY: ThreadIndex = ThreadIndex(0);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallIndex(pub(super) usize);
