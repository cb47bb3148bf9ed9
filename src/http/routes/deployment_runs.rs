//! The runs of deployments.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::deployment::{Deployment, DeploymentRun, Trigger};
use crate::api::record::Resource;
use crate::http::extract::Query;
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, List, Page, PageQuery, TimeFilter};
use crate::wire::time::Timestamp;
use crate::workspace::Workspace;
use crate::workspace::resources::Shown;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("GET /v1/deployment_runs", "List runs of deployments", Handling::API, list),
        Operation::new("GET /v1/deployment_runs/{deployment_run_id}", "Get a run", Handling::API, retrieve),
    ]
}

fn retrieve(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<DeploymentRun>> {
    Ok(workspace.resources.deployment_runs.get(request.param("deployment_run_id")?)?.json())
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum TriggerType {
    Manual,
    Schedule,
}

#[derive(Deserialize, JsonSchema)]
struct ListQuery {
    #[serde(rename = "created_at[gt]")]
    after: Option<Timestamp>,
    #[serde(rename = "created_at[gte]")]
    since: Option<Timestamp>,
    #[serde(rename = "created_at[lt]")]
    before: Option<Timestamp>,
    #[serde(rename = "created_at[lte]")]
    until: Option<Timestamp>,
    deployment_id: Option<String>,
    has_error: Option<bool>,
    limit: Option<i64>,
    page: Option<String>,
    trigger_type: Option<TriggerType>,
}

fn list(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<ListQuery>,
) -> ApiResult<Page<DeploymentRun>> {
    let ListQuery { after, since, before, until, deployment_id, has_error, limit, page, trigger_type } = query;
    let deployment = deployment_id.as_deref().map(Deployment::parse_id).transpose()?;
    let keeps = |run: &DeploymentRun| {
        TimeFilter { after, since, before, until }.keeps(run.created_at)
            && deployment.is_none_or(|id| id == run.deployment_id)
            && has_error.is_none_or(|has_error| has_error == run.error.is_some())
            && trigger_type.is_none_or(|kind| (kind == TriggerType::Manual) == (run.trigger_context == Trigger::Manual))
    };
    let list = List { max_limit: 1000, ..List::newest_first(DeploymentRun::TYPE) };
    request.page(workspace, list, PageQuery { limit, page }, |workspace, paging| {
        Ok(workspace.resources.deployment_runs.cut(paging, ALL_KEYS, keeps).into_page(DeploymentRun::json))
    })
}
