//! Whether a workspace's API requests have come at all, and whether any came after a test arranged something.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::contract::{Finding, FindingRule};

#[derive(Default)]
pub struct Traffic {
    has_had_a_request: AtomicBool,
    is_arranged: AtomicBool,
    has_had_a_request_since: AtomicBool,
}

impl Traffic {
    pub fn note_arrangement(&self) {
        self.is_arranged.store(true, Relaxed);
    }

    pub fn note_request(&self) {
        self.has_had_a_request.store(true, Relaxed);
        if self.is_arranged.load(Relaxed) {
            self.has_had_a_request_since.store(true, Relaxed);
        }
    }

    pub fn has_had_a_request(&self) -> bool {
        self.has_had_a_request.load(Relaxed)
    }

    pub fn finding_if_stopped(&self) -> Option<Finding> {
        if !self.is_arranged.load(Relaxed) || self.has_had_a_request_since.load(Relaxed) {
            return None;
        }
        let message = "The test arranged the mock, and then no request came with the test's key.";
        Some(Finding::new(FindingRule::NoRequests, message))
    }
}
