//! Runs jobs on one value, one at a time and in order, on a thread that serves no connection.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::Duration;

use futures_util::{FutureExt, Stream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_blocking;

/// The results of up to this many waiting jobs go out together, so that their readers are woken once.
const BATCH_JOBS: usize = 8;
/// A thread waits this long for another job before it is given back. Under load that is far cheaper than a new start.
const LINGER: Duration = Duration::from_micros(300);
const PANICKED: &str = "the job has panicked";

/// What an executor owns.
pub trait State: Send + 'static {
    /// Carries out what the last job has left to do.
    fn finish_job(&mut self);
    /// Runs the timers that are due, and gives the time until the next one.
    fn run_timers(&mut self) -> Option<Duration>;
}

/// It has a thread only while it has work. The value is dropped after the last clone.
pub struct SerialExecutor<T>(mpsc::UnboundedSender<Job<T>>);

/// It does not keep the value alive, so the value itself can hold one.
pub struct WeakExecutor<T>(mpsc::WeakUnboundedSender<Job<T>>);

enum Job<T> {
    Once(Box<dyn FnOnce(&mut T) -> SendResult + Send>),
    /// It runs again after each batch, until it says that it is done.
    UntilDone(Watcher<T>),
}

type Watcher<T> = Box<dyn FnMut(&mut T) -> bool + Send>;
type SendResult = Box<dyn FnOnce() + Send>;

impl<T: State> SerialExecutor<T> {
    /// `make` runs on the executor too.
    pub fn start(make: impl FnOnce(WeakExecutor<T>) -> T + Send + 'static) -> Self {
        let (sender, jobs) = mpsc::unbounded_channel();
        let weak = WeakExecutor(sender.downgrade());
        tokio::spawn(async move {
            let Ok(runner) =
                spawn_blocking(|| Box::new(JobRunner { state: make(weak), jobs, watchers: Vec::new() })).await
            else {
                return;
            };
            serve(runner).await;
        });
        Self(sender)
    }
}

impl<T> SerialExecutor<T> {
    /// The job is queued at once, and runs also if nobody waits for its result.
    pub fn run<R, F>(&self, job: F) -> impl Future<Output = R> + use<T, R, F>
    where
        R: Send + 'static,
        F: FnOnce(&mut T) -> R + Send + 'static,
    {
        let (sender, result) = oneshot::channel();
        let job = move |state: &mut T| -> SendResult {
            let result = job(state);
            Box::new(move || drop(sender.send(result)))
        };
        self.0.send(Job::Once(Box::new(job))).ok();
        async { result.await.expect(PANICKED) }
    }

    /// Queues a job that has no result.
    pub fn post(&self, job: impl FnOnce(&mut T) + Send + 'static) {
        drop(self.run(job));
    }

    /// The same items, each made by a job when its reader asks for it.
    pub fn stream<I>(self, items: I) -> impl Stream<Item = I::Item> + use<T, I>
    where
        I: Iterator<Item: Send> + Send + 'static,
    {
        futures_util::stream::unfold(items, move |mut items| self.run(|_| items.next().map(|item| (item, items))))
    }

    /// Tries `find` now and after every change, until it gives something or the future is dropped.
    pub async fn wait_for<R: Send + 'static>(&self, mut find: impl FnMut(&mut T) -> Option<R> + Send + 'static) -> R {
        let (sender, result) = oneshot::channel();
        let mut sender = Some(sender);
        let watcher = move |state: &mut T| {
            let Some(waiting) = sender.take().filter(|sender| !sender.is_closed()) else { return true };
            match find(state) {
                Some(found) => drop(waiting.send(found)),
                None => sender = Some(waiting),
            }
            sender.is_none()
        };
        self.0.send(Job::UntilDone(Box::new(watcher))).ok();
        result.await.expect(PANICKED)
    }

    /// Ends once the value has been dropped. It does not keep the value alive.
    pub fn dropped(self) -> impl Future<Output = ()> + use<T> {
        let (sender, dropped) = oneshot::channel::<()>();
        self.0.send(Job::UntilDone(Box::new(move |_| sender.is_closed()))).ok();
        dropped.map(drop)
    }
}

impl<T> WeakExecutor<T> {
    /// Does nothing once the value is gone.
    pub fn post(&self, job: impl FnOnce(&mut T) + Send + 'static) {
        if let Some(sender) = self.0.upgrade() {
            SerialExecutor(sender).post(job);
        }
    }
}

