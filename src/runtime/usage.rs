//! Whether a workspace is in use, and since when it has not been.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// In real time: a test that advances its clock is not idle.
pub struct Usage {
    /// Each visit holds a clone.
    last_left: Arc<Mutex<Instant>>,
}

/// A request or a stream that is under way.
pub struct Visit(Arc<Mutex<Instant>>);

impl Usage {
    pub fn new() -> Self {
        Self { last_left: Arc::new(Instant::now().into()) }
    }

    pub fn visit(&self) -> Visit {
        Visit(self.last_left.clone())
    }

    pub fn note_use(&self) {
        drop(self.visit());
    }

    pub fn has_visitors(&self) -> bool {
        Arc::strong_count(&self.last_left) > 1
    }

    pub fn has_been_idle_for(&self, time: Duration) -> bool {
        !self.has_visitors() && self.last_left.lock().elapsed() >= time
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        *self.0.lock() = Instant::now();
    }
}
