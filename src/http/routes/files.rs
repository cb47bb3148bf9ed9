//! Files.

use axum::http::HeaderValue;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::common::{Routed, delete, retrieve};
use crate::api::file::{File, NewFile};
use crate::findings::SessionAction;
use crate::http::extract::{FromRequest, Query};
use crate::http::handling::{Beta, BodyLimit, Handling};
use crate::http::operation::Operation;
use crate::http::reply::Download;
use crate::http::request::Request;
use crate::http::response::response;
use crate::http::{form, gates};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, List, Order, Page, PageQuery, Paging};
use crate::workspace::Workspace;
use crate::workspace::resources::{Shown, files};

const FILES: Handling = Handling { beta: Beta::Ignored, ..Handling::API };
/// Older SDKs send this, and page files by id instead of by cursor.
const PAGING_BY_ID_BETA: &str = "files-api-2025-04-14";

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/files", "Upload a file", FILES, upload).body_limit(BodyLimit::Upload),
        Operation::new("GET /v1/files", "List files", FILES, list),
        Operation::new("GET /v1/files/{file_id}", "Get a file's metadata", FILES, retrieve::<File>),
        Operation::new("GET /v1/files/{file_id}/content", "Download a file that a session made", FILES, download),
        Operation::new("DELETE /v1/files/{file_id}", "Delete a file", FILES, delete::<File>),
    ]
}

impl Routed for File {
    const ID: &'static str = "file_id";

    fn parent(_: &Request) -> ApiResult<()> {
        Ok(())
    }
}

struct Upload {
    file: NewFile,
    expires_in_seconds: Option<u64>,
}

impl FromRequest for Upload {
    fn read(request: &Request) -> ApiResult<Self> {
        let mut file = None;
        let mut expires_in_seconds = None;
        for part in form::read(request)? {
            match part.name.as_str() {
                "file" if file.is_none() => {
                    file = Some(NewFile { name: part.filename, mime_type: part.mime_type, content: part.content });
                }
                "expires_in_seconds" if expires_in_seconds.is_none() => {
                    let seconds = part.text()?.parse().unwrap_or(0);
                    check::range("expires_in_seconds", seconds, 3600, 7_776_000)?;
                    expires_in_seconds = Some(seconds);
                }
                name => {
                    let message = format!("Failed to parse request body: unknown or repeated field {name:?}");
                    return Err(ApiError::invalid(message));
                }
            }
        }
        Ok(Self { file: file.ok_or_else(|| ApiError::field("file", "Field required"))?, expires_in_seconds })
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        let file = json!({ "type": "string", "format": "binary" });
        form::describe("file", json!({ "file": file, "expires_in_seconds": { "type": "integer" } }))
    }
}

