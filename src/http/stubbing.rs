//! How a stub answers a request.

use std::sync::{Arc, LazyLock};

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use serde::Serialize;
use serde_json::Value;

use super::extract::Unread;
use super::handling::{Authorization, Beta, Handling};
use super::operation::Operation;
use super::reply::{Download, Either};
use super::request::Request;
use super::response::{json_response, set_headers};
use crate::project::Stub;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::{Json, RawJson};
use crate::workspace::Workspace;

/// For the routes beside Managed Agents, whose own answers are only stand-ins.
pub const TAKES_STUBS: Handling = Handling { beta: Beta::Ignored, takes_stubs: true, ..Handling::API };

static STUBBED: LazyLock<Operation> = LazyLock::new(|| {
    Operation::new("", "A stub", Handling { authorization: Authorization::AnyKey, ..TAKES_STUBS }, answer)
});

/// For a request that no route takes.
pub fn operation_for(workspace: &Workspace, head: &Parts) -> Option<&'static Operation> {
    workspace.stubs.covers(head.method.as_str(), head.uri.path()).then(|| &*STUBBED)
}

pub fn take_stub(workspace: &mut Workspace, request: &Request) -> ApiResult<Option<Arc<Stub>>> {
    Ok(workspace.stubs.take_for(request.head.method.as_str(), request.head.uri.path()))
}

pub fn stubbed_or<T: Serialize>(
    workspace: &mut Workspace,
    request: &Request,
    usual: impl FnOnce() -> ApiResult<T>,
) -> ApiResult<Either<T>> {
    match take_stub(workspace, request)? {
        Some(stub) => Ok(Either::Other(response_of(&stub))),
        None => Ok(Either::Json(Json::of(&usual()?))),
    }
}

fn answer(workspace: &mut Workspace, request: &Request, _: Unread) -> ApiResult<Download> {
    let stub = take_stub(workspace, request)?
        .ok_or_else(|| ApiError::mock(404, "the stub for this route has just been removed"))?;
    Ok(Download(response_of(&stub)))
}

pub fn response_of(stub: &Stub) -> Response {
    let response = match &stub.body {
        Value::Null => Response::new(Body::empty()),
        Value::String(text) if stub.headers.contains_key("content-type") => Response::new(text.clone().into()),
        body => json_response(RawJson::of(body)),
    };
    with_status_and_headers(response, stub)
}

pub fn with_status_and_headers(mut response: Response, stub: &Stub) -> Response {
    *response.status_mut() = StatusCode::from_u16(stub.status).unwrap_or_default();
    set_headers(&mut response, &stub.headers);
    response
}
