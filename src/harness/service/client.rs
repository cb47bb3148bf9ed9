//! Keeps a service fit for its runs: it starts it, tries its trigger once, and starts it again if it dies.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::process::{HowToStop, PROBE_INTERVAL, ServiceProcess, ServiceSetup};
use super::task::{ServiceTask, TIME_TO_TIDY_UP};
use crate::findings::ClientExit;
use crate::harness::cases::{Case, Group, RunResult, quoted_output};
use crate::harness::command::ClientProgram;
use crate::harness::run::{Job, RunConfig};
use crate::harness::shared_key::{PlayedRun, SharedKeyClient, SharedKeyRun, SharedKeyRuns};
use crate::wire::error::{ApiError, ApiResult};
use crate::workspace::{Workspace, WorkspaceRegistry};

/// A short timeout is meant for runs, and a service can be slow to start on a busy machine.
const LEAST_TIME_TO_START: Duration = Duration::from_secs(15);
/// Most runs only wait, as on a stalled stream or a held call.
const DEFAULT_JOBS: usize = 128;
/// After its trigger, a service has this part of `--timeout` to start its first session.
const PART_FOR_A_SESSION: u32 = 3;

pub struct ServiceClient {
    program: ClientProgram,
    process: ServiceProcess,
    registry: Arc<WorkspaceRegistry>,
    runs: SharedKeyRuns,
    /// A plain reply, with the agent and the environment that the service is handed.
    first_task: Mutex<Case>,
    /// It has done a first task since it was last started.
    is_tried: AtomicBool,
    /// The first, with its output.
    death: Mutex<Option<String>>,
    has_failed_a_run_by_dying: AtomicBool,
}

impl ServiceClient {
    pub async fn new(
        setup: ServiceSetup,
        program: ClientProgram,
        registry: Arc<WorkspaceRegistry>,
        config: RunConfig,
        jobs: Option<usize>,
    ) -> Result<Self, String> {
        let original = registry.caller(setup.key.as_bytes()).map_err(|error| error.cause())?.workspace;
        let take_template = |workspace: &mut Workspace| {
            workspace.belongs_to_a_test = true;
            workspace.template()
        };
        let template = original.executor.run(take_template).await;
        Ok(Self {
            program,
            process: ServiceProcess::new(setup),
            runs: SharedKeyRuns::new(registry.clone(), original, template, config, jobs.unwrap_or(DEFAULT_JOBS)),
            registry,
            first_task: Mutex::default(),
            is_tried: AtomicBool::new(false),
            death: Mutex::default(),
            has_failed_a_run_by_dying: AtomicBool::new(false),
        })
    }

    pub fn jobs(&self) -> usize {
        self.runs.jobs()
    }

    /// Refuses a case that this service cannot be put through.
    pub async fn start_for(&self, cases: &[Case]) -> Result<(), String> {
        for case in cases {
            let problem = match case.group {
                Some(Group::Restart) if !self.process.is_ours() => "kills the service, so it needs --service",
                Some(Group::Webhooks) if self.process.setup.webhook_secret.is_none() => "needs --webhook-url",
                Some(Group::Workers) => "has an environment key for each run, which a service cannot be handed",
                _ => continue,
            };
            return Err(format!("the case {:?} {problem}", case.name));
        }
        let (agent, environment) =
            cases.first().map(|case| (case.agent.clone(), case.environment.clone())).unwrap_or_default();
        let steps = Some(json!([{ "say": "Hello." }]));
        *self.first_task.lock() = Case { name: "first_task".into(), agent, environment, steps, ..Case::default() };
        self.make_fit().await
    }

    /// `None` after a signal.
    pub async fn run(&self, job: Job) -> Option<Result<RunResult, String>> {
        let mut result = self.runs.run(job.clone(), self).await;
        // A service that an earlier task has blocked for good is not to fail every later run.
        let has_done_nothing = |result: &RunResult| result.exit.is_hang() && result.trace.entries.is_empty();
        if self.process.is_ours() && result.as_ref().is_ok_and(has_done_nothing) {
            self.process.note_that_it_is_stuck();
            result = self.runs.run(job, self).await;
        }
        if result.as_ref().is_ok_and(|result| matches!(result.exit, ClientExit::ServiceDied(_))) {
            self.has_failed_a_run_by_dying.store(true, Ordering::Relaxed);
        }
        Some(result.map_err(|error| error.cause())).filter(|result| result.is_ok() || !self.is_interrupted())
    }

    pub async fn stop(&self) -> Result<(), String> {
        self.note_death();
        self.process.stop(HowToStop::Ask).await;
        let death = self.death.lock().take();
        death.filter(|_| !self.has_failed_a_run_by_dying.load(Ordering::Relaxed)).map_or(Ok(()), Err)
    }

    fn is_interrupted(&self) -> bool {
        self.program.signals.first().is_some()
    }

    fn note_death(&self) {
        if let Some(death) = self.process.death().filter(|_| self.is_tried.load(Ordering::Relaxed)) {
            let problem = format!("{death} between runs, or with several under way. No run made it do that alone");
            self.death.lock().get_or_insert_with(|| self.process.with_its_output(&problem));
        }
    }

