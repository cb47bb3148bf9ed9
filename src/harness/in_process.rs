//! Cases, `explore` and `approvals` for a test that calls its client itself. It keeps its key, so its client can outlive a run.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

use super::approvals::ApprovalsTest;
use super::arrange::{arrange, find_resources};
use super::cases::{Case, Group, RunResult};
use super::explore::{Explorer, Options, StartingCases};
use super::planner::{PlannedStep, RunPlanner};
use super::run::{CaseRun, Job, RunConfig};
use super::summary::SearchSummary;
use crate::findings::{ClientExit, FindingRule, Palette};
use crate::inspector::snapshots::Snapshots;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::redact::redact_for_a_file;
use crate::workspace::{Workspace, WorkspaceHandle, WorkspaceRegistry, WorkspaceTemplate};

/// What the server keeps for such tests, by the id of their workspace, until that is reset.
pub struct InProcessTests {
    registry: Arc<WorkspaceRegistry>,
    tests: Mutex<HashMap<Id, TestState>>,
}

#[derive(Default)]
struct TestState {
    current: Option<Arc<TimedRun>>,
    search: Option<SearchInProcess>,
    /// Set if the test will save a page. The runs of its cases are collected here.
    page: Option<Arc<Snapshots>>,
}

/// `explore` or `approvals`, under way.
pub struct SearchInProcess {
    planner: RunPlanner,
    setup: SearchSetup,
}

struct SearchSetup {
    config: RunConfig,
    /// The test's own workspace. Its key leads to it again at the end.
    original: Arc<WorkspaceHandle>,
    /// Each run has a copy of it.
    template: WorkspaceTemplate,
    /// How to replay a failure, with `{}` for the name of its file.
    replay: String,
}

/// What a test does next.
pub enum NextStep {
    Run(Arc<TimedRun>),
    CaseJudged(Arc<Case>, Box<RunResult>),
    Searched { summary: Box<SearchSummary>, text: String },
}

impl SearchInProcess {
    /// What the test has arranged so far becomes part of each case.
    pub fn explore(
        handle: Arc<WorkspaceHandle>,
        workspace: &mut Workspace,
        mut start: StartingCases,
        options: Options,
        config: RunConfig,
        replay: String,
    ) -> ApiResult<Self> {
        start.cases_mut().iter_mut().try_for_each(|base| prepare(base, workspace))?;
        let planner = RunPlanner::Explore(Box::new(Explorer::new(start, options)?), None);
        Ok(Self { planner, setup: SearchSetup { config, original: handle, template: workspace.template(), replay } })
    }

    /// The same, but for the test's scenarios, which would play in place of the offered calls.
    pub fn approvals(
        handle: Arc<WorkspaceHandle>,
        workspace: &mut Workspace,
        mut test: ApprovalsTest,
        config: RunConfig,
        replay: String,
    ) -> ApiResult<Self> {
        prepare(&mut test.base, workspace)?;
        test.base.scenarios.clear();
        let planner = RunPlanner::of_approvals(test);
        Ok(Self { planner, setup: SearchSetup { config, original: handle, template: workspace.template(), replay } })
    }
}

fn prepare(base: &mut Case, workspace: &Workspace) -> ApiResult<()> {
    ensure(!workspace.is_running_a_case(), || {
        ApiError::mock(409, "a case or an exploration is under way with this key; POST /_mock/reset ends it")
    })?;
    refuse_restart(base)?;
    find_resources(workspace, base)?;
    add_what_is_arranged(base, workspace);
    Ok(())
}

impl InProcessTests {
    pub fn new(registry: Arc<WorkspaceRegistry>) -> Self {
        Self { registry, tests: Mutex::default() }
    }

    pub fn prepare_to_save_a_page(&self, workspace: &mut Workspace) {
        workspace.sessions.keep_deleted();
        let new_page = || Arc::new(Snapshots::new(&workspace.shared.meter));
        self.tests.lock().entry(workspace.id).or_default().page.get_or_insert_with(new_page);
    }

    pub fn page(&self, workspace: Id) -> Option<Arc<Snapshots>> {
        self.tests.lock().get(&workspace)?.page.clone()
    }

    pub fn begin_case(
        &self,
        handle: Arc<WorkspaceHandle>,
        workspace: &mut Workspace,
        case: Case,
        config: &RunConfig,
    ) -> ApiResult<NextStep> {
        refuse_restart(&case)?;
        Ok(self.keep(TimedRun::new(arrange(&self.registry, handle, workspace, case, config)?, 0, None), None))
    }

    pub async fn begin_search(&self, search: SearchInProcess) -> ApiResult<NextStep> {
        let original = search.setup.original.clone();
        let step = self.begin_next_run(search, 0).await?;
        original.executor.run(Workspace::note_explored).await;
        Ok(step)
    }

    pub fn current_run(&self, workspace: Id) -> Option<Arc<TimedRun>> {
        self.tests.lock().get(&workspace)?.current.clone()
    }

    /// Judges the current run, and begins the next one if there is one.
    pub async fn finish_run(
        &self,
        workspace: Id,
        exit: ClientExit,
        error: String,
        allowed: &[FindingRule],
    ) -> ApiResult<NextStep> {
        let none = || ApiError::mock(409, "no case is under way with this key, or a reset has ended it");
        let current = self.current_run(workspace).ok_or_else(none)?;
        let result = current.finish(exit, error, allowed).await;
        let Some(mut search) = self.tests.lock().get_mut(&workspace).and_then(|test| test.search.take()) else {
            return Ok(NextStep::CaseJudged(current.run.case.clone(), Box::new(result)));
        };
        search.planner.record(result);
        self.begin_next_run(search, current.number + 1).await
    }

