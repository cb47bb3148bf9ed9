//! Files.

use std::convert::Infallible;

use axum::http::HeaderValue;
use axum::response::Response;
use futures_util::FutureExt;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::file::{File, NewFile};
use crate::http::gates;
use crate::http::operation::{Call, Input, Query, Routes};
use crate::http::reply::{Json, response};
use crate::runtime::Shown;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::{RawJson, object_of};
use crate::wire::page::{List, Order, Page, PageQuery, time_keys};
use crate::wire::shapes::Nothing;

/// Older SDKs send this, and page files by id instead of by cursor.
const PAGING_BY_ID_BETA: &str = "files-api-2025-04-14";

pub fn register(routes: &mut Routes) {
    routes.add("POST /v1/files", "Upload a file", upload);
    routes.add("GET /v1/files", "List files", list);
    routes.add("GET /v1/files/{file_id}", "Get a file's metadata", super::retrieve::<File>);
    routes.add("GET /v1/files/{file_id}/content", "Download a file that a session made", download);
    routes.add("DELETE /v1/files/{file_id}", "Delete a file", super::delete::<File>);
}

struct Upload {
    file: NewFile,
    expires_in_seconds: Option<u64>,
}

impl Upload {
    async fn parse(call: &Call<'_>) -> ApiResult<Self> {
        let malformed =
            |error: multer::Error| ApiError::invalid(format_args!("Failed to parse the multipart form: {error}"));
        let boundary = multer::parse_boundary(call.header("content-type").unwrap_or_default()).map_err(malformed)?;
        let mut form =
            multer::Multipart::new(futures_util::stream::iter([Ok::<_, Infallible>(call.body.clone())]), boundary);
        let (mut file, mut expires_in_seconds) = (None, None);
        while let Some(part) = form.next_field().await.map_err(malformed)? {
            match part.name().unwrap_or_default() {
                "file" if file.is_none() => {
                    let (name, mime_type) = (
                        part.file_name().unwrap_or_default().into(),
                        part.content_type().map(|kind| kind.essence_str().into()),
                    );
                    file = Some(NewFile { name, mime_type, content: part.bytes().await.map_err(malformed)? });
                }
                "expires_in_seconds" if expires_in_seconds.is_none() => {
                    let seconds = part.text().await.map_err(malformed)?.parse().unwrap_or(0);
                    check::range("expires_in_seconds", seconds, 3600, 7_776_000)?;
                    expires_in_seconds = Some(seconds);
                }
                name => {
                    return Err(ApiError::invalid(format_args!(
                        "Failed to parse request body: unknown or repeated field {name:?}"
                    )));
                }
            }
        }
        Ok(Self { file: file.ok_or_else(|| ApiError::field("file", "Field required"))?, expires_in_seconds })
    }
}

impl Input for Upload {
    fn read(call: &Call) -> ApiResult<Self> {
        call.query::<Nothing>()?;
        // The whole body is in memory, so the parser never has to wait.
        Self::parse(call).now_or_never().unwrap_or_else(|| Err(ApiError::invalid("Failed to parse the multipart form")))
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        let properties =
            json!({ "file": { "type": "string", "format": "binary" }, "expires_in_seconds": { "type": "integer" } });
        let schema =
            json!({ "type": "object", "required": ["file"], "properties": properties, "additionalProperties": false });
        json!({ "requestBody": { "required": true, "content": { "multipart/form-data": { "schema": schema } } } })
    }
}

fn upload(call: &mut Call, upload: Upload) -> ApiResult<Json<File>> {
    let mut resources = call.workspace()?.resources.lock();
    let mut file = File::new(resources.mint::<File>(), upload.file)?;
    file.expires_at = upload.expires_in_seconds.map(|seconds| file.created_at.plus_ms(seconds * 1000));
    Ok(resources.files.insert(file).into())
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ListQuery {
    ids: Vec<String>,
    limit: Option<i64>,
    page: Option<String>,
    scope_id: Option<String>,
    after_id: Option<String>,
    before_id: Option<String>,
}

fn list(call: &mut Call, Query(mut query): Query<ListQuery>) -> ApiResult<Json<RawJson>> {
    query.ids.sort_unstable();
    query.ids.dedup();
    check::count("ids", query.ids.len(), 0, 100)?;
    ensure(query.ids.is_empty() || (query.limit.is_none() && query.page.is_none()), || {
        ApiError::field("ids", "cannot be combined with page or limit")
    })?;
    let keep = |file: &File| {
        (query.ids.is_empty() || query.ids.iter().any(|id| id == file.id.as_str()))
            && query.scope_id.as_ref().is_none_or(|id| file.scope.is_some_and(|scope| scope.id.as_str() == id))
    };
    let default_limit = if query.ids.is_empty() { 20 } else { 100 };
    let list = List { default_limit, max_limit: 1000, omits_last_cursor: false, ..List::newest_first("file") };
    let paging = PageQuery { limit: query.limit, page: query.page.clone() };
    let cut = |paging: &_| -> ApiResult<Page> {
        let files = &call.workspace()?.resources.lock().files;
        let age = |id: &Option<String>| id.as_ref().map(|id| files.get(id).map(|file| file.created_at)).transpose();
        Ok(files.page_with(
            paging,
            time_keys([age(&query.before_id)?, None, age(&query.after_id)?, None]),
            keep,
            File::json,
        ))
    };
    if !gates::betas(&call.head.headers).any(|beta| beta == PAGING_BY_ID_BETA) {
        ensure(query.after_id.is_none() && query.before_id.is_none(), || {
            ApiError::invalid(format_args!("after_id and before_id need the {PAGING_BY_ID_BETA} beta; use page"))
        })?;
        return call.page(list, paging, None, cut).map(|page| Json::of(&page));
    }
    let mut page = cut(&call.paging(list, paging, query.before_id.is_some().then_some(Order::Asc))?)?;
    if query.before_id.is_some() {
        page.data.reverse();
    }
    let id = |file: Option<&RawJson>| file.map(|file| file.value()["id"].take());
    let mut fields = object_of(&page);
    fields.extend(object_of(
        &json!({ "has_more": page.has_more(), "first_id": id(page.data.first()), "last_id": id(page.data.last()) }),
    ));
    Ok(Json::of(&fields))
}

fn download(call: &mut Call, (): ()) -> ApiResult<Response> {
    let resources = call.workspace()?.resources.lock();
    let file = resources.files.get(call.ids()[0])?;
    ensure(file.downloadable, || {
        ApiError::invalid(format_args!("File '{}' is not downloadable", file.id))
            .code("file_not_downloadable")
            .hint("only a file that a session made can be downloaded, not an upload")
    })?;
    let kind = HeaderValue::from_str(&file.mime_type).unwrap_or(HeaderValue::from_static("application/octet-stream"));
    Ok(response(kind, file.content.clone()))
}
