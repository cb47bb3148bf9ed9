//! Lets a test wait for a session, so that it need not poll.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::extract::Query;
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::reply::Later;
use crate::http::request::Request;
use crate::runtime::session::StopView;
use crate::runtime::session::wait::{self, StopKind, Wanted};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::time::Timestamp;
use crate::wire::{check, limits};

const DEFAULT_TIMEOUT_MS: u64 = 10_000;

pub fn operations() -> Vec<Operation> {
    vec![Operation::new("GET /_mock/wait", "Wait for a session to pause or end", Handling::CONTROL, wait)]
}

#[derive(Deserialize, JsonSchema)]
struct WaitQuery {
    #[serde(rename = "for")]
    kind: StopKind,
    /// By default, any session.
    session: Option<String>,
    /// The `at` of an earlier answer. Only a later pause or ending counts.
    after: Option<Timestamp>,
    timeout_ms: Option<u64>,
}

fn wait(request: &Request, Query(query): Query<WaitQuery>) -> ApiResult<Later<StopView<'static>>> {
    let WaitQuery { kind, session, after, timeout_ms } = query;
    let timeout_ms = timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS);
    check::range("timeout_ms", timeout_ms, 0, limits::DELAY_MS).map_err(ApiError::of_the_mock)?;
    let workspace = request.workspace()?.clone();
    Ok(Later(Box::pin(async move {
        wait::wait(&workspace.sessions, &Wanted { kind, session, after }, Duration::from_millis(timeout_ms)).await
    })))
}
