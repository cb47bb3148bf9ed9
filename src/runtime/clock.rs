//! A workspace's time, and every timer that runs on it. It is real time, plus what tests have advanced it by.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio::time::Instant;

use super::strand::{Strand, Task};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::limits::{CLOCK_WAIT_SECONDS, CLOCK_YEARS_AHEAD};
use crate::wire::time::Timestamp;

/// Of 365.25 days.
const YEAR_MS: u64 = 31_557_600_000;
const MAX_ADVANCED_MS: u64 = CLOCK_YEARS_AHEAD * YEAR_MS;

pub struct Clock {
    /// The workspace's. Timers fire there.
    pub strand: Strand,
    time: Mutex<Time>,
    timers: Mutex<Timers>,
    /// Held while timers fire or the time jumps, so that each timer fires in order and at its own time.
    turn_to_fire: Mutex<()>,
    /// How many [`Busy`] guards exist.
    busy: watch::Sender<usize>,
}

struct Time {
    /// Ahead of real time.
    offset: Duration,
    /// The sum of all advances, with those that are still under way.
    advanced_ms: u64,
    last_read: Timestamp,
}

#[derive(Default)]
struct Timers {
    waiting: BTreeMap<TimerId, Box<dyn FnOnce() + Send>>,
    last_sequence: u64,
    alarm: Option<Alarm>,
    is_stopped: bool,
}

/// Timers that are due together fire in the order in which they were set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimerId {
    due: Timestamp,
    sequence: u64,
}

/// The task that fires the first timer when real time reaches it.
struct Alarm {
    due: Timestamp,
    _task: Task<()>,
}

impl Clock {
    pub fn new(strand: Strand) -> Arc<Self> {
        Arc::new(Self {
            strand,
            time: Mutex::new(Time { offset: Duration::ZERO, advanced_ms: 0, last_read: Timestamp(0) }),
            timers: Mutex::default(),
            turn_to_fire: Mutex::default(),
            busy: watch::Sender::new(0),
        })
    }

    /// Later at each reading, even if the machine's clock is set back.
    pub fn now(&self) -> Timestamp {
        let real = Timestamp(chrono::Utc::now().timestamp_micros());
        let mut time = self.time.lock();
        time.last_read = real.plus(time.offset).max(Timestamp(time.last_read.0 + 1));
        time.last_read
    }

    /// Runs `action` once the time is `due`. It should hold its subject weakly.
    pub fn schedule(self: &Arc<Self>, due: Timestamp, action: impl FnOnce() + Send + 'static) -> TimerId {
        let mut timers = self.timers.lock();
        timers.last_sequence += 1;
        let id = TimerId { due, sequence: timers.last_sequence };
        timers.waiting.insert(id, Box::new(action));
        if timers.alarm.as_ref().is_none_or(|alarm| due < alarm.due) {
            timers.alarm = Some(self.alarm_at(due));
        }
        id
    }

    /// Does nothing if the timer has fired.
    pub fn cancel(&self, timer: TimerId) {
        self.timers.lock().waiting.remove(&timer);
    }

    /// For a workspace that has ended. No timer that is set fires, and every sleep ends now, and frees what it holds.
    pub fn stop(&self) {
        let timers = &mut *self.timers.lock();
        timers.is_stopped = true;
        timers.waiting.clear();
    }

    pub fn is_stopped(&self) -> bool {
        self.timers.lock().is_stopped
    }

    /// The timer is set at once, and not at the first poll.
    pub fn sleep(self: &Arc<Self>, delay_ms: u64) -> Sleep {
        self.sleep_until(self.now().plus_ms(delay_ms))
    }

    pub fn sleep_until(self: &Arc<Self>, due: Timestamp) -> Sleep {
        let (wake, woken) = oneshot::channel();
        let clock = Arc::downgrade(self);
        let timer = self.schedule(due, move || {
            if let Some(clock) = clock.upgrade() {
                wake.send(clock.busy()).ok();
            }
        });
        Sleep { clock: self.clone(), timer, woken }
    }

