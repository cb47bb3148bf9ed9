//! The status of a session or a thread, and the time that it has spent running.

use std::time::Duration;

use crate::api::session::Status;
use crate::wire::time::Timestamp;

#[derive(Debug)]
pub struct Activity {
    status: Status,
    changed_at: Timestamp,
    /// Up to `changed_at`.
    running_time: Duration,
}

impl Activity {
    pub fn idle(now: Timestamp) -> Self {
        Self { status: Status::Idle, changed_at: now, running_time: Duration::ZERO }
    }

    pub fn set(&mut self, status: Status, now: Timestamp) {
        *self = Self { status, changed_at: now, running_time: self.running_time(now) };
    }

    pub fn status(&self) -> Status {
        self.status
    }

    pub fn changed_at(&self) -> Timestamp {
        self.changed_at
    }

    pub fn running_time(&self, now: Timestamp) -> Duration {
        if self.status != Status::Running {
            return self.running_time;
        }
        self.running_time + now.since(self.changed_at)
    }
}
