//! Sets a workspace up for a case.

use std::sync::Arc;

use super::run::{CaseInfo, CaseRun, RunConfig};
use crate::harness::cases::{BUILT_IN, Case, Group, built_in};
use crate::project::Fixture;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::pattern::Compiler;
use crate::wire::text::nearest;
use crate::workspace::{Workspace, WorkspaceHandle, WorkspaceRegistry};

/// Far less than suits the service, whose keep-alives are many seconds apart.
const STALL_SECONDS: u64 = 1;
const DEFAULT_TO_EXPLORE: &str = "successive_asks";

/// What to explore when no case is named: the user's own scenarios, if there are any.
pub fn default_case(has_scenarios: bool) -> ApiResult<Case> {
    if !has_scenarios {
        return built_in_case(DEFAULT_TO_EXPLORE);
    }
    Ok(Case { name: "scenarios".into(), about: "Your own scenarios.".into(), ..Case::default() })
}

pub fn built_in_case(name: &str) -> ApiResult<Case> {
    let case = built_in(name).map_err(|error| ApiError::mock(500, error))?;
    case.ok_or_else(|| ApiError::invalid(format_args!("no built-in case is named {name:?}")))
}

/// A refusal changes nothing, unless a limit of the workspace is the cause.
pub fn arrange(
    registry: &WorkspaceRegistry,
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
    let uses_built_in_agent = BUILT_IN.agents.iter().any(|agent| agent.record.id == agent_id);
    let agents = BUILT_IN.agents.iter().map(|agent| &agent.record).filter(|_| uses_built_in_agent);
    let environments =
        BUILT_IN.environments.iter().map(|found| &found.record).filter(|found| found.id == environment_id);
    workspace.built_in_agents = agents.clone().map(|agent| agent.body.config.clone()).collect();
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
    workspace.client.start_run();
    Ok(CaseRun { case: Arc::new(case), info, workspace: handle, config: config.clone() })
}

/// The case's agent and environment.
pub fn find_resources(workspace: &Workspace, case: &Case) -> ApiResult<(Id, Id)> {
    let (fixtures, resources) = (&workspace.setup.fixtures, &workspace.resources);
    let built_in = BUILT_IN.agents.iter().map(|agent| &agent.record);
    let agents = built_in.chain(resources.agents.items().map(|history| history.latest()));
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
