//! The memories of a store.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::memory_stores::STORES;
use crate::api::deleted::Deleted;
use crate::api::memory::{Actor, Detail, ListedMemory, Memory, MemoryCreate, MemoryUpdate, MemoryView, Text};
use crate::api::record::Resource;
use crate::api::session::mount::Access;
use crate::http::extract::{Body, Query};
use crate::http::handling::{Authorization, Handling};
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Json;
use crate::wire::page::{List, Page, PageQuery};
use crate::workspace::Workspace;
use crate::workspace::resources::{Memories, Writer};

/// A self-hosted worker syncs the stores of its session.
const MEMORIES: Handling = Handling { authorization: Authorization::ApiKeyOrSessionToken, ..STORES };
const MAX_ITEMS_WITH_CONTENT: i64 = 20;

type MemoryJson = Json<MemoryView<'static>>;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/memory_stores/{memory_store_id}/memories", "Create a memory", MEMORIES, create),
        Operation::new("GET /v1/memory_stores/{memory_store_id}/memories", "List memories", MEMORIES, list),
        Operation::new(
            "GET /v1/memory_stores/{memory_store_id}/memories/{memory_id}",
            "Get a memory",
            MEMORIES,
            retrieve,
        ),
        Operation::new(
            "POST /v1/memory_stores/{memory_store_id}/memories/{memory_id}",
            "Update or rename a memory",
            MEMORIES,
            update,
        ),
        Operation::new(
            "DELETE /v1/memory_stores/{memory_store_id}/memories/{memory_id}",
            "Delete a memory",
            MEMORIES,
            delete,
        ),
    ]
}

/// Reads the store that the path names.
pub fn reading<T>(
    workspace: &mut Workspace,
    request: &Request,
    read: impl FnOnce(&Memories) -> ApiResult<T>,
) -> ApiResult<T> {
    find_actor(workspace, request, Access::ReadOnly)?;
    read(workspace.resources.memory_stores.get(request.param("memory_store_id")?)?)
}

pub fn writing<T>(
    workspace: &mut Workspace,
    request: &Request,
    write: impl FnOnce(&mut Memories, &mut Writer) -> ApiResult<T>,
) -> ApiResult<T> {
    let actor = find_actor(workspace, request, Access::ReadWrite)?;
    let resources = &mut workspace.resources;
    let (memories, mut writer) = resources.write_memories(request.param("memory_store_id")?, actor)?;
    write(memories, &mut writer)
}

/// A session token reaches only what its session has mounted, and its writes count as the session's.
fn find_actor(workspace: &mut Workspace, request: &Request, needed: Access) -> ApiResult<Actor> {
    let store = request.param("memory_store_id")?;
    let Some(session_id) = request.caller.and_then(|caller| caller.session) else {
        return Ok(Actor::key_of(workspace.id));
    };
    let spec = &workspace.sessions.get(session_id.as_str())?.session.record.body;
    let access = spec.memory_mounts().find(|mount| mount.memory_store_id == store).map(|mount| mount.access);
    match access {
        None => Err(ApiError::new(403, "Token not authorized for this memory store")),
        Some(Access::ReadOnly) if needed == Access::ReadWrite => {
            Err(ApiError::new(403, "The memory store is attached to this session as read_only"))
        }
        Some(_) => Ok(Actor::Session { session_id }),
    }
}

/// Documented: a page with content is short, whatever the limit.
pub fn list_showing(name: &'static str, detail: Detail) -> List {
    let list = List::newest_first(name);
    if detail == Detail::Full { List { max_items: MAX_ITEMS_WITH_CONTENT, ..list } } else { list }
}

#[derive(Deserialize, JsonSchema)]
pub struct ViewQuery {
    pub view: Option<Detail>,
}

fn show(memory: &Memory, detail: Detail) -> MemoryJson {
    Json::of(&memory.view(detail))
}

fn create(
    workspace: &mut Workspace,
    request: &Request,
    (Query(query), Body(create)): (Query<ViewQuery>, Body<MemoryCreate>),
) -> ApiResult<MemoryJson> {
    let text = Text::new(&create.content)?;
    let memory = writing(workspace, request, |memories, writer| memories.create(create.path, text, writer))?;
    Ok(show(&memory, query.view.unwrap_or(Detail::Basic)))
}

fn retrieve(workspace: &mut Workspace, request: &Request, Query(query): Query<ViewQuery>) -> ApiResult<MemoryJson> {
    let id = request.param("memory_id")?;
    reading(workspace, request, |memories| Ok(show(memories.get(id)?, query.view.unwrap_or(Detail::Full))))
}

fn update(
    workspace: &mut Workspace,
    request: &Request,
    (Query(query), Body(update)): (Query<ViewQuery>, Body<MemoryUpdate>),
) -> ApiResult<MemoryJson> {
    let id = request.param("memory_id")?;
    let memory = writing(workspace, request, |memories, writer| memories.update(id, update, writer))?;
    Ok(show(&memory, query.view.unwrap_or(Detail::Basic)))
}

#[derive(Deserialize, JsonSchema)]
struct DeleteQuery {
    expected_content_sha256: Option<String>,
}

fn delete(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<DeleteQuery>,
) -> ApiResult<Json<Deleted<Memory>>> {
    let (id, expected) = (request.param("memory_id")?, query.expected_content_sha256.as_deref());
    if let Some(hash) = expected {
        Text::check_hash_format("expected_content_sha256", hash)?;
    }
    Ok(Json::of(&Deleted::new(writing(workspace, request, |memories, writer| memories.delete(id, expected, writer))?)))
}

#[derive(Deserialize, JsonSchema)]
struct ListQuery {
    depth: Option<i64>,
    limit: Option<i64>,
    page: Option<String>,
    path_prefix: Option<String>,
    view: Option<Detail>,
}

#[derive(Serialize, JsonSchema)]
struct MemoryList {
    #[serde(flatten)]
    page: Page<ListedMemory<'static>>,
    /// Observed: it is always empty.
    prefixes: Vec<String>,
}

fn list(workspace: &mut Workspace, request: &Request, Query(query): Query<ListQuery>) -> ApiResult<Json<MemoryList>> {
    let ListQuery { depth, limit, page, path_prefix, view } = query;
    // Observed, although the SDK calls 0 the default.
    ensure(depth.is_none_or(|depth| depth == 1), || {
        ApiError::field("depth", "must be 1").hint("to list at any depth, leave it out")
    })?;
    let (folder, detail) = (path_prefix.as_deref().unwrap_or("/"), view.unwrap_or(Detail::Basic));
    ensure(folder.starts_with('/') && folder.ends_with('/'), || {
        ApiError::field("path_prefix", "must start and end with /")
    })?;
    // The name ties a cursor to its depth.
    let name = if depth.is_some() { "memory folder" } else { Memory::TYPE };
    let page =
        request.page(workspace, list_showing(name, detail), PageQuery { limit, page }, |workspace, paging| {
            reading(workspace, request, |memories| {
                let cut = match depth {
                    Some(_) => memories.list_folder(paging, folder, detail),
                    None => memories.list(paging, folder, detail),
                };
                Ok(cut.into_page(|listed| -> Json<ListedMemory<'static>> { Json::of(&listed) }))
            })
        })?;
    Ok(Json::of(&MemoryList { page, prefixes: Vec::new() }))
}
