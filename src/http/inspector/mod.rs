//! The inspector: a page for looking at sessions, and for answering a call by hand.
//!
//! It crosses workspaces, so every route needs the token. Nothing that it reads counts as shown to the client.

mod data;

use axum::http::{HeaderName, HeaderValue};

use super::handling::{Authorization, Handling};
use super::operation::Operation;
use super::reply::Download;
use super::response::response;
use crate::runtime::Mock;
use crate::wire::error::ApiResult;

const INSPECTOR: Handling = Handling { authorization: Authorization::InspectorToken, ..Handling::CONTROL };
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub fn inspector_path(mock: &Mock) -> String {
    format!("/_mock/inspector/{}/", mock.inspector_token)
}

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("GET /_mock/inspector/{token}/", "The page", INSPECTOR, |_, ()| {
            asset("text/html; charset=utf-8", include_str!("index.html"))
        }),
        Operation::new("GET /_mock/inspector/{token}/page.css", "Its style", INSPECTOR, |_, ()| {
            asset("text/css", include_str!("page.css"))
        }),
        Operation::new("GET /_mock/inspector/{token}/page.js", "Its script", INSPECTOR, |_, ()| {
            asset("text/javascript", include_str!("page.js"))
        }),
        Operation::new(
            "GET /_mock/inspector/{token}/workspaces",
            "Workspaces and their sessions",
            INSPECTOR,
            data::workspaces,
        ),
        Operation::new(
            "GET /_mock/inspector/{token}/workspaces/{workspace_id}/{session_id}",
            "One session",
            INSPECTOR,
            data::session,
        ),
        Operation::new(
            "POST /_mock/inspector/{token}/workspaces/{workspace_id}/{session_id}",
            "Send events as a person",
            INSPECTOR,
            data::send,
        )
        .needs_no_room(),
    ]
}

fn asset(kind: &'static str, text: &'static str) -> ApiResult<Download> {
    let mut response = response(HeaderValue::from_static(kind), text);
    for (name, value) in
        [("content-security-policy", CONTENT_POLICY), ("referrer-policy", "no-referrer"), ("cache-control", "no-store")]
    {
        response.headers_mut().insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    Ok(Download(response))
}
