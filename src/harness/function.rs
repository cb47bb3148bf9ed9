//! A test's own function as the client. The test calls it for each run that it is given, and the server watches the time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;

use super::approvals::{ApprovalsTest, Runner};
use super::cases::RunResult;
use super::explore::{Explorer, PlannedRun};
use super::run::{CaseRun, Job};
use super::shared_key::{PlayedRun, SharedKeyClient, SharedKeyRun, SharedKeyRuns};
use super::summary::SearchSummary;
use crate::findings::{ClientExit, FindingRule};
use crate::wire::error::{ApiError, ApiResult};
use crate::workspace::Workspace;

pub enum PlannedSearch {
    Explore(Box<Explorer>),
    Approvals(Box<ApprovalsTest>),
}

pub enum SearchStep {
    Run(Arc<TimedRun>),
    Done(ApiResult<Box<SearchSummary>>),
}

/// `explore` or `approvals`, under way in a task of its own.
pub struct FunctionSearch {
    pub runs: Arc<SharedKeyRuns>,
    steps: tokio::sync::Mutex<mpsc::UnboundedReceiver<SearchStep>>,
    task: Mutex<Option<JoinHandle<()>>>,
}

impl FunctionSearch {
    pub fn begin(planned: PlannedSearch, runs: SharedKeyRuns) -> Self {
        let ((sender, steps), runs) = (mpsc::unbounded_channel(), Arc::new(runs));
        let client = FunctionClient { runs: runs.clone(), steps: sender, count: AtomicUsize::new(0) };
        let task = tokio::spawn(async move {
            let summary = match planned {
                PlannedSearch::Explore(explorer) => client.explore(explorer).await,
                PlannedSearch::Approvals(test) => client.test_approvals(*test).await,
            };
            client.steps.send(SearchStep::Done(summary.map(Box::new))).ok();
        });
        Self { runs, steps: steps.into(), task: Mutex::new(Some(task)) }
    }

    /// `None` if it has been stopped.
    pub async fn next_step(&self) -> Option<SearchStep> {
        self.steps.lock().await.recv().await
    }

    pub async fn stop(&self) {
        let task = self.task.lock().take();
        if let Some(task) = task {
            task.abort();
            task.await.ok();
        }
        self.runs.stop().await;
    }
}

struct FunctionClient {
    runs: Arc<SharedKeyRuns>,
    steps: mpsc::UnboundedSender<SearchStep>,
    count: AtomicUsize,
}

impl FunctionClient {
    async fn explore(&self, mut explorer: Box<Explorer>) -> ApiResult<SearchSummary> {
        loop {
            // With one run at a time, a hang is confirmed before others like it are waited for.
            let most = if self.runs.jobs() == 1 { 1 } else { usize::MAX };
            // Planning takes as long as the runs are many, so it counts as the workspace's own work.
            let plan = move |_: &mut Workspace| (explorer.next_batch(most).ok_or_else(|| explorer.summary()), explorer);
            let batch;
            (batch, explorer) = self.runs.original.executor.run(plan).await;
            let batch = match batch {
                Ok(batch) => batch,
                Err(summary) => return Ok(summary),
            };
            let run = |planned: PlannedRun| async move { (self.runs.run(planned.job(), self).await, planned) };
            let mut running = stream::iter(batch.runs).map(run).buffer_unordered(self.runs.jobs());
            while let Some((result, planned)) = running.next().await {
                explorer.record(&planned, result?);
            }
        }
    }

    async fn test_approvals(&self, test: ApprovalsTest) -> ApiResult<SearchSummary> {
        loop {
            let mut error = None;
            let summary = test.clone().run(FunctionRunner { client: self, error: &mut error }).await;
            error.map_or(Ok(()), Err)?;
            // Calls of the function that share their state can mix up their answers, which is no fault of the client.
            if !summary.has_a_single_failure || !self.runs.go_one_at_a_time() {
                return Ok(summary);
            }
        }
    }
}

impl SharedKeyClient for FunctionClient {
    async fn prepare(&self) -> ApiResult<()> {
        Ok(())
    }

