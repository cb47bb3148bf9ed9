//! Sets a workspace up for a case.

use std::sync::Arc;

use super::run::{CaseInfo, CaseRun, RunConfig};
use crate::harness::cases::{BUILT_IN, Case, Group, built_in};
use crate::harness::explore::StartingCases;
use crate::project::Fixture;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::pattern::Compiler;
use crate::wire::text::nearest;
use crate::workspace::{Workspace, WorkspaceHandle, WorkspaceRegistry};

/// Far less than suits the service, whose keep-alives are many seconds apart.
const STALL_SECONDS: u64 = 1;
/// Each needs less of the agent than the one before.
const DEFAULTS_TO_EXPLORE: [&str; 4] = ["successive_asks", "custom_tool", "allowed_call", "plain_reply"];

/// What to explore. With no case named, the first that plays of the user's own scenarios and some built-in cases.
pub fn starting_cases(named: Vec<Case>, has_scenarios: bool) -> ApiResult<StartingCases> {
    if !named.is_empty() {
        return Ok(StartingCases::FromEach(named));
    }
    let own = Case { name: "scenarios".into(), about: "Your own scenarios.".into(), ..Case::default() };
    let candidates = has_scenarios.then_some(Ok(own)).into_iter().chain(DEFAULTS_TO_EXPLORE.map(built_in_case));
    let candidates = candidates.map(|case| Ok(Case { is_optional: true, ..case? }));
    Ok(StartingCases::FromTheFirstThatPlays(candidates.collect::<ApiResult<_>>()?))
}

pub fn built_in_case(name: &str) -> ApiResult<Case> {
    let case = built_in(name).map_err(|error| ApiError::mock(500, error))?;
    case.ok_or_else(|| ApiError::invalid(format_args!("no built-in case is named {name:?}")))
}

/// A refusal changes nothing, unless a limit of the workspace is the cause.
pub fn arrange(
    registry: &Arc<WorkspaceRegistry>,
    handle: Arc<WorkspaceHandle>,
    workspace: &mut Workspace,
    case: Case,
    config: &RunConfig,
) -> ApiResult<CaseRun> {
    ensure(!workspace.is_running_a_case(), || {
        ApiError::mock(409, "this workspace has had a case already; POST /_mock/reset first")
    })?;
    let scenarios = case.parsed_scenarios(&mut Compiler::for_a_file())?;
    let (agent_id, environment_id) = find_resources(workspace, &case)?;
    workspace.faults.add(&case.faults, config.routes)?;
    workspace.setup.patch_settings(&case.settings_patch())?;
    workspace.setup.add_scenarios(&scenarios);
    let built_in_agents = BUILT_IN.agents.iter().map(|agent| &agent.record);
    let roster =
        built_in_agents.clone().find(|agent| agent.id == agent_id).and_then(|agent| agent.body.multiagent.as_ref());
    let is_in_the_roster = |id: Id| roster.is_some_and(|roster| roster.members().iter().any(|member| member.id == id));
    let agents = built_in_agents.filter(|agent| agent.id == agent_id || is_in_the_roster(agent.id));
    let environments =
        BUILT_IN.environments.iter().map(|found| &found.record).filter(|found| found.id == environment_id);
    workspace.built_in_agents = agents.clone().map(|agent| agent.body.config.clone()).collect();
    workspace.built_in_environment = environments.clone().next().map(|environment| environment.id);
    workspace.resources.add_missing(agents, environments);
    let environment = workspace.resources.environments.get(environment_id.as_str())?;
    let info = CaseInfo {
        name: case.name.clone(),
        about: case.about.clone(),
        agent_id,
        environment_id,
        environment_key: registry.issue_environment_key(&handle, environment).ok(),
        turns: case.turns(),
        interrupt: case.group == Some(Group::Interrupts),
        stall_seconds: STALL_SECONDS,
    };
    if config.page.is_some() {
        workspace.sessions.keep_deleted();
    }
    workspace.client.start_run(case.interruptible_turns());
    workspace.belongs_to_a_test = true;
    Ok(CaseRun { case: Arc::new(case), info, workspace: handle, registry: registry.clone(), config: config.clone() })
}

/// The case's agent and environment.
pub fn find_resources(workspace: &Workspace, case: &Case) -> ApiResult<(Id, Id)> {
    let (fixtures, resources) = (&workspace.setup.fixtures, &workspace.resources);
    let built_in = BUILT_IN.agents.iter().map(|agent| &agent.record);
    let agents = resources.agents.items().map(|history| history.latest()).chain(built_in);
    let agents = agents.map(|agent| (agent.id, agent.body.config.name.as_str()));
    let built_in = BUILT_IN.environments.iter().map(|environment| &environment.record);
    let environments = built_in.chain(resources.environments.items()).map(|found| (found.id, found.body.name.as_str()));
    let agent = match &case.agent {
        Some(wanted) => find(case, "agent", fixtures.current_text(wanted), agents.collect()),
        None => default_id(&fixtures.agents, &BUILT_IN.agents),
    };
    let environment = match &case.environment {
        Some(wanted) => find(case, "environment", fixtures.current_text(wanted), environments.collect()),
        None => default_id(&fixtures.environments, &BUILT_IN.environments),
    };
    Ok((agent?, environment?))
}

fn find(case: &Case, kind: &str, wanted: &str, known: Vec<(Id, &str)>) -> ApiResult<Id> {
    if let Some((id, _)) = known.iter().find(|(id, name)| id.as_str() == wanted || *name == wanted) {
        return Ok(*id);
    }
    let nearest = nearest(wanted, known.iter().map(|(_, name)| name)).unwrap_or(&"");
    Err(ApiError::invalid(format_args!(
        "the case {:?} names the {kind} {wanted:?}, which the fixtures lack; the nearest is {nearest:?}",
        case.name
    )))
}

fn default_id<T>(of_user: &[Fixture<T>], built_in: &[Fixture<T>]) -> ApiResult<Id> {
    let fixture = if let [only] = of_user { Some(only) } else { built_in.last() };
    Ok(fixture.ok_or_else(|| ApiError::mock(500, "the built-in fixtures did not load"))?.record.id)
}