    /// Marks work that happens outside any timer, such as a call out, and that may set the next one.
    pub fn busy(self: &Arc<Self>) -> Busy {
        self.busy.send_modify(|count| *count += 1);
        Busy(self.clone())
    }

    /// Refuses an advance that would go too far. The future then does it, also if the caller stops waiting.
    pub fn advance(self: &Arc<Self>, advance_ms: u64) -> ApiResult<impl Future<Output = ()> + use<>> {
        let mut time = self.time.lock();
        if advance_ms > MAX_ADVANCED_MS - time.advanced_ms {
            let problem =
                format!("a clock may be at most {CLOCK_YEARS_AHEAD} years ahead; POST /_mock/reset sets it back");
            return Err(ApiError::mock(400, problem));
        }
        time.advanced_ms += advance_ms;
        let (clock, (done, is_done)) = (self.clone(), oneshot::channel());
        let advancing = async move {
            clock.jump_from_timer_to_timer(Duration::from_millis(advance_ms)).await;
            done.send(()).ok();
        };
        self.strand.spawn(advancing).detach();
        Ok(async {
            is_done.await.ok();
        })
    }

    async fn jump_from_timer_to_timer(self: Arc<Self>, mut remaining: Duration) {
        let deadline = Instant::now() + Duration::from_secs(CLOCK_WAIT_SECONDS);
        loop {
            self.wait_until_not_busy(deadline).await;
            let _turn = self.turn_to_fire.lock();
            let until_next = self.next_due().map(|due| due.since(self.now()));
            let Some(jump) = until_next.filter(|jump| *jump <= remaining) else {
                self.jump_and_fire(remaining);
                break;
            };
            self.jump_and_fire(jump);
            remaining -= jump;
        }
        self.wait_until_not_busy(deadline).await;
    }

    async fn wait_until_not_busy(&self, deadline: Instant) {
        // A long run of timers must not keep the strand from other requests.
        tokio::task::yield_now().await;
        tokio::time::timeout_at(deadline, self.busy.subscribe().wait_for(|count| *count == 0)).await.ok();
    }

    /// The caller holds `turn_to_fire`.
    fn jump_and_fire(self: &Arc<Self>, jump: Duration) {
        self.time.lock().offset += jump;
        let now = self.now();
        while let Some(action) = self.take_due(now) {
            action();
        }
        let mut timers = self.timers.lock();
        timers.alarm = timers.waiting.keys().next().map(|first| self.alarm_at(first.due));
    }

    fn next_due(&self) -> Option<Timestamp> {
        self.timers.lock().waiting.keys().next().map(|first| first.due)
    }

    fn take_due(&self, now: Timestamp) -> Option<Box<dyn FnOnce() + Send>> {
        let mut timers = self.timers.lock();
        let first = timers.waiting.first_entry()?;
        if first.key().due > now {
            return None;
        }
        Some(first.remove())
    }

    fn alarm_at(self: &Arc<Self>, due: Timestamp) -> Alarm {
        let delay = due.since(self.now());
        let clock = Arc::downgrade(self);
        let ring_at = Instant::now() + delay;
        let task = self.strand.spawn(async move {
            tokio::time::sleep_until(ring_at).await;
            let Some(clock) = clock.upgrade() else { return };
            let _turn = clock.turn_to_fire.lock();
            clock.jump_and_fire(Duration::ZERO);
        });
        Alarm { due, _task: task }
    }
}

/// While one of these exists, an advance waits, so that the work happens at its own time.
#[must_use]
pub struct Busy(Arc<Clock>);

impl Busy {
    /// Lets the clock move until the delay is over, and no further.
    pub async fn sleep(self, delay_ms: u64) -> Self {
        let sleep = self.0.sleep(delay_ms);
        drop(self);
        sleep.await
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.busy.send_modify(|count| *count -= 1);
    }
}