fn upload(workspace: &mut Workspace, _: &Request, upload: Upload) -> ApiResult<Json<File>> {
    files::upload(&mut workspace.resources, upload.file, upload.expires_in_seconds)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ListQuery {
    #[serde(rename = "ids[]", alias = "ids")]
    ids: Vec<String>,
    limit: Option<i64>,
    page: Option<String>,
    scope_id: Option<String>,
    after_id: Option<String>,
    before_id: Option<String>,
}

impl ListQuery {
    fn list(&self) -> List {
        let default_limit = if self.ids.is_empty() { 20 } else { 100 };
        List { default_limit, max_limit: 1000, omits_last_cursor: false, ..List::newest_first("file") }
    }

    fn paging(&self) -> PageQuery {
        PageQuery { limit: self.limit, page: self.page.clone() }
    }

    fn keeps(&self, file: &File) -> bool {
        let scope = file.scope.as_ref().map(|scope| scope.id.as_str());
        if self.ids.is_empty() {
            // Observed: a session's files are listed only under its scope.
            return scope == self.scope_id.as_deref();
        }
        self.ids.iter().any(|id| id == file.id.as_str())
            && (self.scope_id.is_none() || scope == self.scope_id.as_deref())
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum FileList {
    ByCursor(Page<File>),
    /// Under the beta `files-api-2025-04-14`.
    ById {
        #[serde(flatten)]
        page: Page<File>,
        has_more: bool,
        first_id: Option<Id>,
        last_id: Option<Id>,
    },
}

fn list(workspace: &mut Workspace, request: &Request, Query(mut query): Query<ListQuery>) -> ApiResult<Json<FileList>> {
    if query.scope_id.is_some() {
        let refusal = || ApiError::invalid("Failed to parse request body: unknown field \"scope_id\"");
        gates::check_beta(Beta::managed_agents_or(refusal), &request.head.headers)?;
    }
    query.ids.sort_unstable();
    query.ids.dedup();
    check::count("ids", query.ids.len(), 0, 100)?;
    if !query.ids.is_empty() && (query.limit.is_some() || query.page.is_some()) {
        return Err(ApiError::field("ids", "cannot be combined with page or limit"));
    }
    if let Some(scope) = &query.scope_id
        && let Ok(live) = workspace.sessions.get(scope)
    {
        let has_missed_outputs = live.unlisted_outputs > 0;
        workspace.observe_in_session(live.id, SessionAction::ListedFiles { has_missed_outputs });
    }
    if gates::has_beta(&request.head.headers, PAGING_BY_ID_BETA) {
        return list_by_id(workspace, request, &query);
    }
    if query.after_id.is_some() || query.before_id.is_some() {
        return Err(ApiError::invalid(format_args!(
            "after_id and before_id need the {PAGING_BY_ID_BETA} beta; use page"
        )));
    }
    if !query.ids.is_empty() {
        // Documented: it is always one page, so `page_size` does not cap it.
        let paging = Paging::new(query.list(), query.paging(), None)?;
        let page = workspace.resources.files.cut(&paging, ALL_KEYS, |file| query.keeps(file)).into_page(File::json);
        return Ok(Json::of(&FileList::ByCursor(page)));
    }
    let page = request.page(workspace, query.list(), query.paging(), |workspace, paging| {
        Ok(workspace.resources.files.cut(paging, ALL_KEYS, |file| query.keeps(file)).into_page(File::json))
    })?;
    Ok(Json::of(&FileList::ByCursor(page)))
}

/// The list is newest first, so what comes before a file is newer, and is found by walking up from it.
fn list_by_id(workspace: &mut Workspace, request: &Request, query: &ListQuery) -> ApiResult<Json<FileList>> {
    let order = if query.before_id.is_some() { Order::Asc } else { Order::Desc };
    let paging = request.paging(workspace, List { order, ..query.list() }, query.paging())?;
    let files = &workspace.resources.files;
    let (mut oldest, mut newest) = ALL_KEYS.into_inner();
    if let Some(id) = &query.before_id {
        oldest = files.sequence(id)? + 1;
    }
    if let Some(id) = &query.after_id {
        newest = files.sequence(id)? - 1;
    }
    let mut cut = files.cut(&paging, oldest..=newest, |file| query.keeps(file));
    if order == Order::Asc {
        cut.items.reverse();
    }
    let first_id = cut.items.first().map(|file| file.id);
    let last_id = cut.items.last().map(|file| file.id);
    Ok(Json::sorted(&FileList::ById { has_more: cut.has_more(), first_id, last_id, page: cut.into_page(File::json) }))
}

fn download(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Download> {
    let resources = &workspace.resources;
    let file = files::unexpired(resources, request.param("file_id")?)?;
    if !file.downloadable {
        return Err(ApiError::invalid(format_args!("File '{}' is not downloadable", file.id))
            .code("file_not_downloadable")
            .hint("only a file that a session made can be downloaded, not an upload"));
    }
    let kind = HeaderValue::from_str(&file.mime_type).unwrap_or(HeaderValue::from_static("application/octet-stream"));
    Ok(Download(response(kind, file.content.clone())))
}
