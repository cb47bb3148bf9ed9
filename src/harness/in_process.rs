//! Cases, `explore` and `approvals` for a test that calls its client itself. It keeps its key, so its client can outlive a run.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::approvals::ApprovalsTest;
use super::arrange::{arrange, find_resources};
use super::cases::{Case, Group, RunResult};
use super::explore::{Explorer, Options, StartingCases};
use super::failure::FailureReport;
use super::function::{FunctionSearch, PlannedSearch, SearchStep, TimedRun};
use super::run::RunConfig;
use super::shared_key::SharedKeyRuns;
use super::summary::SearchSummary;
use crate::findings::{ClientExit, FindingRule, Palette};
use crate::inspector::snapshots::Snapshots;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::redact::redact_for_a_file;
use crate::workspace::{Workspace, WorkspaceHandle, WorkspaceRegistry};

/// What the server keeps for such tests, by the id of their workspace, until that is reset.
pub struct InProcessTests {
    registry: Arc<WorkspaceRegistry>,
    tests: Mutex<HashMap<Id, TestState>>,
}

#[derive(Default)]
struct TestState {
    /// Those that the test has been given and has not finished, oldest first.
    runs: Vec<Arc<TimedRun>>,
    /// With how to replay a failure, which has `{}` for the name of its file.
    search: Option<(Arc<FunctionSearch>, String)>,
    /// Set if the test will save a page. The runs of its cases are collected here.
    page: Option<Arc<Snapshots>>,
}

/// How a test wants `explore` or `approvals` run.
pub struct SearchSetup {
    pub workspace: Arc<WorkspaceHandle>,
    pub config: RunConfig,
    /// How many runs it can have under way at once.
    pub jobs: usize,
    pub replay: String,
}

/// What a test does next.
pub enum NextStep {
    Run(Arc<TimedRun>),
    /// It has finished one run of several, and asks for the next by itself.
    Nothing,
    CaseJudged(Arc<Case>, Box<RunResult>),
    Searched {
        summary: Box<SearchSummary>,
        text: String,
    },
}

/// How a test's function has ended.
pub struct FunctionEnding {
    pub exit: ClientExit,
    pub error: String,
    /// More rules to waive.
    pub allowed: Vec<FindingRule>,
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
        let run = TimedRun::of_a_case(arrange(&self.registry, handle, workspace, case, config)?);
        self.tests.lock().entry(workspace.id).or_default().runs.push(run.clone());
        Ok(NextStep::Run(run))
    }

    /// What the test has arranged so far becomes part of each case.
    pub fn begin_exploring(
        &self,
        workspace: &mut Workspace,
        mut start: StartingCases,
        options: Options,
        setup: SearchSetup,
    ) -> ApiResult<()> {
        start.cases_mut().iter_mut().try_for_each(|base| self.prepare(base, workspace))?;
        self.begin_search(workspace, PlannedSearch::Explore(Box::new(Explorer::new(start, options)?)), setup);
        Ok(())
    }

    /// The same, but for the test's scenarios, which would play in place of the offered calls.
    pub fn begin_approvals(
        &self,
        workspace: &mut Workspace,
        mut test: ApprovalsTest,
        setup: SearchSetup,
    ) -> ApiResult<()> {
        self.prepare(&mut test.base, workspace)?;
        test.base.scenarios.clear();
        self.begin_search(workspace, PlannedSearch::Approvals(Box::new(test)), setup);
        Ok(())
    }

    fn prepare(&self, base: &mut Case, workspace: &Workspace) -> ApiResult<()> {
        let is_searching = self.tests.lock().get(&workspace.id).is_some_and(|test| test.search.is_some());
        ensure(!workspace.is_running_a_case() && !is_searching, || {
            ApiError::mock(409, "a case or an exploration is under way with this key; POST /_mock/reset ends it")
        })?;
        refuse_restart(base)?;
        find_resources(workspace, base)?;
        add_what_is_arranged(base, workspace);
        Ok(())
    }

    fn begin_search(&self, workspace: &mut Workspace, planned: PlannedSearch, setup: SearchSetup) {
        let SearchSetup { workspace: original, config, jobs, replay } = setup;
        let runs = SharedKeyRuns::new(self.registry.clone(), original, workspace.template(), config, jobs);
        let search = Arc::new(FunctionSearch::begin(planned, runs));
        self.tests.lock().entry(workspace.id).or_default().search = Some((search, replay));
    }

    /// Waits until the next run of a search may begin, or the search is over.
    pub async fn next_step(&self, workspace: Id) -> ApiResult<NextStep> {
        let search = self.tests.lock().get(&workspace).and_then(|test| test.search.clone());
        let (search, replay) = search.ok_or_else(no_run)?;
        let summary = match search.next_step().await.ok_or_else(no_run)? {
            SearchStep::Run(run) => {
                if run.number == 0 {
                    search.runs.original.executor.run(Workspace::note_explored).await;
                }
                self.tests.lock().get_mut(&workspace).ok_or_else(no_run)?.runs.push(run.clone());
                return Ok(NextStep::Run(run));
            }
            SearchStep::Done(summary) => summary,
        };
        search.stop().await;
        self.tests.lock().entry(workspace).and_modify(|test| test.search = None);
        let (summary, page) = (summary?, search.runs.config.page.clone());
        let conclude = move |_: &mut Workspace| {
            let replay = |report: &FailureReport| replay.replace("{}", &report.file_name());
            let text = summary.text(replay, Palette::PLAIN);
            if let Some(page) = &page {
                summary.add_failures_to_page(page, replay);
                page.conclude(text.clone());
            }
            NextStep::Searched { summary, text }
        };
        Ok(search.runs.original.executor.run(conclude).await)
    }

    /// With no number, the newest.
    pub fn find_run(&self, workspace: Id, number: Option<usize>) -> Option<Arc<TimedRun>> {
        let tests = self.tests.lock();
        tests.get(&workspace)?.runs.iter().rfind(|run| number.is_none_or(|number| run.number == number)).cloned()
    }

    /// Judges the run. With no number it is the newest, and the search goes on to its next step.
    pub async fn finish_run(
        &self,
        workspace: Id,
        number: Option<usize>,
        ending: FunctionEnding,
    ) -> ApiResult<NextStep> {
        let run = self.find_run(workspace, number).ok_or_else(no_run)?;
        if let Some(result) = run.finish(ending.exit, ending.error, &ending.allowed).await {
            return Ok(NextStep::CaseJudged(run.case_run().case.clone(), Box::new(result)));
        }
        self.tests.lock().entry(workspace).and_modify(|test| test.runs.retain(|other| other.number != run.number));
        if number.is_some() { Ok(NextStep::Nothing) } else { self.next_step(workspace).await }
    }

    /// For a workspace that is reset or forgotten.
    pub async fn end(&self, workspace: Id) {
        let Some(test) = self.tests.lock().remove(&workspace) else { return };
        test.runs.iter().for_each(|run| run.call_off());
        if let Some((search, _)) = test.search {
            search.stop().await;
        }
    }
}

fn no_run() -> ApiError {
    ApiError::mock(409, "no case is under way with this key, or a reset has ended it")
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
