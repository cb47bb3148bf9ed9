//! Memory stores.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::{Routed, archive, delete, retrieve};
use crate::api::memory::{MemoryStore, MemoryStoreCreate, MemoryStoreUpdate, MemoryStoreView};
use crate::api::record::Resource;
use crate::http::extract::{Body, Query};
use crate::http::handling::{Beta, Handling};
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::wire::error::ApiResult;
use crate::wire::page::{ALL_KEYS, List, Page, PageQuery, TimeFilter};
use crate::wire::time::Timestamp;
use crate::workspace::Workspace;
use crate::workspace::resources::memory_stores::StoreJson;
use crate::workspace::resources::{Item, Memories, Shown, memory_stores};

pub const STORES: Handling =
    Handling { beta: Beta::InsteadOfManagedAgents("agent-memory-2026-07-22"), ..Handling::API };

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/memory_stores", "Create a memory store", STORES, create),
        Operation::new("GET /v1/memory_stores", "List memory stores", STORES, list),
        Operation::new("GET /v1/memory_stores/{memory_store_id}", "Get a memory store", STORES, retrieve::<Memories>),
        Operation::new("POST /v1/memory_stores/{memory_store_id}", "Update a memory store", STORES, update),
        Operation::new(
            "DELETE /v1/memory_stores/{memory_store_id}",
            "Delete a memory store",
            STORES,
            delete::<Memories>,
        ),
        Operation::new(
            "POST /v1/memory_stores/{memory_store_id}/archive",
            "Archive a memory store",
            STORES,
            archive::<Memories>,
        )
        .needs_no_room(),
    ]
}

impl Routed for Memories {
    const ID: &'static str = "memory_store_id";

    fn parent(_: &Request) -> ApiResult<()> {
        Ok(())
    }
}

fn create(workspace: &mut Workspace, _: &Request, Body(create): Body<MemoryStoreCreate>) -> ApiResult<StoreJson> {
    memory_stores::create(&mut workspace.resources, create)
}

fn update(workspace: &mut Workspace, request: &Request, Body(update): Body<MemoryStoreUpdate>) -> ApiResult<StoreJson> {
    memory_stores::update(&mut workspace.resources, request.param(Memories::ID)?, update)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ListQuery {
    #[serde(rename = "created_at[gte]")]
    since: Option<Timestamp>,
    #[serde(rename = "created_at[lte]")]
    until: Option<Timestamp>,
    include_archived: bool,
    limit: Option<i64>,
    page: Option<String>,
}

fn list(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<ListQuery>,
) -> ApiResult<Page<MemoryStoreView<'static>>> {
    let ListQuery { since, until, include_archived, limit, page } = query;
    let times = TimeFilter::inclusive(since, until);
    let keeps = |store: &Memories| times.keeps(store.created_at()) && (include_archived || !store.is_archived());
    request.page(workspace, List::newest_first(MemoryStore::TYPE), PageQuery { limit, page }, |workspace, paging| {
        Ok(workspace.resources.memory_stores.cut(paging, ALL_KEYS, keeps).into_page(Memories::json))
    })
}
