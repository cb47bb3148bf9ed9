//! Where a workspace's work is done: one task at a time, on a thread that serves no connection.
//!
//! So its work may take as long as it likes, and wait for its own locks, and only that workspace waits.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

pub use async_task::Task;
use async_task::{Builder, Runnable};
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::mpsc;

/// It has a thread only while it has tasks that can run.
#[derive(Clone, Default)]
pub struct Strand(Arc<Shared>);

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    /// A task can be woken from any thread.
    runtime: OnceLock<Handle>,
}

#[derive(Default)]
struct Queue {
    tasks: VecDeque<Runnable>,
    has_thread: bool,
}

impl Strand {
    /// Dropping the task cancels it, unless it is detached. Its future is dropped on the strand too.
    pub fn spawn<T: Send + 'static>(&self, future: impl Future<Output = T> + Send + 'static) -> Task<T> {
        self.0.runtime.get_or_init(Handle::current);
        let strand = self.clone();
        let (runnable, task) = Builder::new().propagate_panic(true).spawn(|()| future, move |task| strand.push(task));
        runnable.schedule();
        task
    }

    /// The same items, made on the strand, and at most one ahead of their reader.
    pub fn relay<T, S>(&self, items: S) -> impl Stream<Item = T> + use<T, S>
    where
        T: Send + 'static,
        S: Stream<Item = T> + Send + 'static,
    {
        let (sender, mut receiver) = mpsc::channel(1);
        let task = self.spawn(async move {
            let mut items = pin!(items);
            while let Ok(permit) = sender.reserve().await
                && let Some(item) = items.next().await
            {
                permit.send(item);
            }
        });
        stream::poll_fn(move |cx| {
            let _cancelled_with_the_stream = &task;
            receiver.poll_recv(cx)
        })
    }

    /// Does a moment's work on this thread, as if it were the strand's. `None` if the strand has a thread.
    pub fn borrow_if_idle<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        if std::mem::replace(&mut self.0.queue.lock().has_thread, true) {
            return None;
        }
        let _loan = Loan(self);
        Some(work())
    }

    fn push(&self, task: Runnable) {
        let mut queue = self.0.queue.lock();
        queue.tasks.push_back(task);
        let had_thread = std::mem::replace(&mut queue.has_thread, true);
        drop(queue);
        if !had_thread {
            self.start_shift();
        }
    }

    fn start_shift(&self) {
        let shift = Shift { strand: self.clone(), is_over: false };
        if let Some(runtime) = self.0.runtime.get() {
            runtime.spawn_blocking(move || shift.work());
        }
    }

    /// With none left, the strand gives up its thread.
    fn pop(&self) -> Option<Runnable> {
        let mut queue = self.0.queue.lock();
        let task = queue.tasks.pop_front();
        queue.has_thread = task.is_some();
        task
    }
}

/// Gives a borrowed strand back, also after a panic.
struct Loan<'a>(&'a Strand);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut queue = self.0.0.queue.lock();
        let has_tasks = !queue.tasks.is_empty();
        queue.has_thread = has_tasks;
        drop(queue);
        if has_tasks {
            self.0.start_shift();
        }
    }
}

/// One thread's time on a strand.
struct Shift {
    strand: Strand,
    is_over: bool,
}

impl Shift {
    fn work(mut self) {
        while let Some(task) = self.strand.pop() {
            task.run();
        }
        self.is_over = true;
    }
}

/// A runtime that has stopped starts no thread. The tasks hold their strand, so they must be dropped by hand.
impl Drop for Shift {
    fn drop(&mut self) {
        while !self.is_over && self.strand.pop().is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn a_strand_that_is_stuck_holds_up_only_its_own_tasks_and_keeps_their_order() {
        let (stuck, order) = (Strand::default(), Arc::new(Mutex::new(Vec::new())));
        let (release, released) = std::sync::mpsc::channel();
        stuck.spawn(async move { released.recv_timeout(Duration::from_secs(20)) }).detach();
        let note = |name| {
            let order = order.clone();
            async move { order.lock().push(name) }
        };
        let (second, third) = (stuck.spawn(note("second")), stuck.spawn(note("third")));

        let other = Strand::default();
        other.borrow_if_idle(|| other.spawn(note("other"))).unwrap().await;
        assert_eq!(stuck.borrow_if_idle(|| ()), None);
        release.send(()).unwrap();
        tokio::join!(third, second);

        assert_eq!(*order.lock(), ["other", "second", "third"]);
    }
}
