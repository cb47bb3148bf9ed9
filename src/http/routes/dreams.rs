//! Dreams.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::dream::{Dream, DreamCreate, DreamStatus};
use crate::api::record::Resource;
use crate::http::extract::{Body, Query};
use crate::http::handling::{Beta, Handling};
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, List, Page, PageQuery, TimeFilter};
use crate::wire::time::Timestamp;
use crate::workspace::resources::Shown;
use crate::workspace::{Workspace, dreams};

const DREAMS: Handling = Handling { beta: Beta::required("dreaming-2026-04-21"), ..Handling::API };
const ID: &str = "dream_id";

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/dreams", "Create a dream", DREAMS, create),
        Operation::new("GET /v1/dreams", "List dreams", DREAMS, list),
        Operation::new("GET /v1/dreams/{dream_id}", "Get a dream", DREAMS, retrieve),
        Operation::new("POST /v1/dreams/{dream_id}/archive", "Archive a dream that has ended", DREAMS, archive)
            .needs_no_room(),
        Operation::new("POST /v1/dreams/{dream_id}/cancel", "Cancel a dream", DREAMS, cancel).needs_no_room(),
    ]
}

fn create(workspace: &mut Workspace, _: &Request, Body(create): Body<DreamCreate>) -> ApiResult<Json<Dream>> {
    dreams::create(workspace, create)
}

fn retrieve(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<Dream>> {
    Ok(workspace.resources.dreams.get(request.param(ID)?)?.json())
}

fn archive(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<Dream>> {
    let now = workspace.clock.now();
    workspace.resources.dreams.edit(request.param(ID)?, |dream| dream.archive(now))
}

fn cancel(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<Dream>> {
    dreams::cancel(workspace, request.param(ID)?)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ListQuery {
    #[serde(rename = "created_at[gt]")]
    after: Option<Timestamp>,
    #[serde(rename = "created_at[lt]")]
    before: Option<Timestamp>,
    include_archived: bool,
    limit: Option<i64>,
    page: Option<String>,
    #[serde(rename = "statuses[]", alias = "statuses")]
    statuses: Vec<DreamStatus>,
}

fn list(workspace: &mut Workspace, request: &Request, Query(query): Query<ListQuery>) -> ApiResult<Page<Dream>> {
    let ListQuery { after, before, include_archived, limit, page, statuses } = query;
    let keeps = |dream: &Dream| {
        TimeFilter { after, before, ..TimeFilter::default() }.keeps(dream.created_at)
            && (include_archived || dream.archived_at.is_none())
            && (statuses.is_empty() || statuses.contains(&dream.status))
    };
    request.page(workspace, List::newest_first(Dream::TYPE), PageQuery { limit, page }, |workspace, paging| {
        Ok(workspace.resources.dreams.cut(paging, ALL_KEYS, keeps).into_page(Dream::json))
    })
}
