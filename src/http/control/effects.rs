//! `AGENTS_MOCK_EFFECT_URL`, by which a tool shows that it ran.

use schemars::JsonSchema;
use serde::Serialize;

use crate::findings::EffectRequest;
use crate::http::extract::Unread;
use crate::http::handling::{Authorization, Handling};
use crate::http::operation::Operation;
use crate::http::reply::Later;
use crate::http::request::Request;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;

pub fn operations() -> Vec<Operation> {
    let summary = "Report that a tool ran, with any method, any body, and any path below this one";
    let operation = Operation::without_workspace("POST /_mock/effects/{key_hash}", summary, Handling::CONTROL, report);
    vec![operation.authorization(Authorization::None).needs_no_room().takes_any_request()]
}

#[derive(Serialize, JsonSchema)]
struct ReportedEffect {
    /// The request has the id of a call, or the marker from a call's input. Otherwise it counts for nothing.
    names_a_call: bool,
}

fn report(request: &Request, _: Unread) -> ApiResult<Later<ReportedEffect>> {
    let (registry, key_hash) = (request.app.registry.clone(), request.param("key_hash")?.to_owned());
    let effect = EffectRequest {
        method: request.head.method.to_string(),
        target: request.head.uri.to_string(),
        body: request.body.clone(),
        idempotency_key: request.header("idempotency-key").map(String::from),
    };
    Ok(Later(Box::pin(async move {
        let names_a_call = registry.note_effect(&key_hash, effect).await;
        Ok(Json::of(&ReportedEffect { names_a_call }))
    })))
}
