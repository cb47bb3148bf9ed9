//! Agents and their versions.

use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::Value;

use super::common;
use super::common::Routed;
use crate::api::agent::{AgentCreate, AgentUpdate, AgentView};
use crate::http::extract::{Body, FromRequest, Query};
use crate::http::handling::{Beta, Handling};
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::wire::check;
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, List, Page, PageQuery, TimeFilter};
use crate::wire::time::Timestamp;
use crate::workspace::Workspace;
use crate::workspace::resources::{AgentHistory, Item, Shown, agents};

const API: Handling = Handling::API;

pub fn operations() -> Vec<Operation> {
    // Observed: without the beta this route exists, and takes another body.
    let refusal = || ApiError::invalid("Failed to parse request body: unknown field \"model\"");
    vec![
        Operation::new("POST /v1/agents", "Create an agent", API, create).beta(Beta::managed_agents_or(refusal)),
        Operation::new("GET /v1/agents", "List agents", API, list),
        Operation::new("GET /v1/agents/{agent_id}", "Get an agent", API, retrieve),
        Operation::new("POST /v1/agents/{agent_id}", "Update an agent", API, update),
        Operation::new("POST /v1/agents/{agent_id}/archive", "Archive an agent", API, common::archive::<AgentHistory>)
            .needs_no_room(),
        Operation::new("GET /v1/agents/{agent_id}/versions", "List an agent's versions", API, versions),
    ]
}

impl Routed for AgentHistory {
    const ID: &'static str = "agent_id";

    fn parent(_: &Request) -> ApiResult<()> {
        Ok(())
    }
}

fn create(
    workspace: &mut Workspace,
    _: &Request,
    Body(create): Body<AgentCreate>,
) -> ApiResult<Json<AgentView<'static>>> {
    agents::create(&mut workspace.resources, create)
}

#[derive(Deserialize, JsonSchema)]
struct ListQuery {
    #[serde(rename = "created_at[gte]")]
    since: Option<Timestamp>,
    #[serde(rename = "created_at[lte]")]
    until: Option<Timestamp>,
    #[serde(default)]
    include_archived: bool,
    limit: Option<i64>,
    page: Option<String>,
}

fn list(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<ListQuery>,
) -> ApiResult<Page<AgentView<'static>>> {
    let ListQuery { since, until, include_archived, limit, page } = query;
    let times = TimeFilter { since, until, ..TimeFilter::default() };
    let keep = |agent: &AgentHistory| times.keeps(agent.created_at()) && (include_archived || !agent.is_archived());
    request.page(workspace, List::newest_first("agent"), PageQuery { limit, page }, |workspace, paging| {
        Ok(workspace.resources.agents.cut(paging, ALL_KEYS, keep).into_page(AgentHistory::json))
    })
}

#[derive(Deserialize, JsonSchema)]
struct VersionQuery {
    version: Option<i64>,
}

fn retrieve(
    workspace: &mut Workspace,
    request: &Request,
    Query(VersionQuery { version }): Query<VersionQuery>,
) -> ApiResult<Json<AgentView<'static>>> {
    check::version("version", version)?;
    let agent = workspace.resources.agents.get(request.param("agent_id")?)?.version(version);
    let agent = agent.ok_or_else(|| ApiError::new(404, "Agent version not found."))?;
    Ok(Json::sorted(&agent.view()))
}

/// Observed: on an update, the paths in errors start with `agent.`.
struct UpdateBody(AgentUpdate);

impl FromRequest for UpdateBody {
    fn read(request: &Request) -> ApiResult<Self> {
        decode(&request.json()?).map(Self).map_err(|error| error.under("agent"))
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        Body::<AgentUpdate>::describe(generator)
    }
}

fn update(
    workspace: &mut Workspace,
    request: &Request,
    UpdateBody(update): UpdateBody,
) -> ApiResult<Json<AgentView<'static>>> {
    agents::update(&mut workspace.resources, request.param("agent_id")?, update)
}

fn versions(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<PageQuery>,
) -> ApiResult<Page<AgentView<'static>>> {
    request.page(workspace, List::newest_first("agent_version"), query, |workspace, paging| {
        Ok(workspace.resources.agents.get(request.param("agent_id")?)?.versions(paging))
    })
}
