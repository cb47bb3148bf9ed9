//! How the rest of the server reaches a workspace.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use parking_lot::Mutex;

use super::executor::{SerialExecutor, State};
use super::key::{KeyHash, workspace_id};
use super::state::Workspace;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::limits::{CLOCK_WAIT_SECONDS, CLOCK_YEARS_AHEAD};
use crate::workspace::deployments;

/// Of 365.25 days.
const YEAR_MS: u64 = 31_557_600_000;
const MAX_ADVANCED_MS: u64 = CLOCK_YEARS_AHEAD * YEAR_MS;

pub struct WorkspaceHandle {
    pub id: Id,
    pub executor: SerialExecutor<Workspace>,
    pub usage: Usage,
    /// Held from the first byte of a large body until it has been handled, so that the others wait in their sockets.
    pub turn_for_a_large_body: Arc<tokio::sync::Mutex<()>>,
    pub(super) key: KeyHash,
    /// Rises with each key that the server meets.
    pub(super) sequence: u64,
}

impl WorkspaceHandle {
    pub(super) fn new(key: KeyHash, sequence: u64, executor: SerialExecutor<Workspace>) -> Arc<Self> {
        let turn_for_a_large_body = Arc::default();
        Arc::new(Self { id: workspace_id(&key), executor, usage: Usage::new(), turn_for_a_large_body, key, sequence })
    }
}

impl State for Workspace {
    fn finish_job(&mut self) {
        let warnings = std::mem::take(&mut self.resources.warnings);
        self.add_service_warnings(warnings);
        let has_endpoints = !self.webhooks.endpoints.is_empty() || self.shared.outbound.webhook.is_some();
        for webhook in std::mem::take(&mut self.resources.unsent_webhooks).into_iter().filter(|_| has_endpoints) {
            self.send_webhook(webhook.data());
        }
    }

    fn run_timers(&mut self) -> Option<Duration> {
        let now = self.clock.now();
        while let Some(action) = self.timers.take_due(now) {
            action(self);
            self.finish_job();
        }
        self.timers.next_due().map(|due| due.since(now))
    }
}

impl Workspace {
    /// Refuses an advance that would go too far. The future then does it, also if the caller stops waiting.
    pub fn advance_clock(
        &mut self,
        executor: &SerialExecutor<Self>,
        advance_ms: u64,
    ) -> ApiResult<impl Future<Output = ()> + use<>> {
        deployments::check_advance(self, advance_ms)?;
        ensure(advance_ms <= MAX_ADVANCED_MS - self.advanced_ms, || {
            let problem =
                format!("a clock may be at most {CLOCK_YEARS_AHEAD} years ahead; POST /_mock/reset sets it back");
            ApiError::mock(400, problem)
        })?;
        self.advanced_ms += advance_ms;
        deployments::start_dormant_schedules(self);
        Ok(tokio::spawn(jump_from_timer_to_timer(executor.clone(), Duration::from_millis(advance_ms))).map(drop))
    }

    /// Gives the time that is left of `most`, or `None` if it has gone all the way.
    fn jump_to_next_timer(&mut self, most: Duration) -> Option<Duration> {
        let until_next = self.timers.next_due().map(|due| due.since(self.clock.now())).filter(|jump| *jump <= most);
        self.clock.jump(until_next.unwrap_or(most));
        self.run_timers();
        until_next.map(|jump| most - jump)
    }
}

/// Each jump is a job of its own, so that a long run of timers lets other requests in.
async fn jump_from_timer_to_timer(executor: SerialExecutor<Workspace>, advance: Duration) {
    let deadline = tokio::time::Instant::now() + Duration::from_secs(CLOCK_WAIT_SECONDS);
    let mut remaining = Some(advance);
    loop {
        // The answer to a call can set the next timer, and belongs at the call's own time.
        let answered = executor.wait_for(|workspace| (workspace.calls_under_way == 0).then_some(()));
        tokio::time::timeout_at(deadline, answered).await.ok();
        let Some(most) = remaining else { return };
        remaining = executor.run(move |workspace| workspace.jump_to_next_timer(most)).await;
    }
}