/// Ends when its timer fires. Drop the guard that it gives once the work that was waiting is done.
pub struct Sleep {
    clock: Arc<Clock>,
    timer: TimerId,
    woken: oneshot::Receiver<Busy>,
}

impl Future for Sleep {
    type Output = Busy;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Busy> {
        // The sender is dropped unused when the clock stops.
        let busy = ready!(Pin::new(&mut self.woken).poll(cx));
        Poll::Ready(busy.unwrap_or_else(|_| self.clock.busy()))
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.clock.cancel(self.timer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE_MS: u64 = 60_000;

    /// Each timer's name, with the whole minutes after the start at which it fired.
    #[derive(Clone)]
    struct Recorder {
        clock: Arc<Clock>,
        start: Timestamp,
        fired: Arc<Mutex<Vec<(&'static str, u64)>>>,
    }

    impl Recorder {
        fn new() -> Self {
            let clock = Clock::new(Strand::default());
            Self { start: clock.now(), clock, fired: Arc::default() }
        }

        fn minutes(&self) -> u64 {
            self.clock.now().since(self.start).as_secs() / 60
        }

        fn note(&self, name: &'static str) {
            self.fired.lock().push((name, self.minutes()));
        }

        fn schedule(&self, name: &'static str, minute: u64) -> TimerId {
            let recorder = self.clone();
            self.clock.schedule(self.start.plus_ms(minute * MINUTE_MS), move || recorder.note(name))
        }
    }

    #[tokio::test]
    async fn an_advance_fires_what_is_due_in_order_and_each_at_its_own_time() {
        let recorder = Recorder::new();
        for (name, minute) in [("third", 7), ("first", 2), ("second", 2), ("later", 11)] {
            recorder.schedule(name, minute);
        }
        recorder.clock.cancel(recorder.schedule("cancelled", 3));
        recorder.clock.advance(10 * MINUTE_MS).unwrap().await;
        assert_eq!(*recorder.fired.lock(), [("first", 2), ("second", 2), ("third", 7)]);
        assert_eq!(recorder.minutes(), 10);
    }

    #[tokio::test]
    async fn an_advance_waits_for_busy_work_and_fires_the_timers_that_it_sets() {
        let recorder = Recorder::new();
        let (worker, mut busy) = (recorder.clone(), recorder.clock.busy());
        tokio::spawn(async move {
            for name in ["first", "second", "third", "too late"] {
                for _ in 0..10 {
                    tokio::task::yield_now().await;
                }
                worker.note(name);
                busy = busy.sleep(4 * MINUTE_MS).await;
            }
        });
        recorder.clock.advance(10 * MINUTE_MS).unwrap().await;
        assert_eq!(*recorder.fired.lock(), [("first", 0), ("second", 4), ("third", 8)]);
    }

    #[tokio::test]
    async fn real_time_fires_a_timer_that_an_advance_has_brought_close() {
        let clock = Clock::new(Strand::default());
        let sleep = clock.sleep(MINUTE_MS);
        clock.advance(MINUTE_MS - 50).unwrap().await;
        assert!(tokio::time::timeout(Duration::from_secs(20), sleep).await.is_ok());
    }

    #[tokio::test]
    async fn advances_add_up_also_at_once_or_with_nobody_waiting() {
        let recorder = Recorder::new();
        drop(recorder.clock.advance(MINUTE_MS).unwrap());
        let advance = |minutes| recorder.clock.advance(minutes * MINUTE_MS).unwrap();
        tokio::join!(advance(2), advance(4));
        assert_eq!(recorder.minutes(), 7);
    }

    #[tokio::test]
    async fn a_dropped_sleep_leaves_no_timer() {
        let clock = Clock::new(Strand::default());
        drop(clock.sleep(MINUTE_MS));
        assert_eq!(clock.next_due(), None);
    }
}
