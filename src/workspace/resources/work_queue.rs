//! The work queue of a self-hosted environment.

use std::collections::{BTreeSet, HashMap};

use super::collection::{Collection, Shown, plain_items};
use crate::api::work::{QueueStats, StopMode, Work, WorkState};
use crate::wire::error::ApiResult;
use crate::wire::id::{Id, Prefix};
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, Page, Paging};
use crate::wire::time::Timestamp;
use crate::workspace::clock::Clock;

/// How long a worker counts as polling after its last poll.
const POLLING_WINDOW_MS: u64 = 30_000;
const WORKER_PREFIX: Prefix = Prefix::new("worker");

pub struct WorkQueue {
    environment: Id,
    work: Collection<Work>,
    /// For each item that a worker holds, when its lease ends.
    leases: BTreeSet<(Timestamp, Id)>,
    /// When each worker last polled, by a digest of its id.
    pollers: HashMap<Id, Timestamp>,
    clock: Clock,
}

impl WorkQueue {
    pub(super) fn new(environment: Id, clock: &Clock) -> Self {
        Self {
            environment,
            work: Collection::default(),
            leases: BTreeSet::new(),
            pollers: HashMap::new(),
            clock: clock.clone(),
        }
    }

    /// Takes back the items whose workers have gone silent, each as of the end of its lease.
    pub(super) fn expire_leases(&mut self) {
        let now = self.clock.now();
        while let Some((end, id)) = self.leases.first().copied().filter(|(end, _)| *end <= now) {
            self.edit_if_present(id, |item, _| item.expire_lease(end));
            self.leases.remove(&(end, id));
        }
    }

    /// Queues the session, unless it is queued or a worker has it.
    pub fn enqueue(&mut self, session: Id) {
        if self.work.get(session.as_str()).is_err() {
            self.work.push(Work::queued(session, self.environment, self.clock.now()));
        }
        self.edit_if_present(session, |item, _| item.requeue_if_stopped());
    }

    /// Nobody else will be offered the session. A worker that holds it still gets to stop it.
    pub fn withdraw(&mut self, session: Id) {
        self.edit_if_present(session, |item, now| item.stop(StopMode::Graceful, now));
    }

    pub fn remove_if_stopped(&mut self, session: Id) {
        let work = &mut self.work;
        if work.get(session.as_str()).is_ok_and(|item| item.state == WorkState::Stopped) {
            work.remove(session.as_str()).ok();
        }
    }

    /// Changes an item, unless `change` fails, and notes the lease that it then has.
    pub fn edit<T>(&mut self, id: &str, change: impl FnOnce(&mut Work, Timestamp) -> ApiResult<T>) -> ApiResult<T> {
        let mut item = self.work.get(id)?.clone();
        let old_end = item.lease_end();
        let result = change(&mut item, self.clock.now())?;
        if let Some(end) = old_end {
            self.leases.remove(&(end, item.id));
        }
        if let Some(end) = item.lease_end() {
            self.leases.insert((end, item.id));
        }
        *self.work.get_mut(id)? = item;
        Ok(result)
    }

    fn edit_if_present(&mut self, id: Id, change: impl FnOnce(&mut Work, Timestamp)) {
        let infallible = |item: &mut Work, now| {
            change(item, now);
            Ok(())
        };
        self.edit(id.as_str(), infallible).ok();
    }

    /// Hands out the oldest item that no worker holds.
    pub fn offer(&mut self, reclaim_ms: u64) -> Option<Work> {
        let now = self.clock.now();
        let item = self.work.items_mut().find(|item| item.can_be_offered(reclaim_ms, now))?;
        item.offered_at = Some(now);
        Some(item.clone())
    }

    pub fn note_poller(&mut self, worker: &str) {
        let now = self.clock.now();
        self.pollers.retain(|_, polled| is_recent(*polled, now));
        self.pollers.insert(Id::derived(WORKER_PREFIX, worker.as_bytes()), now);
    }

    /// Whether every item is stopped.
    pub fn is_drained(&self) -> bool {
        self.work.items().all(|item| item.state == WorkState::Stopped)
    }

    pub fn get(&self, id: &str) -> ApiResult<Work> {
        self.work.get(id).cloned()
    }

    pub fn list(&self, paging: &Paging) -> Page<Work> {
        self.work.cut(paging, ALL_KEYS, |_| true).into_page(Work::json)
    }

    pub fn stats(&self) -> QueueStats {
        let now = self.clock.now();
        let workers_polling = self.pollers.values().filter(|polled| is_recent(**polled, now)).count();
        let queued = || self.work.items().filter(|item| item.state == WorkState::Queued);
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
