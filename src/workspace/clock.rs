//! A workspace's time, and the timers that run on it. It is real time, plus what tests have advanced it by.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, UNIX_EPOCH};

use crate::wire::time::Timestamp;

/// Clones tell the same time.
#[derive(Clone, Default)]
pub struct Clock(Arc<Time>);

/// In microseconds.
#[derive(Default)]
struct Time {
    /// Ahead of real time.
    offset: AtomicI64,
    last_read: AtomicI64,
}

impl Clock {
    /// Later at each reading, even if the machine's clock is set back.
    pub fn now(&self) -> Timestamp {
        let Time { offset, last_read } = &*self.0;
        let real = UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as i64);
        let now = (real + offset.load(Relaxed)).max(last_read.load(Relaxed) + 1);
        last_read.store(now, Relaxed);
        Timestamp(now)
    }

    pub(super) fn jump(&self, ahead: Duration) {
        self.0.offset.fetch_add(ahead.as_micros() as i64, Relaxed);
    }
}

/// Each changes a `T` when its time has come.
pub struct Timers<T> {
    waiting: BTreeMap<TimerId, Action<T>>,
    awaited: BTreeSet<TimerId>,
    last_sequence: u64,
}

type Action<T> = Box<dyn FnOnce(&mut T) + Send>;

/// Timers that are due together fire in the order in which they were set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimerId {
    due: Timestamp,
    sequence: u64,
}

impl<T> Default for Timers<T> {
    fn default() -> Self {
        Self { waiting: BTreeMap::new(), awaited: BTreeSet::new(), last_sequence: 0 }
    }
}

impl<T> Timers<T> {
    pub fn set(&mut self, due: Timestamp, action: impl FnOnce(&mut T) + Send + 'static) -> TimerId {
        self.last_sequence += 1;
        let id = TimerId { due, sequence: self.last_sequence };
        self.waiting.insert(id, Box::new(action));
        id
    }

    /// For an action that someone waits for. It also runs, early, if the workspace is closed.
    pub fn set_awaited(&mut self, due: Timestamp, action: impl FnOnce(&mut T) + Send + 'static) {
        let id = self.set(due, action);
        self.awaited.insert(id);
    }

    /// Does nothing if the timer has fired.
    pub fn cancel(&mut self, timer: TimerId) {
        self.waiting.remove(&timer);
    }

    /// Cancels all, and gives the actions of those that are awaited.
    pub(super) fn close(&mut self) -> Vec<Action<T>> {
        let (waiting, awaited) = (std::mem::take(&mut self.waiting), std::mem::take(&mut self.awaited));
        waiting.into_iter().filter(|(id, _)| awaited.contains(id)).map(|(_, action)| action).collect()
    }

    pub(super) fn next_due(&self) -> Option<Timestamp> {
        self.waiting.keys().next().map(|first| first.due)
    }

    pub(super) fn take_due(&mut self, now: Timestamp) -> Option<Action<T>> {
        let (id, action) = self.waiting.first_entry().filter(|first| first.key().due <= now)?.remove_entry();
        self.awaited.remove(&id);
        Some(action)
    }
}
