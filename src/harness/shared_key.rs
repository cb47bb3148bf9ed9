//! Runs a client that uses one key for all its runs, as a service or a test's function does, side by side if it can.
//!
//! Most runs only wait. But not every client can serve two tasks at once, so the first run to go wrong in each way
//! is repeated alone. If it goes well then, fewer runs go at once from there on.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{MutexGuard, watch};
use tokio::time::{Instant, sleep_until, timeout};

use super::arrange::arrange;
use super::cases::{Case, RunResult};
use super::run::{CaseRun, Job, RunConfig};
use crate::findings::{ClientExit, FindingKind, TestResult};
use crate::inspector::snapshots::Snapshot;
use crate::wire::error::ApiResult;
use crate::workspace::{RoutedRun, RunRouter, Workspace, WorkspaceHandle, WorkspaceRegistry, WorkspaceTemplate};

/// After a run that went wrong only beside others. A busy machine can be the cause, so it is not one at a time at once.
const FEWER_JOBS_BY: usize = 4;
/// A client that has sent nothing for this long has no work left over from other runs.
const QUIET_TIME: Duration = Duration::from_millis(500);
/// A client that hangs in a loop of sends is never quiet.
const MOST_TIME_FOR_OTHER_RUNS: Duration = Duration::from_secs(15);

/// A service, or a test's function.
pub trait SharedKeyClient {
    /// Called with no run starting. If it must, it waits for all runs to end and makes the client fit for the next.
    fn prepare(&self) -> impl Future<Output = ApiResult<()>>;

    /// Has the client do one task, and judges the run.
    fn play(&self, run: &Arc<SharedKeyRun>) -> impl Future<Output = ApiResult<PlayedRun>>;
}

pub struct PlayedRun {
    pub result: RunResult,
    pub snapshot: Option<Snapshot>,
}

pub struct SharedKeyRun {
    pub run: CaseRun,
    pub routed: Arc<RoutedRun>,
    pub idle_timeout: Option<Duration>,
    /// No other run begins until it has ended.
    pub is_alone: bool,
    under_way: watch::Receiver<usize>,
    router: Arc<RunRouter>,
}

impl SharedKeyRun {
    /// A client that serves few tasks at a time is not late with this one while it has others.
    pub async fn out_of_time(&self) -> ClientExit {
        if !self.is_alone {
            let mut under_way = self.under_way.clone();
            tokio::select! {
                () = self.routed.started() => {}
                () = self.run.wait_until(|client| client.facts.has_met_a_fault) => {}
                _ = under_way.wait_for(|count| *count <= 1) => {}
            }
            self.run.restart_clock().await;
        }
        let exit = self.run.out_of_time(self.idle_timeout).await;
        if self.is_alone {
            return exit;
        }
        // A client that is still busy with other runs may only be slow to answer this one.
        let busy_until =
            || self.router.last_write().map(|write| write + QUIET_TIME).filter(|end| *end > Instant::now());
        let once_quiet = async {
            let mut exit = exit;
            while let Some(end) = busy_until() {
                sleep_until(end).await;
                exit = self.run.out_of_time(self.idle_timeout).await;
            }
            exit
        };
        timeout(MOST_TIME_FOR_OTHER_RUNS, once_quiet).await.unwrap_or(exit)
    }
}

pub struct SharedKeyRuns {
    registry: Arc<WorkspaceRegistry>,
    pub original: Arc<WorkspaceHandle>,
    pub router: Arc<RunRouter>,
    /// Each run has a copy of it.
    template: Mutex<WorkspaceTemplate>,
    pub config: RunConfig,
    /// A run holds it while it starts, and to its end if it goes alone.
    starting: tokio::sync::Mutex<()>,
    under_way: watch::Sender<usize>,
    jobs: AtomicUsize,
    /// Those that runs have had alone.
    known_troubles: Mutex<HashSet<RunTrouble>>,
    has_overlapped: AtomicBool,
}

/// How a run went wrong.
#[derive(PartialEq, Eq, Hash)]
struct RunTrouble {
    is_ok: bool,
    exit: Discriminant<ClientExit>,
    fix: Option<&'static str>,
}

impl RunTrouble {
    fn of(RunResult { exit, report, .. }: &RunResult) -> Option<Self> {
        let fix = report.diagnosis.map(|diagnosis| diagnosis.fix);
        let has_gone_wrong = report.result != TestResult::Passed || exit.is_failure();
        has_gone_wrong.then(|| Self { is_ok: report.ok, exit: discriminant(exit), fix })
    }
}

impl SharedKeyRuns {
    /// From now on, the requests of the workspace's key go to the runs.
    pub fn new(
        registry: Arc<WorkspaceRegistry>,
        original: Arc<WorkspaceHandle>,
        template: WorkspaceTemplate,
        config: RunConfig,
        jobs: usize,
    ) -> Self {
        let router = Arc::<RunRouter>::default();
        registry.set_router(&original, Some(router.clone()));
        Self {
            registry,
            original,
            router,
            template: Mutex::new(template),
            config,
            starting: tokio::sync::Mutex::default(),
            under_way: watch::Sender::new(0),
            jobs: AtomicUsize::new(jobs),
            known_troubles: Mutex::default(),
            has_overlapped: AtomicBool::new(false),
        }
    }

    /// How many runs may be under way at once.
    pub fn jobs(&self) -> usize {
        if self.router.can_tell_runs_apart() { self.jobs.load(Ordering::Relaxed) } else { 1 }
    }

    /// Says whether any have gone side by side since it was last called.
    pub fn go_one_at_a_time(&self) -> bool {
        self.jobs.store(1, Ordering::Relaxed);
        self.has_overlapped.swap(false, Ordering::Relaxed)
    }

