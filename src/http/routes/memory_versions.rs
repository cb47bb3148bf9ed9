//! The versions of a store's memories.

use schemars::JsonSchema;
use serde::Deserialize;

use super::memories::{ViewQuery, list_showing, reading, writing};
use super::memory_stores::STORES;
use crate::api::memory::{Change, Detail, MemoryVersion, MemoryVersionView};
use crate::api::record::Resource;
use crate::http::extract::Query;
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, Page, PageQuery, TimeFilter};
use crate::wire::time::Timestamp;
use crate::workspace::Workspace;

type VersionJson = Json<MemoryVersionView<'static>>;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("GET /v1/memory_stores/{memory_store_id}/memory_versions", "List memory versions", STORES, list),
        Operation::new(
            "GET /v1/memory_stores/{memory_store_id}/memory_versions/{memory_version_id}",
            "Get a memory version",
            STORES,
            retrieve,
        ),
        Operation::new(
            "POST /v1/memory_stores/{memory_store_id}/memory_versions/{memory_version_id}/redact",
            "Redact a memory version",
            STORES,
            redact,
        )
        .needs_no_room(),
    ]
}

fn show(version: &MemoryVersion, detail: Detail) -> VersionJson {
    Json::of(&version.view(detail))
}

fn retrieve(workspace: &mut Workspace, request: &Request, Query(query): Query<ViewQuery>) -> ApiResult<VersionJson> {
    let id = request.param("memory_version_id")?;
    reading(workspace, request, |memories| Ok(show(memories.versions.get(id)?, query.view.unwrap_or(Detail::Full))))
}

fn redact(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<VersionJson> {
    let id = request.param("memory_version_id")?;
    writing(workspace, request, |memories, writer| Ok(show(memories.redact(id, writer)?, Detail::Basic)))
}

#[derive(Deserialize, JsonSchema)]
struct ListQuery {
    api_key_id: Option<String>,
    #[serde(rename = "created_at[gte]")]
    since: Option<Timestamp>,
    #[serde(rename = "created_at[lte]")]
    until: Option<Timestamp>,
    limit: Option<i64>,
    memory_id: Option<String>,
    operation: Option<Change>,
    page: Option<String>,
    service_account_id: Option<String>,
    session_id: Option<String>,
    view: Option<Detail>,
}

impl ListQuery {
    fn keeps(&self, version: &MemoryVersion) -> bool {
        let mut actors = [&self.api_key_id, &self.service_account_id, &self.session_id].into_iter().flatten();
        actors.all(|id| id == version.created_by.id().as_str())
            && TimeFilter::inclusive(self.since, self.until).keeps(version.created_at)
            && self.memory_id.as_ref().is_none_or(|id| id == version.memory.as_str())
            && self.operation.is_none_or(|change| change == version.change)
    }
}

fn list(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<ListQuery>,
) -> ApiResult<Page<MemoryVersionView<'static>>> {
    let (detail, page) =
        (query.view.unwrap_or(Detail::Basic), PageQuery { limit: query.limit, page: query.page.clone() });
    request.page(workspace, list_showing(MemoryVersion::TYPE, detail), page, |workspace, paging| {
        reading(workspace, request, |memories| {
            let cut = memories.versions.cut(paging, ALL_KEYS, |version| query.keeps(version));
            Ok(cut.into_page(|version| show(version, detail)))
        })
    })
}
