//! A short reply from the Messages API, and its count of tokens.

use axum::http::HeaderValue;
use axum::response::Response;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::message;
use crate::api::message::{DEFAULT_REPLY, MESSAGE_PREFIX, Message};
use crate::http::extract::Unread;
use crate::http::operation::Operation;
use crate::http::reply::Either;
use crate::http::request::Request;
use crate::http::response::{json_response, response};
use crate::http::stubbing::{TAKES_STUBS, response_of, stubbed_or, take_stub, with_status_and_headers};
use crate::wire::error::ApiResult;
use crate::wire::json::RawJson;
use crate::workspace::Workspace;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/messages", "Get a short reply, streamed or not", TAKES_STUBS, create),
        Operation::new("POST /v1/messages/count_tokens", "Estimate a prompt's tokens", TAKES_STUBS, count_tokens),
    ]
}

fn create(workspace: &mut Workspace, request: &Request, _: Unread) -> ApiResult<Either<Message>> {
    let body = request.json()?;
    message::check_create(&body)?;
    let reply =
        |text: &str| json!(Message::in_reply(request.app.registry.shared.ids.next(MESSAGE_PREFIX), &body, text));
    let Some(stub) = take_stub(workspace, request)? else {
        return Ok(Either::Other(as_asked(&reply(DEFAULT_REPLY), &body)));
    };
    let is_a_reply = stub.status == 200 && !stub.headers.contains_key("content-type");
    Ok(Either::Other(match &stub.body {
        Value::String(text) if is_a_reply => with_status_and_headers(as_asked(&reply(text), &body), &stub),
        Value::Object(_) if is_a_reply => with_status_and_headers(as_asked(&stub.body, &body), &stub),
        _ => response_of(&stub),
    }))
}

fn as_asked(message: &Value, request: &Value) -> Response {
    if request["stream"] == true {
        return response(HeaderValue::from_static("text/event-stream"), message::as_stream(message));
    }
    json_response(RawJson::of(message))
}

#[derive(Serialize, JsonSchema)]
struct TokenCount {
    input_tokens: usize,
}

fn count_tokens(workspace: &mut Workspace, request: &Request, _: Unread) -> ApiResult<Either<TokenCount>> {
    let body = request.json()?;
    message::check_prompt(&body)?;
    stubbed_or(workspace, request, || Ok(TokenCount { input_tokens: message::input_tokens(&body) }))
}
