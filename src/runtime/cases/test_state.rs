//! What the server keeps for a test that runs cases in its own process.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::run::{CaseRun, Terms};
use crate::contract::FindingRule;
use crate::contract::cases::{ClientExit, RunResult};
use crate::contract::explore::{Explorer, Run};
use crate::runtime::workspace::Workspace;

pub struct TestState {
    pub current: Arc<TimedRun>,
    /// `None` for a single case.
    pub exploration: Option<Exploration>,
}

pub struct Exploration {
    pub explorer: Explorer,
    /// The one that is current.
    pub run: Run,
    pub terms: Terms,
    /// The test's own workspace. Each run has a copy of it, and afterwards the key leads to it again.
    pub original: Arc<Workspace>,
    /// How to replay a failure, with `{}` for the name of its file.
    pub replay: String,
}

pub struct TimedRun {
    pub run: CaseRun,
    /// Rises with each run of an exploration.
    pub number: usize,
    pub patience: Option<Duration>,
    /// Set when its time was up, until the function has ended too.
    result_of_hang: Mutex<Option<RunResult>>,
    is_over: watch::Sender<bool>,
}

impl TimedRun {
    pub fn new(run: CaseRun, number: usize, patience: Option<Duration>) -> Arc<Self> {
        Arc::new(Self { run, number, patience, result_of_hang: Mutex::default(), is_over: watch::Sender::new(false) })
    }

    /// Ends with `true` if the run's time is up, and with `false` if it is over before that.
    pub async fn watch(&self) -> bool {
        let mut is_over = self.is_over.subscribe();
        let exit = tokio::select! {
            _ = is_over.wait_for(|is_over| *is_over) => return false,
            exit = self.run.out_of_time(self.patience) => exit,
        };
        let result = self.run.judge(exit, &[]).await;
        self.run.add_to_the_page(self.run.snapshot(&result), &result);
        self.result_of_hang.lock().get_or_insert(result);
        // This wakes a client that is blocked on a stream or a wait.
        self.run.workspace.sessions.terminate_all();
        true
    }

    pub fn end(&self) {
        self.is_over.send_replace(true);
    }

    /// How a function ended after its time was up does not count.
    pub async fn finish(&self, exit: ClientExit, error: String, allowed: &[FindingRule]) -> RunResult {
        self.end();
        let result_of_hang = self.result_of_hang.lock().take();
        if let Some(result) = result_of_hang {
            return result;
        }
        let result = RunResult { output: error, ..self.run.judge(exit, allowed).await };
        self.run.add_to_the_page(self.run.snapshot(&result), &result);
        result
    }
}
