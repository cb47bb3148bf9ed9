//! Agents and their versions.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::agent::{Agent, AgentCreate, AgentUpdate};
use crate::api::record::Record;
use crate::http::operation::{Body, Call, Query, Routes};
use crate::http::reply::Json;
use crate::runtime::{AgentHistory, render};
use crate::wire::check;
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::page::{List, Page, PageQuery, time_keys};
use crate::wire::time::Timestamp;

pub fn register(routes: &mut Routes) {
    routes.add("POST /v1/agents", "Create an agent", create);
    routes.add("GET /v1/agents", "List agents", list);
    routes.add("GET /v1/agents/{agent_id}", "Get an agent", retrieve);
    routes.add("POST /v1/agents/{agent_id}", "Update an agent", update);
    routes.add("POST /v1/agents/{agent_id}/archive", "Archive an agent", super::archive::<AgentHistory>);
    routes.add("GET /v1/agents/{agent_id}/versions", "List an agent's versions", versions);
}

fn create(call: &mut Call, Body(create): Body<AgentCreate>) -> ApiResult<Json<Record<Agent>>> {
    call.workspace()?.create_agent(create).map(Json::from)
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

fn list(call: &mut Call, Query(query): Query<ListQuery>) -> ApiResult<Page> {
    let keys = time_keys([None, query.since, None, query.until]);
    call.page(List::newest_first("agent"), PageQuery { limit: query.limit, page: query.page }, None, |paging| {
        Ok(call.workspace()?.resources.lock().agents.page(paging, keys, query.include_archived))
    })
}

#[derive(Deserialize, JsonSchema)]
struct VersionQuery {
    version: Option<i64>,
}

fn retrieve(call: &mut Call, Query(VersionQuery { version }): Query<VersionQuery>) -> ApiResult<Json<Record<Agent>>> {
    check::version("version", version)?;
    let agent = call.workspace()?.resources.lock().agents.get(call.ids()[0])?.version(version);
    agent.map(|agent| render(&agent).into()).ok_or_else(|| ApiError::new(404, "Agent version not found."))
}

/// Observed: on an update, the paths in errors start with `agent.`.
struct UpdateBody(AgentUpdate);

impl crate::http::operation::Input for UpdateBody {
    fn read(call: &Call) -> ApiResult<Self> {
        decode(&call.json()?).map(Self).map_err(|error| error.under("agent"))
    }

    fn describe(generator: &mut schemars::SchemaGenerator) -> serde_json::Value {
        Body::<AgentUpdate>::describe(generator)
    }
}

fn update(call: &mut Call, UpdateBody(update): UpdateBody) -> ApiResult<Json<Record<Agent>>> {
    call.workspace()?.update_agent(call.ids()[0], update).map(Json::from)
}

fn versions(call: &mut Call, Query(query): Query<PageQuery>) -> ApiResult<Page> {
    call.page(List::newest_first("agent_version"), query, None, |paging| {
        Ok(call.workspace()?.resources.lock().agents.get(call.ids()[0])?.versions(paging))
    })
}
