//! Cases, `explore` and `approvals`, for a test that calls its client itself. The server plans and judges.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::findings::{ClientExit, FailPolicy, FindingRule, Palette, TestResult, parse_strict};
use crate::harness::approvals::{ApprovalsOptions, ApprovalsTest};
use crate::harness::cases::{Case, Group, ListedCase, Totals, select};
use crate::harness::explore::Options;
use crate::harness::{
    CaseInfo, DEFAULT_TIMEOUT, FailureReport, FunctionEnding, NextStep, RunConfig, SearchSetup, built_in_case,
    starting_cases,
};
use crate::http::extract::{Body, Query, Unread};
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::reply::{Data, Later};
use crate::http::request::Request;
use crate::http::routes;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::Json;
use crate::wire::pattern::Compiler;
use crate::wire::shapes::Shorthand;
use crate::wire::{check, limits};
use crate::workspace::Workspace;

const CONTROL: Handling = Handling::CONTROL;
const STEERING: Handling = Handling { steers_runs: true, ..CONTROL };

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("GET /_mock/cases", "List the built-in cases", CONTROL, list),
        Operation::new("POST /_mock/case", "Begin a run of one case", CONTROL, begin_case),
        Operation::new("POST /_mock/explore", "Begin to explore, with the first run", CONTROL, begin_exploring),
        Operation::new(
            "POST /_mock/approvals",
            "Begin to test approvals, with the first run",
            CONTROL,
            begin_approvals,
        ),
        Operation::new("GET /_mock/case/watch", "Wait until a run is over or its time is up", STEERING, watch),
        Operation::new("POST /_mock/case/next", "Wait for the next run of a search, or its result", STEERING, next)
            .needs_no_room(),
        Operation::new("POST /_mock/case/finish", "End the run, and get the next or the result", STEERING, finish)
            .needs_no_room(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct ListQuery {
    /// Groups to list after the default cases.
    #[serde(default)]
    with: Vec<Group>,
}

fn list(
    _: &mut Workspace,
    _: &Request,
    Query(ListQuery { with }): Query<ListQuery>,
) -> ApiResult<Json<Data<ListedCase>>> {
    let cases = select(&[], &with).map_err(|error| ApiError::mock(500, error))?;
    Ok(Json::of(&Data { data: cases.iter().map(Case::listed).collect() }))
}

/// The name of a built-in case, or a whole one.
#[derive(Deserialize, JsonSchema)]
struct CaseParam(#[schemars(with = "Shorthand<String, Case>")] Value);

impl CaseParam {
    fn read(&self, compiler: &mut Compiler) -> ApiResult<Case> {
        match &self.0 {
            Value::String(name) => built_in_case(name),
            document => Case::parse(document, "unnamed", compiler),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct CaseParams {
    case: CaseParam,
    /// If it does not play as written, it is not tested, and does not fail. The default cases are listed with this.
    #[serde(default)]
    optional: bool,
    /// The name or id of the agent that the client is handed, in place of the case's own. `unattended` never asks.
    agent: Option<String>,
    timeout_ms: Option<u64>,
    #[serde(default)]
    strict: StrictParam,
    #[serde(default)]
    allow: Vec<FindingRule>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ExploreParams {
    /// By default the workspace's scenarios or else a built-in case that fits the agent.
    cases: Vec<CaseParam>,
    /// As for one case.
    agent: Option<String>,
    depth: Option<usize>,
    runs: Option<usize>,
    seed: u64,
    skip: Vec<String>,
    /// How many runs the test can have under way at once. By default, one.
    jobs: Option<usize>,
    timeout_ms: Option<u64>,
    strict: StrictParam,
    allow: Vec<FindingRule>,
    /// For the result's text: how to replay a failure, with `{}` for the name of its file.
    replay: Option<String>,
}

fn run_config(request: &Request, timeout_ms: Option<u64>, policy: FailPolicy) -> ApiResult<RunConfig> {
    check::range("timeout_ms", timeout_ms.unwrap_or(1), 1, limits::DELAY_MS).map_err(ApiError::of_the_mock)?;
    let timeout = timeout_ms.map_or(DEFAULT_TIMEOUT, Duration::from_millis);
    let page = request.app.tests.page(request.handle()?.id);
    Ok(RunConfig { policy, timeout, time_to_start: timeout, routes: &routes::PATTERNS, page, is_a_service: false })
}

fn begin_case(
    workspace: &mut Workspace,
    request: &Request,
    Body(params): Body<CaseParams>,
) -> ApiResult<Json<StepView>> {
    let config = run_config(request, params.timeout_ms, params.strict.policy(params.allow)?)?;
    let mut case = Case { is_optional: params.optional, ..params.case.read(&mut request.compiler())? };
    case.choose_agent(params.agent.as_deref());
    Ok(StepView::of(request.app.tests.begin_case(request.handle()?, workspace, case, &config)?))
}

fn begin_exploring(
    workspace: &mut Workspace,
    request: &Request,
    Body(params): Body<ExploreParams>,
) -> ApiResult<Later<StepView>> {
    let ExploreParams { cases, agent, depth, runs, seed, skip, jobs, timeout_ms, strict, allow, replay } = params;
    check::count("cases", cases.len(), 0, limits::EXPLORED_CASES).map_err(ApiError::of_the_mock)?;
    let compiler = &mut request.compiler();
    let named = cases.iter().map(|case| case.read(compiler)).collect::<ApiResult<_>>()?;
    let mut start = starting_cases(named, !workspace.setup.scenarios.is_empty())?;
    start.cases_mut().iter_mut().for_each(|case| case.choose_agent(agent.as_deref()));
    let (depth, runs) = (depth.unwrap_or(Options::DEFAULT_DEPTH), runs.unwrap_or(Options::DEFAULT_RUNS));
    let setup = search_setup(request, run_config(request, timeout_ms, strict.policy(allow)?)?, jobs, replay)?;
    request.app.tests.begin_exploring(workspace, start, Options { depth, runs, seed, skip }, setup)?;
    next(workspace, request, Unread)
}

fn search_setup(
    request: &Request,
    config: RunConfig,
    jobs: Option<usize>,
    replay: Option<String>,
) -> ApiResult<SearchSetup> {
    let (jobs, replay) = (jobs.unwrap_or(1), replay.unwrap_or_else(|| "{}".into()));
    check::range("jobs", jobs, 1, limits::JOBS).map_err(ApiError::of_the_mock)?;
    Ok(SearchSetup { workspace: request.handle()?, config, jobs, replay })
}

fn next(workspace: &mut Workspace, request: &Request, _: Unread) -> ApiResult<Later<StepView>> {
    let (app, id) = (request.app.clone(), workspace.id);
    Ok(Later(Box::pin(async move { app.tests.next_step(id).await.map(StepView::of) })))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ApprovalsParams {
    /// Their calls with an `expect` are offered too, as are those of the workspace's scenarios.
    cases: Vec<CaseParam>,
    /// As for one case. By default the fixtures' agent if there is just one, or else `cautious`.
    agent: Option<String>,
    /// A call that is not answered in this time counts as held. By default, 2000.
    hold_ms: Option<u64>,
    /// As for exploring.
    jobs: Option<usize>,
    runs: Option<usize>,
    seed: u64,
    timeout_ms: Option<u64>,
    strict: StrictParam,
    allow: Vec<FindingRule>,
    /// As for exploring.
    replay: Option<String>,
}

fn begin_approvals(
    workspace: &mut Workspace,
    request: &Request,
    Body(params): Body<ApprovalsParams>,
) -> ApiResult<Later<StepView>> {
    let ApprovalsParams { cases, agent, hold_ms, jobs, runs, seed, timeout_ms, strict, allow, replay } = params;
    check::count("cases", cases.len(), 0, limits::EXPLORED_CASES).map_err(ApiError::of_the_mock)?;
    check::range("hold_ms", hold_ms.unwrap_or(1), 1, limits::DELAY_MS).map_err(ApiError::of_the_mock)?;
    let (compiler, mut scenarios) = (&mut request.compiler(), workspace.setup.scenarios.clone());
    for case in cases {
        scenarios.extend(case.read(compiler)?.parsed_scenarios(compiler)?);
    }
    let options = ApprovalsOptions {
        hold: hold_ms.map_or(ApprovalsOptions::DEFAULT_HOLD, Duration::from_millis),
        runs: runs.unwrap_or(ApprovalsOptions::DEFAULT_RUNS),
        seed,
        allowed: allow.clone(),
        can_restart: false,
        has_a_person: false,
    };
    let mut test = ApprovalsTest::new(&workspace.setup.fixtures, &scenarios, options)?;
    test.base.choose_agent(agent.as_deref());
    let setup = search_setup(request, run_config(request, timeout_ms, strict.policy(allow)?)?, jobs, replay)?;
    request.app.tests.begin_approvals(workspace, test, setup)?;
    next(workspace, request, Unread)
}

#[derive(Deserialize, JsonSchema)]
struct WatchQuery {
    /// Its number.
    run: usize,
}

#[derive(Serialize, JsonSchema)]
struct Watched {
    /// Then the run has been judged and its streams have ended. Stop the client, and finish the run.
    timed_out: bool,
}

fn watch(workspace: &mut Workspace, request: &Request, Query(query): Query<WatchQuery>) -> ApiResult<Later<Watched>> {
    let run = request.app.tests.find_run(workspace.id, Some(query.run));
    Ok(Later(Box::pin(async move {
        let Some(run) = run else { return Ok(Json::of(&Watched { timed_out: false })) };
        Ok(Json::of(&Watched { timed_out: run.watch().await }))
    })))
}

#[derive(Deserialize, JsonSchema)]
struct FinishParams {
    /// The run's number, if the test has several under way. It then asks for the next step by itself.
    run: Option<usize>,
    exit: FunctionExit,
    /// What was raised, to show beside a failure.
    #[serde(default)]
    error: String,
    /// More rules to waive.
    #[serde(default)]
    allow: Vec<FindingRule>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum FunctionExit {
    Returned,
    /// As a command that exits with a failure.
    Raised,
    /// This fails also where any exit status would pass.
    FailedAssertion,
}

fn finish(
    workspace: &mut Workspace,
    request: &Request,
    Body(params): Body<FinishParams>,
) -> ApiResult<Later<StepView>> {
    check::length("error", &params.error, 0, limits::RAISED_CHARS).map_err(ApiError::of_the_mock)?;
    let exit = match params.exit {
        FunctionExit::Returned => ClientExit::Returned,
        FunctionExit::Raised => ClientExit::Raised,
        FunctionExit::FailedAssertion => ClientExit::FailedAssertion,
    };
    let (app, id) = (request.app.clone(), workspace.id);
    let ending = FunctionEnding { exit, error: params.error, allowed: params.allow };
    Ok(Later(Box::pin(async move { app.tests.finish_run(id, params.run, ending).await.map(StepView::of) })))
}

/// At least one of the two is null.
#[derive(Serialize, JsonSchema)]
struct StepView {
    run: Option<RunView>,
    result: Option<ResultView>,
}

#[derive(Serialize, JsonSchema)]
struct RunView {
    number: usize,
    /// No other run begins until it is finished.
    alone: bool,
    case: CaseInfo,
    /// The variables that a command would get. Null is one that it would not have.
    env: BTreeMap<&'static str, Option<String>>,
}

#[derive(Serialize, JsonSchema)]
struct ResultView {
    /// It did not fail.
    ok: bool,
    result: TestResult,
    /// Of its runs.
    totals: Totals,
    text: String,
    /// It is ok, and the text has warnings, or something that was excused or not tested.
    has_notes: bool,
    /// Of one case: its time was up, so what the client raised after that says nothing.
    timed_out: bool,
    runs: usize,
    /// Of `explore` and `approvals`, one for each cause.
    failures: Vec<FailureView>,
}

#[derive(Serialize, JsonSchema)]
struct FailureView {
    file_name: String,
    /// A case that replays it.
    yaml: String,
}

impl StepView {
    fn of(step: NextStep) -> Json<Self> {
        let result = match step {
            NextStep::Run(timed) => {
                let case = timed.case_run().info.clone();
                let run = RunView { number: timed.number, alone: timed.is_alone(), env: case.variables(), case };
                return Json::of(&Self { run: Some(run), result: None });
            }
            NextStep::Nothing => return Json::of(&Self { run: None, result: None }),
            NextStep::CaseJudged(case, result) => {
                let ok = result.report.ok;
                let has_notes = ok && !result.summary().is_empty();
                let text = format!("{}: {}", case.name, result.details(&case, Palette::PLAIN));
                let timed_out = result.exit.is_hang();
                let (result, totals) = (result.report.result, [result.report.result].into_iter().collect());
                ResultView { ok, result, totals, text, has_notes, timed_out, runs: 1, failures: Vec::new() }
            }
            NextStep::Searched { summary, text } => {
                let view = |report: &FailureReport| FailureView { file_name: report.file_name(), yaml: report.yaml() };
                ResultView {
                    ok: summary.is_ok(),
                    result: if summary.is_ok() { TestResult::Passed } else { TestResult::Failed },
                    totals: summary.totals,
                    text,
                    has_notes: summary.is_ok() && summary.has_notes(),
                    timed_out: false,
                    runs: summary.runs,
                    failures: summary.failures().map(view).collect(),
                }
            }
        };
        Json::of(&Self { run: None, result: Some(result) })
    }
}

/// A boolean, or the text of `AGENTS_MOCK_STRICT`, which the helpers pass on as it is.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct StrictParam(#[schemars(with = "Option<Shorthand<String, bool>>")] Option<Value>);

impl StrictParam {
    fn policy(&self, allowed: Vec<FindingRule>) -> ApiResult<FailPolicy> {
        let is_strict = match &self.0 {
            None => false,
            Some(Value::Bool(is_strict)) => *is_strict,
            Some(Value::String(text)) => parse_strict(text),
            Some(_) => return Err(ApiError::field("strict", "expected true or false")),
        };
        Ok(FailPolicy { allowed, is_strict, ..FailPolicy::default() })
    }
}
