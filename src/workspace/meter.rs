//! Holds the server's memory to `--max-state-mb`. There are three bounds, from the lowest:
//!
//! 1. The limit. Past it, nothing new is taken on.
//! 2. The working bound, for what a request takes while it is handled, and for what follows from work under way.
//! 3. The ceiling, for answers, interrupts and reads, so that they pass when all else is refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::heap;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::limits::MIB;

/// The tables and regular expressions that are built at first use are no state.
const BUILT_LATER_BYTES: isize = MIB as isize;
/// Besides half the limit.
const WORKING_BYTES: usize = 16 * MIB;
const FINISHING_BYTES: usize = 8 * MIB;
/// What a session may still take at one go on a full server, so that an ordinary turn reaches its end.
const TURN_BYTES: usize = MIB;
/// As it was accepted, in the log, and as the text that the model hears.
const COPIES_OF_INPUT: usize = 3;

pub struct Meter {
    limit: usize,
    /// The heap with nothing stored.
    empty: isize,
    /// For the requests that are being handled.
    reserved: AtomicUsize,
}

impl Meter {
    pub fn new(limit_mb: usize) -> Arc<Self> {
        let limit = limit_mb.saturating_mul(MIB).min(usize::MAX / 4);
        Arc::new(Self { limit, empty: heap::allocated() + BUILT_LATER_BYTES, reserved: 0.into() })
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    fn used(&self) -> usize {
        (heap::allocated() - self.empty).try_into().unwrap_or(0)
    }

    fn working_bytes(&self) -> usize {
        self.limit / 2 + WORKING_BYTES
    }

    /// One workspace's large request must not make the server look full to the others.
    fn stored(&self) -> usize {
        self.used().saturating_sub(self.reserved.load(Ordering::Relaxed).min(self.working_bytes()))
    }

    fn room_to_finish(&self) -> usize {
        (self.limit + self.working_bytes() + FINISHING_BYTES).saturating_sub(self.used())
    }

    pub fn room_to_work(&self) -> usize {
        (self.limit + self.working_bytes()).saturating_sub(self.used())
    }

    /// The request log stops growing here, so that it never crowds out real work.
    pub fn has_spare_room(&self) -> bool {
        self.stored() < self.limit - self.limit / 8
    }

    /// For new work that will store this much more.
    pub fn admit(&self, bytes: usize) -> ApiResult<()> {
        ensure(self.stored() + bytes < self.limit, || self.refusal())
    }

    pub fn admit_finishing(&self) -> ApiResult<()> {
        ensure(self.room_to_finish() > 0, || self.refusal())
    }

    /// Sets memory aside until the reservation is dropped.
    pub fn reserve(&self, bytes: usize) -> ApiResult<Reservation<'_>> {
        let of_others = self.reserved.fetch_add(bytes, Ordering::Relaxed);
        let reservation = Reservation { meter: self, bytes };
        ensure(of_others + bytes <= self.room_to_work(), || {
            self.refusal().hint(format_args!("handling this request can take {} MB", bytes.div_ceil(MIB)))
        })?;
        Ok(reservation)
    }

    fn refusal(&self) -> ApiError {
        let limit = self.limit / MIB;
        let remedy = "delete sessions or files, POST /_mock/reset, or raise --max-state-mb";
        ApiError::mock(400, format_args!("this would pass the limit of {limit} MB of stored state; {remedy}"))
    }
}

pub struct Reservation<'a> {
    meter: &'a Meter,
    bytes: usize,
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.meter.reserved.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// The memory that a session may take while this thread plays it.
pub struct TurnRoom {
    at_start: isize,
    /// What it may take on a full server.
    allowance: usize,
}

impl TurnRoom {
    pub fn new() -> Self {
        Self { at_start: heap::allocated_by_this_thread(), allowance: TURN_BYTES }
    }

    /// What the thread has taken so far is events that were admitted, and the turn must be able to log them.
    pub fn allow_for_input(&mut self) {
        self.allowance = TURN_BYTES + COPIES_OF_INPUT * self.taken();
    }

    pub fn left(&self, meter: &Meter) -> usize {
        let when_full = self.allowance.saturating_sub(self.taken()).min(meter.room_to_finish());
        meter.limit.saturating_sub(meter.used()).max(when_full)
    }

    fn taken(&self) -> usize {
        (heap::allocated_by_this_thread() - self.at_start).try_into().unwrap_or(0)
    }
}