    async fn play(&self, run: &Arc<SharedKeyRun>) -> ApiResult<PlayedRun> {
        let (reply, played) = oneshot::channel();
        let kind = TimedRunKind::OfASearch(run.clone(), Mutex::new(Some(reply)));
        self.steps.send(SearchStep::Run(TimedRun::new(kind, self.count.fetch_add(1, Ordering::Relaxed)))).ok();
        played.await.map_err(|_| ApiError::mock(409, "a reset has ended the search"))
    }
}

struct FunctionRunner<'a> {
    client: &'a FunctionClient,
    error: &'a mut Option<ApiError>,
}

impl Runner for FunctionRunner<'_> {
    async fn run(&mut self, _: &'static str, jobs: Vec<Job>) -> Option<Vec<RunResult>> {
        let client = self.client;
        let run = |(index, job)| async move { Ok((index, client.runs.run(job, client).await?)) };
        let running = stream::iter(jobs.into_iter().enumerate()).map(run).buffer_unordered(client.runs.jobs());
        let mut results: Vec<_> = running.try_collect().await.map_err(|error| *self.error = Some(error)).ok()?;
        results.sort_by_key(|(index, _)| *index);
        Some(results.into_iter().map(|(_, result)| result).collect())
    }
}

/// A run whose function the test calls.
pub struct TimedRun {
    kind: TimedRunKind,
    /// Rises with each run of a search.
    pub number: usize,
    /// Set when its time was up, until the function has ended too.
    played_to_a_hang: Mutex<Option<PlayedRun>>,
    is_over: watch::Sender<bool>,
}

enum TimedRunKind {
    OfACase(Box<CaseRun>),
    /// With where its result goes.
    OfASearch(Arc<SharedKeyRun>, Mutex<Option<oneshot::Sender<PlayedRun>>>),
}

impl TimedRun {
    pub fn of_a_case(run: CaseRun) -> Arc<Self> {
        Self::new(TimedRunKind::OfACase(run.into()), 0)
    }

    fn new(kind: TimedRunKind, number: usize) -> Arc<Self> {
        Arc::new(Self { kind, number, played_to_a_hang: Mutex::default(), is_over: watch::Sender::new(false) })
    }

    pub fn case_run(&self) -> &CaseRun {
        match &self.kind {
            TimedRunKind::OfACase(run) => run,
            TimedRunKind::OfASearch(shared, _) => &shared.run,
        }
    }

    /// No other run begins until it is finished.
    pub fn is_alone(&self) -> bool {
        !matches!(&self.kind, TimedRunKind::OfASearch(shared, _) if !shared.is_alone)
    }

    /// Ends with `true` if the run's time is up, and with `false` if it is over before that.
    pub async fn watch(&self) -> bool {
        let out_of_time = async {
            match &self.kind {
                TimedRunKind::OfACase(run) => run.out_of_time(None).await,
                TimedRunKind::OfASearch(shared, _) => shared.out_of_time().await,
            }
        };
        let mut is_over = self.is_over.subscribe();
        let exit = tokio::select! {
            _ = is_over.wait_for(|is_over| *is_over) => return false,
            exit = out_of_time => exit,
        };
        let played = self.judge(exit, String::new(), &[]).await;
        self.played_to_a_hang.lock().get_or_insert(played);
        // This wakes a client that is blocked on a stream or a wait.
        self.case_run().workspace.executor.run(Workspace::close).await;
        true
    }

    pub fn call_off(&self) {
        self.is_over.send_replace(true);
    }

    /// How a function ended after its time was up does not count. Gives `None` if a search has taken the result.
    pub async fn finish(&self, exit: ClientExit, error: String, allowed: &[FindingRule]) -> Option<RunResult> {
        self.call_off();
        let played_to_a_hang = self.played_to_a_hang.lock().take();
        let played = match played_to_a_hang {
            Some(played) => played,
            None => self.judge(exit, error, allowed).await,
        };
        match &self.kind {
            TimedRunKind::OfACase(run) => {
                run.add_to_the_page(played.snapshot, &played.result);
                Some(played.result)
            }
            TimedRunKind::OfASearch(_, reply) => {
                reply.lock().take()?.send(played).ok();
                None
            }
        }
    }

    async fn judge(&self, exit: ClientExit, output: String, allowed: &[FindingRule]) -> PlayedRun {
        let result = RunResult { output, ..self.case_run().judge(exit, allowed).await };
        PlayedRun { snapshot: self.case_run().snapshot(&result).await, result }
    }
}
