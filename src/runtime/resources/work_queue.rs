//! The work queue of a self-hosted environment.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::collection::{Collection, Shown, plain_items};
use crate::api::work::{QueueStats, StopMode, Work, WorkState};
use crate::runtime::clock::{Clock, TimerId};
use crate::wire::error::ApiResult;
use crate::wire::id::{Id, Prefix};
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, Page, Paging};
use crate::wire::time::Timestamp;

/// How long a worker counts as polling after its last poll.
const POLLING_WINDOW_MS: u64 = 30_000;
const WORKER_PREFIX: Prefix = Prefix::new("worker");

pub struct WorkQueue {
    environment: Id,
    items: Mutex<Items>,
    /// When each worker last polled, by a digest of its id.
    pollers: Mutex<HashMap<Id, Timestamp>>,
    /// Wakes the polls that wait.
    work_arrived: Notify,
    clock: Arc<Clock>,
}

struct Items {
    work: Collection<Work>,
    /// For each item that a worker holds, the timer that takes it back.
    leases: HashMap<Id, TimerId>,
}

impl WorkQueue {
    pub(super) fn new(environment: Id, clock: &Arc<Clock>) -> Arc<Self> {
        Arc::new(Self {
            environment,
            items: Mutex::new(Items { work: Collection::default(), leases: HashMap::new() }),
            pollers: Mutex::default(),
            work_arrived: Notify::new(),
            clock: clock.clone(),
        })
    }

    /// Queues the session, unless it is queued or a worker has it.
    pub fn enqueue(self: &Arc<Self>, session: Id) {
        let mut items = self.items.lock();
        if items.work.get(session.as_str()).is_err() {
            items.work.push(Work::queued(session, self.environment, self.clock.now()));
        }
        drop(items);
        self.edit_if_present(session, |item, _| item.requeue_if_stopped());
        self.work_arrived.notify_waiters();
    }

    /// Nobody else will be offered the session. A worker that holds it still gets to stop it.
    pub fn withdraw(self: &Arc<Self>, session: Id) {
        self.edit_if_present(session, |item, now| item.stop(StopMode::Graceful, now));
    }

    pub fn remove_if_stopped(&self, session: Id) {
        let work = &mut self.items.lock().work;
        if work.get(session.as_str()).is_ok_and(|item| item.state == WorkState::Stopped) {
            work.remove(session.as_str()).ok();
        }
    }

    /// Changes an item, unless `change` fails, and sets the timer for the lease that it then has.
    pub fn edit<T>(
        self: &Arc<Self>,
        id: &str,
        change: impl FnOnce(&mut Work, Timestamp) -> ApiResult<T>,
    ) -> ApiResult<T> {
        let items = &mut *self.items.lock();
        let mut item = items.work.get(id)?.clone();
        let result = change(&mut item, self.clock.now())?;
        if let Some(timer) = items.leases.remove(&item.id) {
            self.clock.cancel(timer);
        }
        if let Some(end) = item.lease_end() {
            items.leases.insert(item.id, self.expire_lease_at(end, item.id));
        }
        *items.work.get_mut(id)? = item;
        Ok(result)
    }

    fn edit_if_present(self: &Arc<Self>, id: Id, change: impl FnOnce(&mut Work, Timestamp)) {
        let infallible = |item: &mut Work, now| {
            change(item, now);
            Ok(())
        };
        self.edit(id.as_str(), infallible).ok();
    }

    fn expire_lease_at(self: &Arc<Self>, end: Timestamp, id: Id) -> TimerId {
        let queue = Arc::downgrade(self);
        self.clock.schedule(end, move || {
            let Some(queue) = queue.upgrade() else { return };
            queue.edit_if_present(id, Work::expire_lease);
            queue.work_arrived.notify_waiters();
        })
    }

    /// Waits up to `block_ms` for an item.
    pub async fn poll(self: Arc<Self>, block_ms: u64, reclaim_ms: u64) -> Option<Work> {
        if block_ms == 0 {
            return self.offer(reclaim_ms);
        }
        let mut deadline = self.clock.sleep(block_ms);
        loop {
            let arrival = self.work_arrived.notified();
            if let Some(item) = self.offer(reclaim_ms) {
                return Some(item);
            }
            tokio::select! {
                biased;
                () = arrival => {}
                _ = &mut deadline => return None,
            }
        }
    }

    /// Hands out the oldest item that no worker holds.
    fn offer(&self, reclaim_ms: u64) -> Option<Work> {
        let now = self.clock.now();
        let mut items = self.items.lock();
        let item = items.work.items_mut().find(|item| item.can_be_offered(reclaim_ms, now))?;
        item.offered_at = Some(now);
        Some(item.clone())
    }

    pub fn note_poller(&self, worker: &str) {
        let now = self.clock.now();
        let mut pollers = self.pollers.lock();
        pollers.retain(|_, polled| is_recent(*polled, now));
        pollers.insert(Id::derived(WORKER_PREFIX, worker.as_bytes()), now);
    }

    /// Whether every item is stopped.
    pub fn is_drained(&self) -> bool {
        self.items.lock().work.items().all(|item| item.state == WorkState::Stopped)
    }

    pub fn get(&self, id: &str) -> ApiResult<Work> {
        self.items.lock().work.get(id).cloned()
    }

    pub fn list(&self, paging: &Paging) -> Page<Work> {
        self.items.lock().work.cut(paging, ALL_KEYS, |_| true).into_page(Work::json)
    }

    pub fn stats(&self) -> QueueStats {
        let now = self.clock.now();
        let workers_polling = self.pollers.lock().values().filter(|polled| is_recent(**polled, now)).count();
        let items = self.items.lock();
        let queued = || items.work.items().filter(|item| item.state == WorkState::Queued);
        let pending = queued().filter(|item| item.offered_at.is_some()).count();
        QueueStats {
            depth: queued().count() - pending,
            oldest_queued_at: queued().next().map(|item| item.created_at),
            pending,
            kind: "work_queue_stats",
            workers_polling,
        }
    }
}

fn is_recent(polled: Timestamp, now: Timestamp) -> bool {
    now < polled.plus_ms(POLLING_WINDOW_MS)
}

plain_items!(Work);

impl Shown for Work {
    type View = Self;

    fn json(&self) -> Json<Self> {
        Json::of(self)
    }
}