    /// What the service makes while it starts and during its first task, such as its agent, stays for all runs.
    async fn make_fit(&self) -> Result<(), String> {
        if self.is_tried.load(Ordering::Relaxed) && !self.process.needs_a_start() {
            return Ok(());
        }
        self.runs.until_all_have_ended().await;
        self.note_death();
        self.is_tried.store(false, Ordering::Relaxed);
        let case = self.first_task.lock().clone();
        let run = self.runs.begin(case, None, true).await.map_err(|error| error.cause())?;
        if self.process.needs_a_start() {
            self.process.start(&self.program, &run.run.info).await?;
        }
        let mut signals = self.program.signals.clone();
        let problem = tokio::select! {
            biased;
            _ = signals.next() => return Ok(()),
            _ = self.process.ended() => self.process.death().map(|death| format!("{death} before it had done a task. It must keep running, in the foreground")),
            tried = self.try_the_trigger(&run) => tried.err(),
        };
        problem.map_or(Ok(()), |problem| Err(self.process.with_its_output(&problem)))?;
        run.run.workspace.executor.run(Workspace::terminate_unfinished_sessions).await;
        self.runs.keep_resources_of(&run).await;
        self.runs.end(&run).await;
        self.is_tried.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// With no `--ready`, a trigger that fails is taken for one that came too soon.
    async fn try_the_trigger(&self, shared: &SharedKeyRun) -> Result<(), String> {
        let (task, limit) = (self.task(shared), self.runs.config.timeout);
        self.process.until_ready(task.time_to_start).await?;
        let last_try =
            Instant::now() + if self.process.setup.ready.is_some() { Duration::ZERO } else { task.time_to_start };
        loop {
            let mut trigger = task.trigger()?;
            let exit = tokio::select! {
                () = self.prompt_taken(shared) => None,
                exit = timeout(limit, trigger.wait()) => Some(exit.unwrap_or(ClientExit::TimedOut(limit))),
            };
            let patience =
                if exit.is_some_and(ClientExit::claims_success) { limit / PART_FOR_A_SESSION } else { PROBE_INTERVAL };
            if timeout(patience, self.prompt_taken(shared)).await.is_ok() {
                // If the service cannot finish even this, the runs say why.
                timeout(limit / PART_FOR_A_SESSION, async { tokio::join!(task.ending_read(), trigger.wait()) })
                    .await
                    .ok();
                sleep(TIME_TO_TIDY_UP).await;
                return Ok(());
            }
            if !exit.is_some_and(ClientExit::is_failure) || Instant::now() >= last_try {
                let of_trigger = quoted_output("that command's", &trigger.end().await);
                return Err(format!("{}{}", self.why_no_task(shared, exit).await, of_trigger.trim_end()));
            }
        }
    }

    async fn prompt_taken(&self, shared: &SharedKeyRun) {
        let has_taken_one = |workspace: &mut Workspace| workspace.setup.has_played_a_scenario.then_some(());
        shared.run.workspace.executor.wait_for(has_taken_one).await;
    }

    async fn why_no_task(&self, shared: &SharedKeyRun, exit: Option<ClientExit>) -> String {
        let look = |workspace: &mut Workspace| {
            let refusal = workspace.findings.iter().last().map(|finding| finding.message.clone());
            (workspace.sessions.all().next().is_some(), refusal, workspace.client.facts.has_made_a_request)
        };
        let (has_a_session, refusal, has_made_a_request) = shared.run.workspace.executor.run(look).await;
        let how = match exit {
            Some(ClientExit::Code(code)) => format!("the command that starts a task exited with {code}"),
            _ => "the command that starts a task did not exit".into(),
        };
        let cause = match (refusal, self.registry.other_key_in_use().await) {
            (Some(refusal), _) => refusal,
            (None, Some(key)) => {
                format!("It uses another key than the one that it was given ({key}). Have it read ANTHROPIC_API_KEY.")
            }
            _ if has_made_a_request || exit.is_some_and(ClientExit::is_failure) => {
                "Check the command after `--`.".into()
            }
            _ => "It has made no request. Check the command after `--`, and have the service read ANTHROPIC_BASE_URL."
                .into(),
        };
        let lack = if has_a_session { "sent its session no message" } else { "started no session" };
        format!("{how}, and the service {lack}. {cause}")
    }

    fn task<'a>(&'a self, shared: &'a SharedKeyRun) -> ServiceTask<'a> {
        let time_to_start = self.runs.config.timeout.max(LEAST_TIME_TO_START);
        ServiceTask { program: &self.program, service: &self.process, shared, time_to_start }
    }
}

impl SharedKeyClient for ServiceClient {
    async fn prepare(&self) -> ApiResult<()> {
        if !self.is_interrupted() {
            self.make_fit().await.map_err(|problem| ApiError::mock(500, problem))?;
        }
        if self.is_interrupted() { Err(ApiError::mock(500, "interrupted")) } else { Ok(()) }
    }

    async fn play(&self, run: &Arc<SharedKeyRun>) -> ApiResult<PlayedRun> {
        let played = self.task(run).play().await.map_err(|problem| ApiError::mock(500, problem))?;
        if run.run.case.group == Some(Group::Restart) {
            // It may have made its agent anew.
            self.runs.keep_resources_of(run).await;
            self.is_tried.store(false, Ordering::Relaxed);
        }
        Ok(played)
    }
}
