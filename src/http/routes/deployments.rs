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
use crate::http::request::Request;
use crate::runtime::deployments;
use crate::runtime::resources::stored;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, List, Page, PageQuery, TimeFilter};
use crate::wire::time::Timestamp;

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

fn show(request: &Request, deployment: &Record<Deployment>) -> ApiResult<DeploymentJson> {
    Ok(Json::sorted(&deployment.view(request.workspace()?.clock.now())))
}

fn create(request: &Request, Body(create): Body<DeploymentCreate>) -> ApiResult<DeploymentJson> {
    show(request, &deployments::create(request.workspace()?, create)?)
}

fn retrieve(request: &Request, (): ()) -> ApiResult<DeploymentJson> {
    show(request, request.resources()?.deployments.get(request.param(ID)?)?)
}

fn update(request: &Request, Body(update): Body<DeploymentUpdate>) -> ApiResult<DeploymentJson> {
    show(request, &deployments::update(request.workspace()?, request.param(ID)?, update)?)
}

fn archive(request: &Request, (): ()) -> ApiResult<DeploymentJson> {
    stored::archive::<Record<Deployment>>(&mut *request.resources()?, (), request.param(ID)?)?;
    retrieve(request, ())
}

fn pause(request: &Request, (): ()) -> ApiResult<DeploymentJson> {
    show(request, &deployments::set_paused(request.workspace()?, request.param(ID)?, Some(PausedReason::Manual))?)
}

fn unpause(request: &Request, (): ()) -> ApiResult<DeploymentJson> {
    show(request, &deployments::set_paused(request.workspace()?, request.param(ID)?, None)?)
}

fn run(request: &Request, (): ()) -> ApiResult<Json<DeploymentRun>> {
    Ok(Json::of(&deployments::run_by_hand(request.workspace()?, request.param(ID)?)?))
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

fn list(request: &Request, Query(mut query): Query<ListQuery>) -> ApiResult<Page<DeploymentView<'static>>> {
    request.use_current_id(&mut query.agent_id)?;
    ensure(query.status.is_none() || !query.include_archived, || {
        ApiError::field("status", "cannot be combined with include_archived")
    })?;
    let (now, page) = (request.workspace()?.clock.now(), PageQuery { limit: query.limit, page: query.page.clone() });
    request.page(List::newest_first(Deployment::TYPE), page, |paging| {
        let resources = request.resources()?;
        let cut = resources.deployments.cut(paging, ALL_KEYS, |deployment| query.keeps(deployment));
        Ok(cut.into_page(|deployment| -> DeploymentJson { Json::sorted(&deployment.view(now)) }))
    })
}