    async fn begin_next_run(&self, search: SearchInProcess, number: usize) -> ApiResult<NextStep> {
        let original = search.setup.original.clone();
        let step = self.try_next_run(search, number).await;
        if !matches!(step, Ok(NextStep::Run(_))) {
            self.tests.lock().entry(original.id).and_modify(|test| test.current = None);
            self.registry.replace(original.clone(), &original).await;
        }
        step
    }

    async fn try_next_run(
        &self,
        SearchInProcess { planner, mut setup }: SearchInProcess,
        number: usize,
    ) -> ApiResult<NextStep> {
        let original = setup.original.clone();
        let (planner, Job { case, idle_timeout, .. }) = match planner.next(&original).await? {
            PlannedStep::Run(planner, job) => (planner, *job),
            PlannedStep::Done(summary) => return Ok(original.executor.run(|_| conclude(summary, setup)).await),
        };
        let registry = self.registry.clone();
        let start_copy = move |_: &mut Workspace| (registry.start_copy(&setup.original, &mut setup.template), setup);
        let (copy, setup) = original.executor.run(start_copy).await;
        let (registry, handle, config) = (self.registry.clone(), copy.clone(), setup.config.clone());
        let run = copy.executor.run(move |workspace| arrange(&registry, handle, workspace, case, &config)).await?;
        self.registry.replace(copy, &original).await;
        Ok(self.keep(TimedRun::new(run, number, idle_timeout), Some(SearchInProcess { planner, setup })))
    }

    fn keep(&self, current: Arc<TimedRun>, search: Option<SearchInProcess>) -> NextStep {
        let mut tests = self.tests.lock();
        let test = tests.entry(current.run.workspace.id).or_default();
        (test.current, test.search) = (Some(current.clone()), search);
        NextStep::Run(current)
    }

    /// For a workspace that is reset or forgotten. If a search was under way, this gives the test's own workspace.
    pub fn end(&self, workspace: Id) -> Option<Arc<WorkspaceHandle>> {
        let test = self.tests.lock().remove(&workspace)?;
        test.current?.is_over.send_replace(true);
        Some(test.search?.setup.original)
    }
}

fn conclude(summary: Box<SearchSummary>, SearchSetup { config, replay, .. }: SearchSetup) -> NextStep {
    let text = summary.text(|report| replay.replace("{}", &report.file_name()), Palette::PLAIN);
    if let Some(page) = config.page {
        page.conclude(text.clone());
    }
    NextStep::Searched { summary, text }
}

fn refuse_restart(case: &Case) -> ApiResult<()> {
    ensure(case.group != Some(Group::Restart), || {
        ApiError::invalid(format_args!("{:?} kills its client, so only `agents-mock contract` can run it", case.name))
    })
}

fn add_what_is_arranged(case: &mut Case, Workspace { setup, faults, .. }: &Workspace) {
    for (name, value) in setup.current.settings.changes_from(&setup.fixtures.settings) {
        case.settings.entry(name).or_insert(value);
    }
    add_new(&mut case.scenarios, setup.posted_scenarios().iter().map(|scenario| scenario.source.value()).collect());
    add_new(&mut case.faults, faults.views().map(|fault| fault.spec()).collect());
}

/// A case that this test has saved has them already, without their secrets.
fn add_new(list: &mut Vec<Value>, mut more: Vec<Value>) {
    more.retain(|item| {
        let mut as_saved = item.clone();
        redact_for_a_file([&mut as_saved]);
        !list.contains(item) && !list.contains(&as_saved)
    });
    list.extend(more);
}

/// A run whose function the test calls, while the server watches the time.
pub struct TimedRun {
    pub run: CaseRun,
    /// Rises with each run of a search.
    pub number: usize,
    idle_timeout: Option<Duration>,
    /// Set when its time was up, until the function has ended too.
    result_of_hang: Mutex<Option<RunResult>>,
    is_over: watch::Sender<bool>,
}

impl TimedRun {
    fn new(run: CaseRun, number: usize, idle_timeout: Option<Duration>) -> Arc<Self> {
        Arc::new(Self {
            run,
            number,
            idle_timeout,
            result_of_hang: Mutex::default(),
            is_over: watch::Sender::new(false),
        })
    }

    /// Ends with `true` if the run's time is up, and with `false` if it is over before that.
    pub async fn watch(&self) -> bool {
        let mut is_over = self.is_over.subscribe();
        let exit = tokio::select! {
            _ = is_over.wait_for(|is_over| *is_over) => return false,
            exit = self.run.out_of_time(self.idle_timeout) => exit,
        };
        let result = self.run.judge(exit, &[]).await;
        self.run.add_to_the_page(self.run.snapshot(&result).await, &result);
        self.result_of_hang.lock().get_or_insert(result);
        // This wakes a client that is blocked on a stream or a wait.
        self.run.workspace.executor.run(Workspace::close).await;
        true
    }

    /// How a function ended after its time was up does not count.
    async fn finish(&self, exit: ClientExit, error: String, allowed: &[FindingRule]) -> RunResult {
        self.is_over.send_replace(true);
        let result_of_hang = self.result_of_hang.lock().take();
        if let Some(result) = result_of_hang {
            return result;
        }
        let result = RunResult { output: error, ..self.run.judge(exit, allowed).await };
        self.run.add_to_the_page(self.run.snapshot(&result).await, &result);
        result
    }
}
