//! The work queue of a self-hosted environment.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::store::{Shown, Store};
use super::{Resources, Workspace};
use crate::api::work::{QueueStats, Work, WorkState};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::json::RawJson;
use crate::wire::time::Timestamp;

const POLLER_MEMORY_MS: u64 = 30_000;

pub struct Queue {
    pub items: Store<Work>,
    /// When each worker last polled, by a digest of its id.
    pollers: HashMap<Id, Timestamp>,
}

impl Queue {
    /// Hands out the oldest item that no worker holds.
    fn offer(&mut self, reclaim_ms: u64, now: Timestamp) -> Option<RawJson> {
        let is_free = |work: &&mut Work| {
            work.state == WorkState::Queued && work.offered_at.is_none_or(|time| time.plus_ms(reclaim_ms) <= now)
        };
        let work = self.items.items_mut().find(is_free)?;
        work.offered_at = Some(now);
        Some(work.json())
    }

    pub fn note_poller(&mut self, worker: &[u8], now: Timestamp) {
        self.pollers.insert(Id::derived(const { crate::wire::id::Prefix::new("worker") }, worker), now);
    }

    pub fn stats(&self) -> QueueStats {
        let queued = || self.items.items().filter(|work| work.state == WorkState::Queued);
        let pending = queued().filter(|work| work.offered_at.is_some()).count();
        QueueStats {
            depth: queued().count() - pending,
            oldest_queued_at: queued().next().map(|work| work.created_at),
            pending,
            kind: "work_queue_stats",
            workers_polling: self.pollers.len(),
        }
    }
}

impl Resources {
    /// The queue as it is now, with leases that have run out taken back.
    pub fn queue(&mut self, environment: &str) -> ApiResult<&mut Queue> {
        let environment = self.environments.get(environment)?;
        ensure(environment.body.is_self_hosted(), || {
            ApiError::invalid("Only a self_hosted environment has a work queue")
        })?;
        let now = self.shared.now();
        let queue = self.queue_of(environment.id);
        queue.items.items_mut().for_each(|work| work.expire_lease(now));
        queue.pollers.retain(|_, polled| now < polled.plus_ms(POLLER_MEMORY_MS));
        Ok(queue)
    }

    fn queue_of(&mut self, environment: Id) -> &mut Queue {
        self.queues
            .entry(environment)
            .or_insert_with(|| Queue { items: Store::new(&self.shared.meter), pollers: HashMap::new() })
    }
}

impl Workspace {
    /// Queues the session, unless it is queued or a worker has it.
    pub(super) fn enqueue(&self, environment: Id, session: Id) {
        let mut resources = self.resources.lock();
        let items = &mut resources.queue_of(environment).items;
        let wake = |work: &mut Work| {
            if work.state == WorkState::Stopped {
                work.requeue();
            }
            Ok(())
        };
        if items.edit(session.as_str(), wake).is_err() {
            items.insert(Work::queued(session, environment, self.shared.now()));
        }
        self.work_arrived.notify_waiters();
    }

    /// A worker that holds the session still gets to stop it. Nobody else will be offered it.
    pub(super) fn withdraw(&self, environment: Id, session: Id, is_deleted: bool) {
        let mut resources = self.resources.lock();
        let Some(Queue { items, .. }) = resources.queues.get_mut(&environment) else { return };
        let stop = |work: &mut Work| {
            work.stop(false, self.shared.now());
            Ok(work.state == WorkState::Stopped)
        };
        if items.edit(session.as_str(), stop).is_ok_and(|(_, is_stopped)| is_stopped && is_deleted) {
            items.remove(session.as_str()).ok();
        }
    }

    pub async fn poll(self: Arc<Self>, environment: String, block_ms: u64, reclaim_ms: u64) -> Option<RawJson> {
        let deadline = tokio::time::Instant::now() + Duration::from_millis(block_ms);
        loop {
            let arrival = self.work_arrived.notified();
            let offer = self.resources.lock().queue(&environment).ok()?.offer(reclaim_ms, self.shared.now());
            if offer.is_some() || tokio::time::timeout_at(deadline, arrival).await.is_err() {
                return offer;
            }
        }
    }
}
