//! The inspector: a page for looking at sessions, and for answering a call by hand.
//!
//! It crosses workspaces, so every route needs the token. Nothing that it reads counts as shown to the client.

mod assets;
mod data;
mod saved;

use axum::http::{HeaderName, HeaderValue};

pub use self::saved::{page_of_workspace, saved_page};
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
            asset("text/html; charset=utf-8", assets::HTML)
        }),
        Operation::new("GET /_mock/inspector/{token}/page.css", "Its style", INSPECTOR, |_, ()| {
            asset("text/css; charset=utf-8", assets::STYLE)
        }),
        Operation::new("GET /_mock/inspector/{token}/page.js", "Its script", INSPECTOR, |_, ()| {
            asset("text/javascript; charset=utf-8", assets::SCRIPT)
        }),
        Operation::new(
            "GET /_mock/inspector/{token}/workspaces",
            "Workspaces and their sessions",
            INSPECTOR,
            data::workspaces,
        ),
        Operation::new(
            "GET /_mock/inspector/{token}/workspaces/{workspace_id}/{session_id}",
            "A session's latest events and calls",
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
        Operation::new(
            "POST /_mock/inspector/{token}/workspaces/{workspace_id}/{session_id}/release",
            "End one hold as a person",
            INSPECTOR,
            data::release,
        )
        .needs_no_room(),
        Operation::new(
            "GET /_mock/inspector/{token}/timelines/{workspace_id}",
            "A workspace's requests, and the findings of no session",
            INSPECTOR,
            data::timeline,
        ),
        Operation::new(
            "GET /_mock/inspector/{token}/timelines/{workspace_id}/{session_id}",
            "A session's timeline",
            INSPECTOR,
            data::timeline,
        ),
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
