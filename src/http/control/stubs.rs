//! Fixed replies for the routes that the mock does not emulate.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::http::extract::Document;
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::reply::Data;
use crate::http::request::Request;
use crate::http::routes;
use crate::project::{Stub, StubSpec};
use crate::wire::chunks::LongJson;
use crate::wire::error::ApiResult;
use crate::wire::json::RawJson;
use crate::wire::shapes::OneOrMany;
use crate::workspace::Workspace;

type StubsJson = LongJson<Data<StubView<'static>>>;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /_mock/stubs", "Add one stub or a list", Handling::CONTROL, add),
        Operation::new("GET /_mock/stubs", "List stubs in the order in which they are tried", Handling::CONTROL, list),
        Operation::new("DELETE /_mock/stubs", "Remove the stubs that were posted", Handling::CONTROL, clear),
    ]
}

#[derive(Serialize, JsonSchema)]
struct StubView<'a> {
    on: TriggerView,
    reply: ReplyView<'a>,
}

#[derive(Serialize, JsonSchema)]
struct TriggerView {
    request: String,
}

#[derive(Serialize, JsonSchema)]
struct ReplyView<'a> {
    status: u16,
    headers: &'a BTreeMap<String, String>,
    body: &'a Value,
}

fn view(Stub { route, status, headers, body, .. }: &Stub) -> StubView<'_> {
    let on = TriggerView { request: format!("{} {}", route.method, route.path) };
    StubView { on, reply: ReplyView { status: *status, headers, body } }
}

fn add(workspace: &mut Workspace, request: &Request, document: Document<OneOrMany<StubSpec>>) -> ApiResult<StubsJson> {
    let stubs = Stub::parse_all(&document.value)?;
    for stub in &stubs {
        routes::check_stub(stub)?;
    }
    let needs_a_request = stubs.iter().any(|stub| !stub.is_optional);
    workspace.stubs.add(stubs)?;
    if needs_a_request {
        workspace.await_a_request();
    }
    list(workspace, request, ())
}

fn list(workspace: &mut Workspace, _: &Request, (): ()) -> ApiResult<StubsJson> {
    let stubs: Vec<_> = workspace.stubs.all().cloned().collect();
    Ok(Data::long(stubs.into_iter().map(|stub| RawJson::of(&view(&stub)))))
}

fn clear(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<StubsJson> {
    workspace.stubs.clear();
    list(workspace, request, ())
}
