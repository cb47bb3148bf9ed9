//! Keeps the trace of a run, and knows how long its client has made no progress.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::contract::cases::{Mark, Reply, Trace, TracedEvent, TracedRequest};
use crate::contract::fault::StreamFault;
use crate::wire::limits::TRACE_MARKS;
use crate::wire::text::clip;

pub struct Recorder {
    state: Mutex<State>,
    /// At the first request, a fault, and the end of a stream.
    changed: Notify,
}

struct State {
    trace: Trace,
    /// `None` until the client's first request.
    activity: Option<Activity>,
    longest_silence: Duration,
    has_had_a_fault: bool,
}

/// In real time, as the client's own timeouts are.
#[derive(Clone, Copy)]
pub struct Activity {
    pub first_request: Instant,
    pub last_progress: Instant,
}

impl Recorder {
    pub fn new() -> Self {
        let state =
            State { trace: Trace::default(), activity: None, longest_silence: Duration::ZERO, has_had_a_fault: false };
        Self { state: Mutex::new(state), changed: Notify::new() }
    }

    /// Gives its place, for [`Self::note_status`]. `None` if the trace is full.
    pub fn note_request(&self, request: TracedRequest) -> Option<usize> {
        self.add(Mark::Request(request))
    }

    pub fn note_status(&self, index: usize, status: u16) {
        let state = &mut *self.state.lock();
        let mark = &mut state.trace.marks[index];
        if let Mark::Request(TracedRequest { reply: reply @ Reply::NotYet, .. }) = mark {
            *reply = Reply::Status(status);
        }
        if mark.is_progress() {
            state.note_progress();
        }
    }

    pub fn note_event(&self, kind: &str, fault: Option<StreamFault>) {
        self.add(Mark::Event(TracedEvent { kind: clip(kind, 200).into(), fault }));
    }

    pub fn note_stream_ended(&self, fault: Option<StreamFault>) {
        if fault == Some(StreamFault::Stall) {
            self.add(Mark::LeftStalledStream);
        }
        self.changed.notify_waiters();
    }

    fn add(&self, mark: Mark) -> Option<usize> {
        let state = &mut *self.state.lock();
        let is_first_request = state.activity.is_none() && mark.request().is_some();
        if is_first_request {
            let now = Instant::now();
            state.activity = Some(Activity { first_request: now, last_progress: now });
        }
        if mark.is_progress() {
            state.note_progress();
        }
        state.has_had_a_fault |= mark.is_faulted();
        if is_first_request || mark.is_faulted() {
            self.changed.notify_waiters();
        }
        let index = state.trace.marks.len();
        if index == TRACE_MARKS {
            return None;
        }
        state.trace.marks.push(mark);
        Some(index)
    }

    pub fn activity(&self) -> Option<Activity> {
        self.state.lock().activity
    }

    pub fn has_had_a_fault(&self) -> bool {
        self.state.lock().has_had_a_fault
    }

    /// The time that the new process takes to start is no silence.
    pub fn note_restart(&self) {
        self.state.lock().activity = None;
    }

    pub fn trace(&self) -> Trace {
        self.state.lock().trace.clone()
    }

    /// With the one that lasts now.
    pub fn longest_silence(&self) -> Duration {
        let state = self.state.lock();
        state.longest_silence.max(state.activity.map_or(Duration::ZERO, |activity| activity.last_progress.elapsed()))
    }

    pub async fn wait_until(&self, holds: impl Fn() -> bool) {
        loop {
            let changed = self.changed.notified();
            if holds() {
                return;
            }
            changed.await;
        }
    }
}

impl State {
    fn note_progress(&mut self) {
        if let Some(activity) = &mut self.activity {
            self.longest_silence = self.longest_silence.max(activity.last_progress.elapsed());
            activity.last_progress = Instant::now();
        }
    }
}
