//! Hands a test the runs of `explore` or `approvals`, one at a time.

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::approvals::{ApprovalsTest, Runner};
use super::cases::RunResult;
use super::explore::{Explorer, PlannedRun};
use super::run::Job;
use super::summary::SearchSummary;
use crate::wire::error::{ApiError, ApiResult};
use crate::workspace::{Workspace, WorkspaceHandle};

pub enum RunPlanner {
    /// With the run that is under way.
    Explore(Box<Explorer>, Option<PlannedRun>),
    /// It goes on in a task of its own, which ends when this is dropped.
    Approvals {
        jobs: mpsc::Receiver<WaitingJob>,
        reply: Option<oneshot::Sender<RunResult>>,
        task: JoinHandle<SearchSummary>,
    },
}

type WaitingJob = (Job, oneshot::Sender<RunResult>);

pub enum PlannedStep {
    Run(RunPlanner, Box<Job>),
    Done(Box<SearchSummary>),
}

impl RunPlanner {
    pub fn of_approvals(test: ApprovalsTest) -> Self {
        let (sender, jobs) = mpsc::channel(1);
        Self::Approvals { jobs, reply: None, task: tokio::spawn(test.run(sender)) }
    }

    /// Takes the result of the run that it gave last.
    pub fn record(&mut self, result: RunResult) {
        match self {
            Self::Explore(explorer, running) => {
                if let Some(run) = running.take() {
                    explorer.record(&run, result);
                }
            }
            Self::Approvals { reply, .. } => {
                if let Some(reply) = reply.take() {
                    reply.send(result).ok();
                }
            }
        }
    }

    pub async fn next(self, workspace: &WorkspaceHandle) -> ApiResult<PlannedStep> {
        match self {
            // Planning takes as long as the runs are many, so it counts as the workspace's own work.
            Self::Explore(explorer, _) => Ok(workspace.executor.run(|_: &mut Workspace| next_of(explorer)).await),
            Self::Approvals { mut jobs, task, .. } => match jobs.recv().await {
                Some((job, reply)) => {
                    Ok(PlannedStep::Run(Self::Approvals { jobs, reply: Some(reply), task }, Box::new(job)))
                }
                None => Ok(PlannedStep::Done(Box::new(task.await.map_err(|error| ApiError::mock(500, error))?))),
            },
        }
    }
}

/// One at a time, so that a hang is confirmed before others like it are waited for.
fn next_of(mut explorer: Box<Explorer>) -> PlannedStep {
    let Some(run) = explorer.next_batch(1).and_then(|mut batch| batch.runs.pop()) else {
        return PlannedStep::Done(Box::new(explorer.summary()));
    };
    let job = Box::new(run.job());
    PlannedStep::Run(RunPlanner::Explore(explorer, Some(run)), job)
}

impl Runner for mpsc::Sender<WaitingJob> {
    async fn run(&mut self, _: &'static str, jobs: Vec<Job>) -> Option<Vec<RunResult>> {
        let mut results = Vec::new();
        for job in jobs {
            let (reply, result) = oneshot::channel();
            self.send((job, reply)).await.ok()?;
            results.push(result.await.ok()?);
        }
        Some(results)
    }
}