impl<T> Clone for SerialExecutor<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Clone for WeakExecutor<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

async fn serve<T: State>(mut runner: Box<JobRunner<T>>) {
    let mut until_timer = Some(Duration::ZERO);
    loop {
        let timer = async {
            tokio::time::sleep(until_timer?).await;
            Some(())
        };
        let first = tokio::select! {
            biased;
            job = runner.jobs.recv() => if job.is_some() { job } else { break },
            Some(()) = timer => None,
        };
        let Ok(idle) = spawn_blocking(move || (runner.run_until_idle(first), runner)).await else { return };
        (until_timer, runner) = idle;
    }
    // Freeing it takes as long as it is large.
    spawn_blocking(move || drop(runner));
}

struct JobRunner<T> {
    /// First, so that it is gone before the watchers are.
    state: T,
    jobs: mpsc::UnboundedReceiver<Job<T>>,
    watchers: Vec<Watcher<T>>,
}

impl<T: State> JobRunner<T> {
    /// Gives the time until the next timer.
    fn run_until_idle(&mut self, mut next: Option<Job<T>>) -> Option<Duration> {
        let waker = Waker::from(Arc::new(ThreadWaker(std::thread::current())));
        let mut results = Vec::with_capacity(BATCH_JOBS);
        loop {
            for _ in 0..BATCH_JOBS {
                let Some(job) = next.take().or_else(|| self.jobs.try_recv().ok()) else { break };
                results.extend(self.run(job));
            }
            results.drain(..).for_each(|send| send());
            let Self { state, watchers, jobs } = self;
            let until_timer = unless_it_panics(|| state.run_timers()).unwrap_or(Some(Duration::ZERO));
            watchers.retain_mut(|watcher| unless_it_panics(|| watcher(state)) == Some(false));
            next = receive_soon(jobs, &waker);
            if next.is_none() {
                return until_timer.map(|time| time.saturating_sub(LINGER));
            }
        }
    }

    /// A job that panics fails alone.
    fn run(&mut self, job: Job<T>) -> Option<SendResult> {
        match job {
            Job::Once(job) => unless_it_panics(|| {
                let result = job(&mut self.state);
                self.state.finish_job();
                result
            }),
            Job::UntilDone(watcher) => {
                self.watchers.push(watcher);
                None
            }
        }
    }
}

/// Blocks this thread for at most [`LINGER`]. `waker` must unpark it.
fn receive_soon<T>(jobs: &mut mpsc::UnboundedReceiver<T>, waker: &Waker) -> Option<T> {
    if let Poll::Ready(job) = jobs.poll_recv(&mut Context::from_waker(waker)) {
        return job;
    }
    std::thread::park_timeout(LINGER);
    jobs.try_recv().ok()
}

struct ThreadWaker(Thread);

impl Wake for ThreadWaker {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn unless_it_panics<R>(work: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    impl State for Vec<&'static str> {
        fn finish_job(&mut self) {}

        fn run_timers(&mut self) -> Option<Duration> {
            None
        }
    }

    fn start() -> SerialExecutor<Vec<&'static str>> {
        SerialExecutor::start(|_| Vec::new())
    }

    #[tokio::test]
    async fn an_executor_that_is_stuck_holds_up_only_its_own_jobs_and_keeps_their_order() {
        let (stuck, (release, released)) = (start(), std::sync::mpsc::channel());
        stuck.post(move |names| names.push(released.recv_timeout(Duration::from_secs(20)).unwrap()));
        stuck.post(|names| names.push("second"));
        stuck.post(|names| names.push("third"));

        start().run(move |_| release.send("first").unwrap()).await;

        assert_eq!(
            stuck.wait_for(|names| (names.len() == 3).then(|| names.clone())).await,
            ["first", "second", "third"]
        );
    }

    #[tokio::test]
    async fn dropped_ends_only_after_the_last_clone_is_gone() {
        let executor = start();
        let mut dropped = Box::pin(executor.clone().dropped());
        executor.run(|_| ()).await;
        assert_eq!((&mut dropped).now_or_never(), None);
        drop(executor);
        assert_eq!(tokio::time::timeout(Duration::from_secs(20), dropped).await, Ok(()));
    }

    #[tokio::test]
    async fn a_job_that_panics_does_not_stop_the_next() {
        let executor = start();
        executor.post(|_| panic!("on purpose"));
        assert_eq!(executor.run(|names| names.len()).await, 0);
    }
}