/// Whether a workspace is in use, and since when it has not been. In real time: a test that advances its clock is not idle.
pub struct Usage {
    /// Each visit holds a clone.
    last_left: Arc<Mutex<Instant>>,
}

/// A request or a stream that is under way.
pub struct Visit(Arc<Mutex<Instant>>);

impl Usage {
    fn new() -> Self {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::{ServerConfig, WorkspaceRegistry};

    const MINUTE_MS: u64 = 60_000;

    /// Each timer's name, with the whole minutes after the start at which it fired.
    type Fired = Arc<Mutex<Vec<(&'static str, u64)>>>;

    fn start() -> (SerialExecutor<Workspace>, Fired) {
        (
            WorkspaceRegistry::new(ServerConfig::default()).caller(b"key").unwrap().workspace.executor.clone(),
            Fired::default(),
        )
    }

    fn minutes(workspace: &mut Workspace) -> u64 {
        workspace.clock.now().since(workspace.created_at).as_secs() / 60
    }

    async fn advance(executor: &SerialExecutor<Workspace>, advance_ms: u64) -> impl Future<Output = ()> + use<> {
        let own = executor.clone();
        executor.run(move |workspace| workspace.advance_clock(&own, advance_ms).unwrap()).await
    }

    #[tokio::test]
    async fn an_advance_fires_what_is_due_in_order_and_each_at_its_own_time() {
        let (executor, fired) = start();
        for (name, minute) in [("third", 7), ("first", 2), ("second", 2), ("later", 11), ("cancelled", 3)] {
            let fired = fired.clone();
            executor.post(move |workspace| {
                let due = workspace.created_at.plus_ms(minute * MINUTE_MS);
                let timer = workspace.timers.set(due, move |workspace| fired.lock().push((name, minutes(workspace))));
                if name == "cancelled" {
                    workspace.timers.cancel(timer);
                }
            });
        }
        advance(&executor, 10 * MINUTE_MS).await.await;
        assert_eq!(*fired.lock(), [("first", 2), ("second", 2), ("third", 7)]);
        assert_eq!(executor.run(minutes).await, 10);
    }

    #[tokio::test]
    async fn an_advance_waits_for_calls_and_fires_the_timers_that_their_answers_set() {
        fn call_every_four_minutes(workspace: &mut Workspace, fired: Fired) {
            let call = async {
                for _ in 0..100 {
                    tokio::task::yield_now().await;
                }
            };
            workspace.call_out(call, |workspace, ()| {
                fired.lock().push(("answer", minutes(workspace)));
                let due = workspace.clock.now().plus_ms(4 * MINUTE_MS);
                workspace.timers.set(due, |workspace| call_every_four_minutes(workspace, fired));
            });
        }
        let (executor, fired) = start();
        let shared = fired.clone();
        executor.post(|workspace| call_every_four_minutes(workspace, shared));
        advance(&executor, 10 * MINUTE_MS).await.await;
        assert_eq!(*fired.lock(), [("answer", 0), ("answer", 4), ("answer", 8)]);
    }

    #[tokio::test]
    async fn real_time_fires_a_timer_that_an_advance_has_brought_close() {
        let ((executor, _), (ring, rung)) = (start(), tokio::sync::oneshot::channel());
        executor.post(|workspace| {
            workspace.timers.set(workspace.clock.now().plus_ms(MINUTE_MS), |_| ring.send(()).unwrap());
        });
        advance(&executor, MINUTE_MS - 50).await.await;
        assert_eq!(tokio::time::timeout(Duration::from_secs(20), rung).await, Ok(Ok(())));
    }

    #[tokio::test]
    async fn advances_add_up_also_at_once_or_with_nobody_waiting() {
        let (executor, _) = start();
        drop(advance(&executor, MINUTE_MS).await);
        tokio::join!(advance(&executor, 2 * MINUTE_MS).await, advance(&executor, 4 * MINUTE_MS).await);
        let all_done = executor.wait_for(|workspace| Some(minutes(workspace)).filter(|minutes| *minutes >= 7));
        assert_eq!(tokio::time::timeout(Duration::from_secs(20), all_done).await, Ok(7));
    }
}
