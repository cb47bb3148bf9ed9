//! A session's resources.

use crate::api::deleted::Deleted;
use crate::api::session::mount::{Mount, MountAdd, MountParams, MountUpdate};
use crate::http::extract::{Body, Query};
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::wire::check;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{List, Page, PageQuery};
use crate::workspace::Workspace;
use crate::workspace::sessions::mounts;

const API: Handling = Handling::API;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/sessions/{session_id}/resources", "Mount a file", API, add),
        Operation::new("GET /v1/sessions/{session_id}/resources", "List a session's resources", API, list),
        Operation::new(
            "GET /v1/sessions/{session_id}/resources/{resource_id}",
            "Get a session's resource",
            API,
            retrieve,
        ),
        Operation::new(
            "POST /v1/sessions/{session_id}/resources/{resource_id}",
            "Replace a repository's token",
            API,
            update,
        ),
        Operation::new(
            "DELETE /v1/sessions/{session_id}/resources/{resource_id}",
            "Remove a session's resource",
            API,
            delete,
        ),
    ]
}

fn add(
    workspace: &mut Workspace,
    request: &Request,
    Body(MountAdd::File(file)): Body<MountAdd>,
) -> ApiResult<Json<Mount>> {
    mounts::add(request.session(workspace)?, MountParams::File(file))
}

fn list(workspace: &mut Workspace, request: &Request, Query(query): Query<PageQuery>) -> ApiResult<Page<Mount>> {
    request.page(workspace, List::oldest_first("session_resource"), query, |workspace, paging| {
        Ok(mounts::list(request.session(workspace)?, paging))
    })
}

fn retrieve(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<Mount>> {
    mounts::get(request.session(workspace)?, request.param("resource_id")?)
}

fn update(workspace: &mut Workspace, request: &Request, Body(update): Body<MountUpdate>) -> ApiResult<Json<Mount>> {
    check::present("authorization_token", update.authorization_token.is_empty)?;
    mounts::rotate_token(request.session(workspace)?, request.param("resource_id")?)
}

fn delete(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<Deleted<Mount>>> {
    let id = mounts::remove(request.session(workspace)?, request.param("resource_id")?)?;
    Ok(Json::of(&Deleted::new(id)))
}
