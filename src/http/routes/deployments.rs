//! Deployments.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::deployment::{
    Deployment, DeploymentCreate, DeploymentRun, DeploymentStatus, DeploymentUpdate, DeploymentView, PausedReason,
};
use crate::api::record::{Record, Resource};
use crate::http::extract::{Body, Query};
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::request::{Request, use_current_id};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, List, Page, PageQuery, TimeFilter};
use crate::wire::time::Timestamp;
use crate::workspace::resources::stored;
use crate::workspace::{Workspace, deployments};

const API: Handling = Handling::API;
const ID: &str = "deployment_id";

type DeploymentJson = Json<DeploymentView<'static>>;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/deployments", "Create a deployment", API, create),
        Operation::new("GET /v1/deployments", "List deployments", API, list),
        Operation::new("GET /v1/deployments/{deployment_id}", "Get a deployment", API, retrieve),
        Operation::new("POST /v1/deployments/{deployment_id}", "Update a deployment", API, update),
        Operation::new("POST /v1/deployments/{deployment_id}/archive", "Archive a deployment", API, archive)
            .needs_no_room(),
        Operation::new("POST /v1/deployments/{deployment_id}/pause", "Pause its schedule", API, pause).needs_no_room(),
        Operation::new("POST /v1/deployments/{deployment_id}/unpause", "Resume its schedule", API, unpause),
        Operation::new("POST /v1/deployments/{deployment_id}/run", "Run a deployment now", API, run),
    ]
}

fn show(deployment: &Record<Deployment>, workspace: &Workspace) -> ApiResult<DeploymentJson> {
    Ok(Json::sorted(&deployment.view(workspace.clock.now())))
}

fn create(workspace: &mut Workspace, _: &Request, Body(create): Body<DeploymentCreate>) -> ApiResult<DeploymentJson> {
    show(&deployments::create(workspace, create)?, workspace)
}

fn retrieve(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<DeploymentJson> {
    show(workspace.resources.deployments.get(request.param(ID)?)?, workspace)
}

fn update(
    workspace: &mut Workspace,
    request: &Request,
    Body(update): Body<DeploymentUpdate>,
) -> ApiResult<DeploymentJson> {
    show(&deployments::update(workspace, request.param(ID)?, update)?, workspace)
}

fn archive(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<DeploymentJson> {
    stored::archive::<Record<Deployment>>(&mut workspace.resources, (), request.param(ID)?)?;
    retrieve(workspace, request, ())
}

fn pause(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<DeploymentJson> {
    show(&deployments::set_paused(workspace, request.param(ID)?, Some(PausedReason::Manual))?, workspace)
}

fn unpause(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<DeploymentJson> {
    show(&deployments::set_paused(workspace, request.param(ID)?, None)?, workspace)
}

fn run(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<DeploymentRun>> {
    Ok(Json::of(&deployments::run_by_hand(workspace, request.param(ID)?)?))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ListQuery {
    agent_id: Option<String>,
    #[serde(rename = "created_at[gte]")]
    since: Option<Timestamp>,
    #[serde(rename = "created_at[lte]")]
    until: Option<Timestamp>,
    include_archived: bool,
    limit: Option<i64>,
    page: Option<String>,
    status: Option<DeploymentStatus>,
}

impl ListQuery {
    fn keeps(&self, deployment: &Record<Deployment>) -> bool {
        (self.include_archived || !deployment.is_archived())
            && TimeFilter::inclusive(self.since, self.until).keeps(deployment.created_at)
            && self.agent_id.as_ref().is_none_or(|id| id == deployment.body.agent.id.as_str())
            && self.status.is_none_or(|status| status == deployment.body.status())
    }
}

fn list(
    workspace: &mut Workspace,
    request: &Request,
    Query(mut query): Query<ListQuery>,
) -> ApiResult<Page<DeploymentView<'static>>> {
    use_current_id(workspace, &mut query.agent_id);
    ensure(query.status.is_none() || !query.include_archived, || {
        ApiError::field("status", "cannot be combined with include_archived")
    })?;
    let (now, page) = (workspace.clock.now(), PageQuery { limit: query.limit, page: query.page.clone() });
    request.page(workspace, List::newest_first(Deployment::TYPE), page, |workspace, paging| {
        let resources = &workspace.resources;
        let cut = resources.deployments.cut(paging, ALL_KEYS, |deployment| query.keeps(deployment));
        Ok(cut.into_page(|deployment| -> DeploymentJson { Json::sorted(&deployment.view(now)) }))
    })
}
