//! Dreams.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::dream::{Dream, DreamCreate, DreamStatus};
use crate::api::record::Resource;
use crate::http::extract::{Body, Query};
use crate::http::handling::{Beta, Handling};
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::runtime::dreams;
use crate::runtime::resources::Shown;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, List, Page, PageQuery, TimeFilter};
use crate::wire::time::Timestamp;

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

fn create(request: &Request, Body(create): Body<DreamCreate>) -> ApiResult<Json<Dream>> {
    dreams::create(request.workspace()?, create)
}

fn retrieve(request: &Request, (): ()) -> ApiResult<Json<Dream>> {
    Ok(request.resources()?.dreams.get(request.param(ID)?)?.json())
}

fn archive(request: &Request, (): ()) -> ApiResult<Json<Dream>> {
    let now = request.workspace()?.clock.now();
    request.resources()?.dreams.edit(request.param(ID)?, |dream| dream.archive(now))
}

fn cancel(request: &Request, (): ()) -> ApiResult<Json<Dream>> {
    dreams::cancel(request.workspace()?, request.param(ID)?)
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

fn list(request: &Request, Query(query): Query<ListQuery>) -> ApiResult<Page<Dream>> {
    let ListQuery { after, before, include_archived, limit, page, statuses } = query;
    let keeps = |dream: &Dream| {
        TimeFilter { after, before, ..TimeFilter::default() }.keeps(dream.created_at)
            && (include_archived || dream.archived_at.is_none())
            && (statuses.is_empty() || statuses.contains(&dream.status))
    };
    request.page(List::newest_first(Dream::TYPE), PageQuery { limit, page }, |paging| {
        Ok(request.resources()?.dreams.cut(paging, ALL_KEYS, keeps).into_page(Dream::json))
    })
}
