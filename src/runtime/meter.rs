//! Counts stored state against `--max-state-mb`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::wire::error::{ApiError, ApiResult, ensure};

/// The journal and warnings stop growing this far below the limit, so that they never take the
/// room that a delete has just freed.
const RESERVE: usize = 64 * 1024;

pub struct Meter {
    used: AtomicUsize,
    limit_mb: usize,
}

impl Meter {
    pub fn new(limit_mb: usize) -> Arc<Self> {
        Arc::new(Self { used: 0.into(), limit_mb })
    }

    fn room(&self) -> usize {
        self.limit_mb.saturating_mul(1024 * 1024).saturating_sub(self.used.load(Ordering::Relaxed))
    }

    pub fn admit(&self, bytes: usize) -> ApiResult<()> {
        ensure(bytes < self.room(), || {
            let limit = self.limit_mb;
            let remedy = "delete sessions or files, POST /_mock/reset, or raise --max-state-mb";
            ApiError::mock(400, format_args!("this would pass the limit of {limit} MB of stored state; {remedy}"))
        })
    }

    pub fn has_spare_room(&self) -> bool {
        self.room() > RESERVE
    }

    /// What a turn may add. One that was admitted gets to finish, unless it is large.
    pub fn room_for_a_turn(&self) -> usize {
        self.room().saturating_add(RESERVE)
    }

    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        let mut charge = Charge { meter: self.clone(), bytes: 0 };
        charge.set(bytes);
        charge
    }
}

/// Bytes that count as used until this is dropped.
pub struct Charge {
    meter: Arc<Meter>,
    bytes: usize,
}

impl Charge {
    pub fn set(&mut self, bytes: usize) {
        if bytes != self.bytes {
            // The sum wraps, so this subtracts when the charge shrinks.
            self.meter.used.fetch_add(bytes.wrapping_sub(self.bytes), Ordering::Relaxed);
            self.bytes = bytes;
        }
    }

    pub fn adjust(&mut self, added: usize, removed: usize) {
        self.set((self.bytes + added).saturating_sub(removed));
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// A copy of the state counts again.
impl Clone for Charge {
    fn clone(&self) -> Self {
        self.meter.charge(self.bytes)
    }
}
