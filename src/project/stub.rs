//! A stub: a fixed reply for a route that the mock does not emulate.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::wire::decode::decode;
use crate::wire::error::ApiResult;
use crate::wire::headers::HeaderText;
use crate::wire::route::Route;
use crate::wire::{check, headers, yaml};

#[derive(Deserialize, JsonSchema)]
pub struct StubSpec {
    on: StubTrigger,
    reply: StubReply,
    /// The test passes even if it answers no request. Those of the fixtures always may.
    #[serde(default)]
    optional: bool,
}

#[derive(Deserialize, JsonSchema)]
struct StubTrigger {
    /// A method and a path, in which `*` is one segment and `**` any number.
    request: String,
}

#[derive(Deserialize, JsonSchema)]
struct StubReply {
    /// By default, 200.
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, HeaderText>,
    /// Any JSON. A string is the reply's text on `/v1/messages`, and is sent as it is under a `content-type` header.
    #[serde(default)]
    body: Value,
}

#[derive(Debug)]
pub struct Stub {
    pub route: Route,
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub is_optional: bool,
}

impl Stub {
    /// Reads one stub or a list of them.
    pub fn parse_all(document: &Value) -> ApiResult<Vec<Arc<Self>>> {
        let Value::Array(items) = document else { return Ok(vec![Self::parse(document)?]) };
        items.iter().enumerate().map(|(index, item)| Self::parse(item).map_err(|error| error.under(index))).collect()
    }

    /// Whether the document is meant as stubs of ours, however badly it is written.
    pub(super) fn is_meant_by(document: &Value) -> bool {
        yaml::items(document).iter().any(|item| item.get("on").is_some() || item.get("reply").is_some())
    }

    fn parse(value: &Value) -> ApiResult<Arc<Self>> {
        let StubSpec { on, reply: StubReply { status, headers, body }, optional } = decode(value)?;
        let status = status.unwrap_or(200);
        check::range("reply.status", status, 200, 599)?;
        let (route, headers) = (Route::parse(&on.request)?, headers::parse("reply.headers", headers)?);
        Ok(Arc::new(Self { route, status, headers, body, is_optional: optional }))
    }
}
