//! The threads of a session: the primary, and then its subagents in the order in which they started.

use std::ops::{Index, IndexMut};

use super::index::ThreadIndex;
use super::thread::{Thread, ThreadKind};
use crate::wire::id::Id;

#[derive(Debug)]
pub struct Threads(Vec<Thread>);

impl Threads {
    pub fn new(primary: Thread) -> Self {
        Self(vec![primary])
    }

    pub fn push(&mut self, subagent: Thread) -> ThreadIndex {
        self.0.push(subagent);
        ThreadIndex(self.0.len() - 1)
    }

    pub fn find(&self, id: Id) -> Option<ThreadIndex> {
        self.0.iter().position(|thread| thread.id == id).map(ThreadIndex)
    }

    pub fn subagent(&self, number: usize) -> Option<ThreadIndex> {
        (number + 1 < self.0.len()).then_some(ThreadIndex(number + 1))
    }

    /// The newest subagent that scenarios call so.
    pub fn named(&self, name: &str) -> Option<ThreadIndex> {
        self.subagents().rfind(|thread| self[*thread].kind == ThreadKind::Subagent && self[*thread].name == name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Thread> {
        self.0.iter()
    }

    /// The threads that exist now. The session may change while these are visited.
    pub fn indexes(&self) -> impl DoubleEndedIterator<Item = ThreadIndex> + ExactSizeIterator + use<> {
        (0..self.0.len()).map(ThreadIndex)
    }

    /// With the threads of runs and advisors.
    pub fn subagents(&self) -> impl DoubleEndedIterator<Item = ThreadIndex> + use<> {
        self.indexes().skip(1)
    }
}

impl Index<ThreadIndex> for Threads {
    type Output = Thread;

    fn index(&self, index: ThreadIndex) -> &Thread {
        &self.0[index.0]
    }
}

impl IndexMut<ThreadIndex> for Threads {
    fn index_mut(&mut self, index: ThreadIndex) -> &mut Thread {
        &mut self.0[index.0]
    }
}