    pub async fn run(&self, job: Job, client: &impl SharedKeyClient) -> ApiResult<RunResult> {
        let (mut run, mut played) = self.play(&job, client, self.starting.lock().await, false).await?;
        if self.is_in_doubt(&run, &played.result) {
            let starting = self.starting.lock().await;
            // The run that held it before may have settled the doubt.
            if self.is_in_doubt(&run, &played.result) {
                let (was_mixed_up, again) = (self.was_mixed_up(&run), self.play(&job, client, starting, true).await?);
                let was_for_the_company = !was_mixed_up && RunTrouble::of(&again.1.result).is_none();
                if was_for_the_company {
                    self.jobs.store(self.jobs().div_ceil(FEWER_JOBS_BY), Ordering::Relaxed);
                }
                if !(was_for_the_company && self.is_wrong_in_any_company(&played.result)) {
                    (run, played) = again;
                }
            }
        }
        run.run.add_to_the_page(played.snapshot, &played.result);
        Ok(played.result)
    }

    fn was_mixed_up(&self, run: &SharedKeyRun) -> bool {
        !self.router.can_tell_runs_apart() || run.routed.shares_an_effect()
    }

    fn is_in_doubt(&self, run: &SharedKeyRun, result: &RunResult) -> bool {
        let is_new = |trouble| !self.known_troubles.lock().contains(&trouble);
        // Any of the runs under way may have killed a service.
        let has_died = matches!(result.exit, ClientExit::ServiceDied(_));
        run.routed.has_had_company()
            && !matches!(result.exit, ClientExit::Interrupted(_))
            && (self.was_mixed_up(run) || has_died || RunTrouble::of(result).is_some_and(is_new))
    }

    /// A service is meant to serve tasks at once, and a function may not be. An effect may be that of an ended run.
    fn is_wrong_in_any_company(&self, result: &RunResult) -> bool {
        let has_made_a_mistake = result.report.findings.iter().any(|finding| finding.kind == FindingKind::Mistake);
        self.config.is_a_service && has_made_a_mistake && !result.reached.effect
    }

    async fn play(
        &self,
        job: &Job,
        client: &impl SharedKeyClient,
        starting: MutexGuard<'_, ()>,
        is_repeated: bool,
    ) -> ApiResult<(Arc<SharedKeyRun>, PlayedRun)> {
        // A group or a second turn has variables of its own, and a process has only one set of those.
        let is_special = job.case.group.is_some() || job.case.turns() > 1;
        let jobs = || if is_repeated || job.goes_alone || is_special { 1 } else { self.jobs() };
        self.under_way.subscribe().wait_for(|count| *count < jobs()).await.ok();
        client.prepare().await?;
        let run = self.begin(job.case.clone(), job.idle_timeout, jobs() == 1).await?;
        let mut starting = Some(starting);
        let mut playing = Box::pin(client.play(&run));
        let played = tokio::select! {
            played = &mut playing => played,
            () = run.routed.started(), if !run.is_alone => {
                drop(starting.take());
                (&mut playing).await
            }
        };
        drop(playing);
        self.end(&run).await;
        let played = played?;
        if run.routed.has_had_company() {
            self.has_overlapped.store(true, Ordering::Relaxed);
        } else {
            self.known_troubles.lock().extend(RunTrouble::of(&played.result));
        }
        Ok((run, played))
    }

    pub async fn until_all_have_ended(&self) {
        self.under_way.subscribe().wait_for(|count| *count == 0).await.ok();
    }

    pub async fn begin(
        &self,
        case: Case,
        idle_timeout: Option<Duration>,
        is_alone: bool,
    ) -> ApiResult<Arc<SharedKeyRun>> {
        let copy = self.registry.start_copy(&self.original, &mut self.template.lock());
        let (registry, handle, config) = (self.registry.clone(), copy.clone(), self.config.clone());
        let run = copy.executor.run(move |workspace| arrange(&registry, handle, workspace, case, &config)).await?;
        // A worker's key leads to the newest run.
        let is_alone = is_alone || run.info.environment_key.is_some();
        if is_alone {
            self.until_all_have_ended().await;
        }
        self.under_way.send_modify(|count| *count += 1);
        let (routed, under_way) = (self.router.add(copy), self.under_way.subscribe());
        Ok(Arc::new(SharedKeyRun { run, routed, idle_timeout, is_alone, under_way, router: self.router.clone() }))
    }

    /// A service may come back to its sessions at any time, so they stay. To a function they are gone.
    pub async fn end(&self, run: &SharedKeyRun) {
        if !self.config.is_a_service {
            self.close(&run.routed).await;
        }
        self.router.end(&run.routed, |_| self.config.is_a_service);
        self.under_way.send_modify(|count| *count -= 1);
    }

    async fn close(&self, run: &RoutedRun) {
        let registry = self.registry.clone();
        let close = move |workspace: &mut Workspace| {
            registry.closed.note_sessions_of(workspace);
            workspace.close();
        };
        run.workspace.executor.run(close).await;
    }

    /// Later runs start with the resources that this one has now.
    #[cfg(feature = "cli")]
    pub async fn keep_resources_of(&self, run: &SharedKeyRun) {
        let with_sessions = |workspace: &mut Workspace| {
            (workspace.template(), workspace.sessions.all().map(|live| live.id).collect::<Vec<_>>())
        };
        let (template, sessions) = run.run.workspace.executor.run(with_sessions).await;
        *self.template.lock() = template;
        self.router.end(&run.routed, |id| sessions.iter().any(|session| session.as_str() == id));
        self.router.forget_guesses();
    }

    /// Leads the key back to its own workspace.
    pub async fn stop(&self) {
        self.registry.set_router(&self.original, None);
        for run in self.router.under_way() {
            self.close(&run).await;
        }
    }
}
